"""What detect-secrets' patterns take for a credential, ours must hide. Every token here is made up."""

import base64
import json

import pytest
from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.base import RegexBasedDetector

from warden.redaction import redact_text

DETECTORS = {
    name: detector()
    for name, detector in get_mapping_from_secret_type_to_class().items()
    if issubclass(detector, RegexBasedDetector) and name != "Public IP (ipv4)"  # an address is a diagnosis
}


def mixed(length):
    return ("Zq7Xw93kLm2" * 20)[:length]


def hexadecimal(length):
    return ("3fa9c07be1" * 20)[:length]


def encoded(claims):
    return base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")


# The text around each secret, where § stands for it.
SAMPLES = [
    ("Artifactory Credentials", "sent § on", "AKC" + "p" + mixed(69)),
    ("AWS Access Key", "sent § on", "AKIA" + mixed(16).upper()),
    ("AWS Access Key", "sent § on", "ABIA" + mixed(16).upper()),
    ("Azure Storage Account access key", "AccountName=a;AccountKey=§", mixed(86) + "=="),
    ("Basic Auth Credentials", "https://app:§@example.test", mixed(12)),
    ("Cloudant Credentials", "cloudant_password = §", hexadecimal(64)),
    ("Discord Bot Token", "sent § on", f"M{mixed(23)}.{mixed(6)}.{mixed(27)}"),
    ("GitHub Token", "sent § on", "ghp_" + mixed(36)),
    *(("GitLab Token", "sent § on", f"gl{kind}-" + mixed(20)) for kind in ("pat", "dt", "ft", "soat", "rt")),
    ("GitLab Token", "sent § on", "glagent-" + mixed(50)),
    ("IBM Cloud IAM Key", "ibm_cloud_iam_api_key = §", mixed(44)),
    ("IBM COS HMAC Credentials", "cos_secret_access_key = §", hexadecimal(48)),
    ("JSON Web Token", "sent § on", f"{encoded({'alg': 'HS256'})}.{encoded({'sub': 'ann'})}.{mixed(43)}"),
    ("Mailchimp Access Key", "sent § on", hexadecimal(32) + "-us12"),
    ("NPM tokens", "//registry.example.test/:_authToken=§", "npm_" + mixed(36)),
    ("NPM tokens", "//registry.example.test/:_authToken=§", hexadecimal(36)),
    ("OpenAI Token", "sent § on", f"sk-{mixed(20)}T3Blbk" + f"FJ{mixed(20)}"),
    ("Private Key", "-----BEGIN EC PRIVATE" + " KEY-----\n§", mixed(64)),
    ("Private Key", "-----BEGIN PGP PRIVATE" + " KEY BLOCK-----\n§", mixed(64)),
    ("PyPI Token", "sent § on", "pypi-AgEIcHlwaS5vcmc" + mixed(70)),
    ("SendGrid API Key", "sent § on", f"SG.{mixed(22)}.{mixed(43)}"),
    ("Slack Token", "sent § on", "xoxb-" + f"1234-5678-{hexadecimal(24)}"),
    ("SoftLayer Credentials", "softlayer_api_key = §", hexadecimal(64)),
    ("Square OAuth Secret", "sent § on", "sq0csp-" + mixed(43)),
    ("Stripe Access Key", "sent § on", "sk_live_" + mixed(24)),
    ("Telegram Bot Token", "§", "123456789:AA" + mixed(33)),
    ("Twilio API Key", "sent § on", "SK" + hexadecimal(32)),
]


@pytest.mark.parametrize(("kind", "around", "secret"), SAMPLES, ids=[kind for kind, *_ in SAMPLES])
def test_what_it_finds_is_hidden(kind, around, secret):
    text = around.replace("§", secret)

    assert any(DETECTORS[kind].analyze_string(text))
    assert redact_text(text) == around.replace("§", "[redacted]")


def test_every_detector_has_a_sample_so_that_a_new_one_is_noticed():
    assert {kind for kind, *_ in SAMPLES} == DETECTORS.keys()
