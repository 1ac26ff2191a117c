import socket

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.github_standin import pem, rsa_key
from warden.domain.errors import BadInput, ForgeError
from warden.forge.gitea import GiteaForge
from warden.forge.github import GitHubForge
from warden.forge.protocol import PERSONAL_TOKEN_REFUSAL


def github(url="http://127.0.0.1", repository="platform/shop", secret=None, app_id="1"):
    key = pem(rsa_key()) if secret is None else secret
    return GitHubForge(api_url=url, repository=repository, app_id=app_id, private_key=key)


def gitea(url="http://127.0.0.1", repository="platform/shop", secret="0123abcd\n"):
    return GiteaForge(url=url, repository=repository, token=secret)


@pytest.mark.parametrize("token", ["ghp_example", "github_pat_example\n", " gho_example", "ghu_x", "0" * 40])
def test_a_personal_token_is_refused_with_the_reason(token):
    with pytest.raises(BadInput, match="bypass branch rules") as refusal:
        github(secret=token)

    assert str(refusal.value) == PERSONAL_TOKEN_REFUSAL


def test_a_github_token_is_never_sent_to_gitea():
    with pytest.raises(BadInput, match="personal token is refused"):
        gitea(secret="ghp_example")


def test_only_an_rsa_private_key_is_accepted():
    for text in ("", pem(rsa_key())[:400], pem(ec.generate_private_key(ec.SECP256R1()))):
        with pytest.raises(BadInput, match="no unencrypted RSA private key"):
            github(secret=text)


@pytest.mark.parametrize(
    ("build", "settings", "cause"),
    [
        (github, {"app_id": ""}, "forge.app_id"),
        (github, {"url": "127.0.0.1"}, "forge.url"),
        (github, {"repository": "shop"}, "OWNER/NAME"),
        (gitea, {"url": "http://bot:hunter2@127.0.0.1"}, "no credentials"),
        (gitea, {"url": "http://127.0.0.1:hunter2"}, "forge.url"),
        (gitea, {"repository": "platform/.."}, "OWNER/NAME"),
        (gitea, {"secret": ""}, "forge.token"),
        (gitea, {"secret": "hunter2\nmore"}, "forge.token"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(build, settings, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        build(**settings)

    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("build", [github, gitea])
def test_an_unreachable_forge_fails_on_first_use_and_not_before(build):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        forge = build(url=f"http://127.0.0.1:{not_listening.getsockname()[1]}")

        with pytest.raises(ForgeError, match=r"didn't answer .* check forge\.url and the network"):
            forge.pull_request(1)
