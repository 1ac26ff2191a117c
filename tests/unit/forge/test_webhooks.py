import json

import pytest

from warden.domain.errors import BadInput
from warden.forge.webhooks import MAX_BODY_BYTES, EventTarget, is_signed, target_of

# The example in GitHub's "Validating webhook deliveries".
SECRET, BODY = "It's a Secret to Everybody", b"Hello, World!"
DIGEST = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
SHA = "a1" * 20


@pytest.mark.parametrize(
    "headers", [{"X-Hub-Signature-256": f"sha256={DIGEST}"}, {"x-gitea-signature": DIGEST}]
)
def test_a_signature_holds_for_one_body_and_one_secret(headers):
    assert is_signed(BODY, headers, SECRET)
    assert not is_signed(BODY + b" ", headers, SECRET)
    assert not is_signed(BODY, headers, "another")


@pytest.mark.parametrize("value", ["", "sha256=", DIGEST, f"sha256={DIGEST[:-1]}", "sha256=é\udc80"])
def test_a_malformed_signature_is_refused(value):
    assert not is_signed(BODY, {"X-Hub-Signature-256": value}, SECRET)


def test_nothing_is_signed_without_a_header_or_a_secret():
    empty_with_empty_key = "b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad"

    assert not is_signed(BODY, {}, SECRET)
    assert not is_signed(b"", {"X-Gitea-Signature": empty_with_empty_key}, "")


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (
            {"pull_request": {"head": {"ref": "warden/a", "label": "platform:warden/a", "sha": SHA}}},
            EventTarget(branch="warden/a", commit=SHA),
        ),
        (
            {"pull_request": {"head": {"ref": "refs/pull/1/head", "label": "warden/a"}}},
            EventTarget(branch="warden/a"),
        ),
        ({"ref": "refs/heads/warden/a", "after": SHA}, EventTarget(branch="warden/a", commit=SHA)),
        ({"ref": "refs/heads/warden/a", "after": "0" * 40}, EventTarget(branch="warden/a")),
        ({"context": "warden/rehearsal", "sha": SHA}, EventTarget(commit=SHA)),
        ({"context": "warden/rehearsal", "sha": "../main"}, None),
        ({"context": "lint", "sha": SHA}, None),
        ({"pull_request": {"head": {"ref": "feature"}}}, None),
        ({"ref": "refs/heads/main", "after": SHA}, None),
        ({"ref": "refs/tags/warden/a", "after": SHA}, None),
        ({"ref": "refs/heads/warden/a\nb"}, None),
        ({"ref": "refs/heads/warden/" + "a" * 300}, None),
        ({"zen": "A ping", "ref": 7}, None),
    ],
)
def test_an_event_names_its_branch_or_commit(event, expected):
    assert target_of(json.dumps(event).encode()) == expected


@pytest.mark.parametrize(
    "body",
    [b"", b"payload=%7B%7D", b"[]", b"\xff", b'{"pull_request": 1}', b'{"ref":' + b"[" * 100_000],
    ids=["empty", "form", "list", "binary", "shape", "deep"],
)
def test_garbage_is_bad_input(body):
    with pytest.raises(BadInput, match="not a GitHub or Gitea event"):
        target_of(body)


def test_a_large_body_is_not_parsed():
    with pytest.raises(BadInput, match="bytes"):
        target_of(b"{}" + b" " * MAX_BODY_BYTES)
