"""Which forge an address belongs to, and every command on a private repository at the GitHub stand-in."""

import pytest

from tests.support.github_standin import GitHubStandIn, pem, rsa_key
from tests.support.private_repositories import PrivateRepositoryContract
from warden.assembly.forges import build_forge
from warden.forge.addresses import is_at_forge
from warden.settings.estates import EstateSettings
from warden.settings.forges import ForgeSettings


class TestGitHub(PrivateRepositoryContract):
    @pytest.fixture
    def github(self, shop, tmp_path):
        with GitHubStandIn.serving(shop.repo, tmp_path / "github") as standin:
            yield standin
        assert all(grant.permissions == {"contents": "read"} for grant in standin.tokens.values())

    @pytest.fixture
    def hosted(self, github, monkeypatch):
        monkeypatch.setenv("FORGE_CREDENTIAL", github.private_key)
        app = {"app_id": github.app_id, "private_key": "env:FORGE_CREDENTIAL"}
        return github.clone_url, {"kind": "github", "url": github.url, **app}

    @pytest.fixture
    def own_header(self, github):
        return f"Authorization: {github.forge().git_authorization()}"


@pytest.mark.parametrize(
    ("repo", "api", "expected"),
    [
        ("https://github.com/a/b", "https://api.github.com", True),
        ("https://www.github.com/a/b", "https://api.github.com/", True),
        ("https://acme.ghe.com/a/b", "https://api.acme.ghe.com", True),
        ("https://git.example.test/a/b", "https://git.example.test/api/v3", True),
        ("https://git.example.test/a/b", "http://git.example.test:3000", True),
        ("http://github.com/a/b", "https://api.github.com", False),
        ("https://other.ghe.com/a/b", "https://api.acme.ghe.com", False),
        ("https://github.com.example.test/a/b", "https://api.github.com", False),
        ("https://github.com-work/a/b", "https://api.github.com", False),
        ("https://github.com@example.test/a/b", "https://api.github.com", False),
        ("https://github.com/a/b", "https://git.example.test", False),
    ],
)
def test_where_the_credential_may_go(repo, api, expected):
    assert is_at_forge(repo, api) is expected


@pytest.mark.parametrize(
    ("repo", "api"),
    [
        ("ssh://git@ssh.github.com:443/a/b.git", "https://api.github.com"),
        ("acme@acme.ghe.com:a/b.git", "https://api.acme.ghe.com"),
        ("https://acme.ghe.com/a/b", "https://api.acme.ghe.com"),
    ],
)
def test_githubs_api_follows_from_the_repository(repo, api, monkeypatch):
    monkeypatch.setenv("KEY", pem(rsa_key()))
    settings = ForgeSettings(kind="github", app_id="1", private_key="env:KEY")
    forge = build_forge(settings, EstateSettings(repo=repo))
    assert (forge._url, forge.repository) == (api, "a/b")
