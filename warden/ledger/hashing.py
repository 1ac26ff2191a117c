"""Canonical JSON and its hash.

Whatever is hashed or signed is stored as that very text. So a verifier hashes the bytes that it finds, and
never has to serialise anything in the same way as Warden did.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

VERSION = 1
GENESIS = "0" * 64


def text_of(fields: Mapping[str, Any]) -> str:
    return json.dumps(fields, sort_keys=True, separators=(",", ":"))


def hash_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def matches(text: object, digest: str) -> bool:
    """A store that was tampered with may hold anything where a text belongs."""
    return isinstance(text, str) and hash_of(text) == digest
