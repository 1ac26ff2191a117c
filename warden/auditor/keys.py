"""Reads the trusted public keys that `--key` names, and checks signatures against them."""

import re
from dataclasses import dataclass
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from warden.auditor.fields import Fields
from warden.auditor.findings import Broken, Check
from warden.auditor.lines import decoded

_KEY = re.compile("[0-9a-f]{64}")
_SIGNATURE = re.compile("[0-9a-f]{128}")
_PEM = re.compile("-----BEGIN PUBLIC KEY-----[^-]*-----END PUBLIC KEY-----")
_LONGEST_KEY_FILE = 2**20


@dataclass(frozen=True)
class Trust:
    keys: frozenset[str] | None = None  # with none, a signature is only checked against the key it names

    def signer(self, line: Fields, signed: Fields) -> str:
        key, signature = signed.text("key"), line.text("signature")
        if not _verifies(key, signature, line.text("text")):
            raise Broken(Check.SIGNATURE, "its signature is wrong")
        if self.keys is not None and key not in self.keys:
            raise Broken(Check.SIGNATURE, f"it was signed by {key}, which isn't a trusted key")
        return key


def read_keys(file_or_key: str) -> frozenset[str]:
    """Raises OSError or ValueError, and never returns an empty set."""
    text = file_or_key
    if not (_KEY.fullmatch(text.lower()) or "-----BEGIN" in text):
        with Path(file_or_key).open("rb") as file, decoded(file) as content:
            text = content.read(_LONGEST_KEY_FILE)
    if _KEY.fullmatch(bare := text.strip().lower()):
        return frozenset({bare})
    if not (blocks := _PEM.findall(text)):
        raise ValueError("it holds no PEM PUBLIC KEY. `warden ledger key` prints one")
    return frozenset(map(_from_pem, blocks))


def _from_pem(block: str) -> str:
    try:
        key = load_pem_public_key(block.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError("its PEM is damaged") from None
    if not isinstance(key, Ed25519PublicKey):
        raise ValueError("it holds a key that isn't Ed25519")
    return key.public_bytes_raw().hex()


def _verifies(key: str, signature: str, text: str) -> bool:
    if not (_KEY.fullmatch(key) and _SIGNATURE.fullmatch(signature)):
        return False
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(bytes.fromhex(signature), text.encode())
    except (InvalidSignature, ValueError):
        return False
    return True
