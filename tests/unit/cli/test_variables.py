import pytest

from tests.support.recorded_shop import complaint, warden


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("WARDEN_LIMITS_LINES", "WARDEN_LIMITS__LINES"),
        ("WARDEN_LIMIT__LINES", "WARDEN_LIMITS__LINES"),
        ("WARDEN_FORGE_TOKEN", "WARDEN_FORGE__TOKEN"),
        ("WARDEN_ENGIN", "WARDEN_ENGINE"),
        ("WARDEN_NAMESPACES", "WARDEN_NAMESPACE"),
        ("WARDEN_HOEM", "WARDEN_HOME"),
        ("WARDEN_repo", "WARDEN_REPO"),
        ("WARDEN_XYZZY", None),
    ],
)
def test_a_misspelt_variable_gets_one_warning_without_its_value(monkeypatch, name, meant):
    warden("memory", "add", "shop/deploy/web", "The first note, which brings a warning of its own")
    monkeypatch.setenv(name, "hunter2")

    result = warden("memory", "add", "shop/deploy/web", "A note")  # which loads the settings twice

    hint = f" Did you mean {meant}?" if meant else ""
    assert result.stderr == f"warning: {name} is not a setting, so it is ignored.{hint}\n"
    assert result.exit_code == 0


def test_a_variable_that_is_read_or_that_kubernetes_sets_gets_none(monkeypatch):
    for name, value in {
        "LIMITS__LINES": "20",
        "limits__files": "2",
        "REPO": "for another command",
        "AUTH__SENDER_TOKEN": "env:WARDEN_SENDERS",
        "SENDERS": "a secret",
        "EMPTY": "",
        "PORT": "tcp://192.0.2.1:8080",
        "PORT_8080_TCP_ADDR": "192.0.2.1",
        "RELAY_SERVICE_PORT_HTTP": "8080",
        "SERVICE_HOST": "192.0.2.1",
    }.items():
        monkeypatch.setenv(f"WARDEN_{name}", value)

    result = warden("mark", "list")

    assert (result.exit_code, result.stderr) == (0, "")


def test_a_wrong_key_within_a_section_is_refused(monkeypatch):
    monkeypatch.setenv("WARDEN_LIMITS__LINS", "20")

    assert "Did you mean `lines`?" in complaint(warden("mark", "list"), 2)
