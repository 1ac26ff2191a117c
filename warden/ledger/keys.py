"""The Ed25519 keys that sign checkpoints and exports.

People exchange keys as PEM. Inside the ledger, a public key is named by its bytes in hex.
"""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from warden.domain.errors import BadInput, StorageError

_PUBLIC_BLOCK = re.compile(r"-----BEGIN PUBLIC KEY-----[^-]*-----END PUBLIC KEY-----")


class SigningKey:
    def __init__(self, pem: str, source: str) -> None:
        """`source` names it in an error, which never quotes the text."""
        key = None
        with suppress(ValueError, TypeError, UnsupportedAlgorithm):
            key = serialization.load_pem_private_key(pem.encode(), password=None)
        if not isinstance(key, Ed25519PrivateKey):
            raise BadInput(
                f"{source} isn't an unencrypted Ed25519 private key in PEM. "
                "Make one with `openssl genpkey -algorithm ed25519`."
            )
        self._key = key
        self.public = key.public_key().public_bytes_raw().hex()

    def sign(self, text: str) -> str:
        return self._key.sign(text.encode()).hex()


def is_signed(text: str, signature: str, key: str) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(bytes.fromhex(signature), text.encode())
    except (InvalidSignature, ValueError, TypeError):
        return False
    return True


def public_keys(pem: str, source: str) -> list[str]:
    keys = []
    with suppress(ValueError, UnsupportedAlgorithm):
        keys = [serialization.load_pem_public_key(block.encode()) for block in _PUBLIC_BLOCK.findall(pem)]
    found = [key.public_bytes_raw().hex() for key in keys if isinstance(key, Ed25519PublicKey)]
    if not found or len(found) < pem.count("-----BEGIN"):
        raise BadInput(f"{source} must hold only Ed25519 public keys, as `warden ledger key` prints them.")
    return found


def public_pem(key: str) -> str:
    public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key))
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    return public.public_bytes(serialization.Encoding.PEM, form).decode()


def new_private_pem() -> str:
    key, form = Ed25519PrivateKey.generate(), serialization.PrivateFormat.PKCS8
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


def key_in(path: Path) -> SigningKey:
    """Loads the signing key from this file, which is first created if it doesn't exist."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:  # its mode is 0600
                draft.write(new_private_pem())
                draft.flush()
                os.fsync(draft.fileno())
                with suppress(FileExistsError):  # another process came first, and its key stands
                    os.link(draft.name, path)
        return SigningKey(path.read_text(errors="replace"), str(path))
    except OSError as error:
        raise StorageError(f"Can't use {path}: {error.strerror}. Check WARDEN_HOME and its disk.") from error
