"""Secrets and look-alikes as real programs spell them, written without sight of the patterns."""

from pathlib import Path

import pytest
import yaml

from warden.redaction import redact_object, redact_text

FILES = sorted((Path(__file__).parents[2] / "samples" / "redaction").glob("*.yaml"))
SAMPLES = [
    sample for file in FILES for group in yaml.safe_load(file.read_text()).values() for sample in group
]
# Nothing but knowing the program tells these from a secret, so they are hidden as one would be.
HIDDEN_TOO = {"glibc", "strongswan", "s3fs", "python-image", "linux-pam", "i18next"}


def redacted(sample):
    text = sample["text"]
    match sample["where"]:
        case "log":
            return redact_text(text)
        case "file":
            return redact_object({"kind": "ConfigMap", "data": {sample["name"]: text}})[0]["data"][
                sample["name"]
            ]
        case "env":
            return redact_object({"env": [{"name": sample["name"], "value": text}]})[0]["env"][0]["value"]
    return " ".join(redact_object({"args": text})[0]["args"])


@pytest.mark.parametrize(
    "sample", [each for each in SAMPLES if "hide" in each], ids=lambda each: each["program"]
)
def test_the_secret_is_hidden(sample):
    assert [secret for secret in sample["hide"] if secret in redacted(sample)] == []


def test_what_an_engineer_needs_stays():
    lost = {e["program"] for e in SAMPLES if any(text not in redacted(e) for text in e.get("keep", ()))}
    assert lost == HIDDEN_TOO
