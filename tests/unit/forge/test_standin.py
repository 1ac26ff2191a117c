"""The GitHub stand-in is evidence only as far as it refuses what GitHub would."""

import time

import httpx
import jwt
import pytest

from tests.support import github_openapi
from tests.support.forge_site import seed_repository
from tests.support.github_standin import GitHubStandIn, rsa_key
from tests.support.lab import require

PULLS = "/repos/{owner}/{repo}/pulls"


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    with GitHubStandIn.serving(
        seed_repository(tmp_path_factory), tmp_path_factory.mktemp("github")
    ) as standin:
        yield standin


@pytest.fixture(scope="module")
def client(github):
    with httpx.Client(base_url=github.url, trust_env=False) as client:
        yield client


@pytest.fixture
def description():
    description, unavailable = github_openapi.load()
    require(unavailable)
    return description


def as_app(github, seconds=300):
    now = int(time.time())
    claims = {"iss": github.app_id, "iat": now - 600, "exp": now + seconds}
    return {"Authorization": f"Bearer {jwt.encode(claims, rsa_key(), 'RS256')}"}


@pytest.mark.parametrize(("seconds", "status"), [(300, 200), (-300, 401), (3600, 401)])
def test_a_jwt_must_expire_within_ten_minutes(github, client, seconds, status):
    answer = client.get(f"/repos/{github.repository}/installation", headers=as_app(github, seconds))

    assert answer.status_code == status


def test_a_token_is_held_to_its_permissions(github, client):
    path = f"/app/installations/{github.installation_id}/access_tokens"
    token = client.post(path, json={"permissions": {"contents": "read"}}, headers=as_app(github)).json()[
        "token"
    ]
    headers, repository = {"Authorization": f"token {token}"}, f"/repos/{github.repository}"

    assert client.get(f"{repository}/git/ref/heads/main", headers=headers).status_code == 200
    assert client.get(f"{repository}/pulls", headers=headers).status_code == 403
    assert client.post(f"{repository}/git/blobs", json={"content": ""}, headers=headers).status_code == 403


def test_the_description_catches_a_wrong_request(description):
    assert description.request_problems("POST", PULLS, {}, {"head": "a", "base": "b"}) == []
    assert description.request_problems("POST", PULLS, {}, {"head": "a"}) == [
        "$: 'base' is a required property"
    ]
    assert description.request_problems("GET", PULLS, {"branch": "a"}, None) == ["$.branch: not declared"]
    assert description.request_problems("GET", PULLS, {"state": "merged"}, None) != []
    assert description.request_problems("PUT", PULLS, {}, None) == ["no such operation"]


def test_the_description_catches_a_wrong_answer(description):
    def problems(status, body):
        return description.complete("GET", PULLS, status, body)[1]

    assert problems(200, [{"number": 1}]) == []
    assert problems(200, [{"number": "1"}]) == ["$[0].number: '1' is not of type 'integer'"]
    assert problems(200, [{"merged": True}]) == ["$[].merged: not declared"]
    assert problems(201, []) == ["never answers 201"]
