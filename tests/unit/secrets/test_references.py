import base64
import json
from functools import partial

import pytest
from google.auth.credentials import AnonymousCredentials
from google.cloud.secretmanager import SecretManagerServiceClient
from google.cloud.secretmanager_v1.services.secret_manager_service.transports import (
    SecretManagerServiceRestTransport,
)

from tests.support.forge_http import json_response, serve
from warden.assembly import secrets
from warden.assembly.forges import build_forge
from warden.assembly.secrets import secret
from warden.domain.errors import BadInput, ForgeError
from warden.secrets import SecretError, manager, masked
from warden.secrets.rotating import OUTAGE_GRACE_SECONDS, RotatingSecret
from warden.settings import load_settings
from warden.settings.estates import EstateSettings
from warden.settings.forges import ForgeSettings

NAME = "projects/p/secrets/token"


class SecretManager:
    def __init__(self):
        self.status, self.value, self.paths = 200, "first-value", []

    def __call__(self, request):
        self.paths.append(request.path)
        if self.status != 200:
            return self.status and json_response(self.status, {"error": {"code": self.status}})
        return json_response(200, {"payload": {"data": base64.b64encode(self.value.encode()).decode()}})


@pytest.fixture
def google(monkeypatch):
    with serve(standin := SecretManager()) as url:
        transport = SecretManagerServiceRestTransport(host=url, credentials=AnonymousCredentials())
        monkeypatch.setattr(manager, "connect", lambda: SecretManagerServiceClient(transport=transport))
        yield standin


def test_a_file_is_relative_to_the_settings_however_it_was_saved(tmp_path):
    (tmp_path / "token").write_text("from-a-file\r\n", encoding="utf-16")
    (file := tmp_path / "warden.yaml").write_text("auth: {sender_token: 'file:token'}")

    assert secret(load_settings(file).auth.sender_token, "token")() == "from-a-file"


@pytest.mark.parametrize("pasted", ["hunter2", "env:hunter2!", "vault:hunter2", "secret-manager:hunter2"])
def test_a_pasted_secret_is_refused_and_not_repeated(tmp_path, pasted):
    (file := tmp_path / "warden.yaml").write_text(f"auth: {{sender_token: '{pasted}'}}")

    with pytest.raises(BadInput, match=r"`auth\.sender_token`.*env:NAME") as refusal:
        load_settings(file)

    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("ref", "cause"),
    [
        ("env:BLANK", "is empty"),
        ("env:hunter2", "not set"),
        ("file:hunter2", "can't be read"),
        (f"secret-manager:{NAME}", "is empty"),
    ],
)
def test_an_empty_or_absent_secret_is_an_error_that_names_it(monkeypatch, google, ref, cause):
    monkeypatch.setenv("BLANK", " \n")
    google.value = ""

    with pytest.raises(SecretError, match=f"`the_setting` .*{cause}") as refusal:
        secret(ref, "the_setting")

    assert "hunter2" not in str(refusal.value)


def test_secret_manager_is_asked_once_for_the_latest_or_the_named_version(google):
    values = [secret(f"secret-manager:{NAME}{version}", "token")() for version in ("", "/versions/3")]

    assert values == ["first-value"] * 2
    assert google.paths == [f"/v1/{NAME}/versions/{version}:access" for version in ("latest", 3)]


@pytest.mark.parametrize("outage", [503, 429, None])
def test_a_rotation_is_picked_up_and_an_outage_is_bridged_for_a_bounded_time(google, caplog, outage):
    now = 0
    token = RotatingSecret("token", partial(manager.read_version, NAME), cache_seconds=60, clock=lambda: now)
    assert token() == "first-value"
    now, google.value = 60, "second-value"
    assert token() == "second-value"

    now, google.status = 120, outage
    assert (token(), token(), len(google.paths)) == ("second-value", "second-value", 3)
    assert "Its last value is used" in caplog.text and "second-value" not in caplog.text

    now += OUTAGE_GRACE_SECONDS
    with pytest.raises(SecretError, match="didn't answer"):
        token()
    now, google.status = now + 60, 200
    assert token() == "second-value"


@pytest.mark.parametrize("status", [400, 403, 404])
def test_a_secret_that_was_withdrawn_gets_no_grace(google, status):
    token = RotatingSecret("token", partial(manager.read_version, NAME), cache_seconds=0)
    token()
    google.status = status

    with pytest.raises(SecretError, match="refused by Secret Manager"):
        token()


def test_whatever_was_read_is_masked_in_any_spelling(monkeypatch):
    monkeypatch.setenv("TOKENS", value := 'one"of/them\nand-the-other')
    secret("env:TOKENS", "tokens")

    assert masked(f"{json.dumps(value)} {value!r} and-the-other!") == "\"[secret]\" '[secret]' [secret]!"


def test_the_forge_follows_its_rotated_token_and_still_refuses_a_personal_one(monkeypatch):
    monkeypatch.setattr(secrets, "_LOCAL_CACHE_SECONDS", 0)
    monkeypatch.setenv("BOT", "before-rotation")
    settings = ForgeSettings(kind="gitea", url="http://127.0.0.1", repository="a/b", token="env:BOT")
    forge = build_forge(settings, EstateSettings(repo="."))

    monkeypatch.setenv("BOT", "after-rotation")
    assert base64.b64decode(forge.git_authorization().split()[1]) == b"warden:after-rotation"
    monkeypatch.setenv("BOT", "ghp_example")
    with pytest.raises(ForgeError, match="personal token is refused"):
        forge.git_authorization()
