"""Uploads an export as a new object in Cloud Storage.

It streams, with no temporary file, since Cloud Run keeps files in memory and a ledger can be large.
"""

import os
from collections.abc import Iterable
from time import monotonic

from google.api_core import exceptions
from google.auth.exceptions import GoogleAuthError, TransportError
from google.cloud.storage.client import Client
from google.cloud.storage.exceptions import DataCorruption
from google.cloud.storage.retry import DEFAULT_RETRY

from warden.common.text import printable
from warden.domain.errors import BadInput, StorageError, WardenError

CHUNK_BYTES = 8 * 2**20
REQUEST_SECONDS = 60.0
RETRY_SECONDS = 60.0
UPLOAD_SECONDS = 6 * 3600.0


def upload(bucket: str, name: str, pieces: Iterable[str], content_type: str) -> None:
    """The object appears whole, with the last chunk, or not at all."""
    # Otherwise the client also reads the bucket's settings, which roles/storage.objectCreator doesn't allow.
    os.environ.setdefault("DISABLE_GCS_PYTHON_CLIENT_OTEL_BUCKET_METADATA", "true")
    try:
        with Client(project=None) as client:
            # `blob.open()` is avoided, since its writer commits a half-made object when it is
            # garbage-collected.
            client.bucket(bucket).blob(name, chunk_size=CHUNK_BYTES).upload_from_file(
                _Stream(pieces),
                content_type=content_type,
                if_generation_match=0,
                checksum="crc32c",
                timeout=REQUEST_SECONDS,
                retry=DEFAULT_RETRY.with_timeout(RETRY_SECONDS),
            )
    except (exceptions.GoogleAPIError, GoogleAuthError, DataCorruption, OSError, ValueError) as error:
        # The library's error is dropped, since it quotes the upload's URL, which works as a credential.
        raise _explained(f"gs://{bucket}/{name}", error) from None


class _Stream:
    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces, self._waiting, self._position = iter(pieces), bytearray(), 0
        self._deadline = monotonic() + UPLOAD_SECONDS

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        """A short read ends the upload."""
        if monotonic() > self._deadline:
            raise TimeoutError
        while len(self._waiting) < size and (piece := next(self._pieces, None)) is not None:
            self._waiting += piece.encode(errors="backslashreplace")
        chunk = bytes(self._waiting[:size])
        del self._waiting[:size]
        self._position += len(chunk)
        return chunk


def _explained(target: str, error: Exception) -> WardenError:
    if isinstance(error, exceptions.PreconditionFailed):
        return BadInput(f"{target} exists, and Warden overwrites nothing. End --out with / for a new name.")
    if isinstance(error, exceptions.NotFound):
        return BadInput(f"Can't write {target}: there is no such bucket. Create it, or correct --out.")
    if isinstance(error, exceptions.Forbidden | exceptions.Unauthorized):
        return StorageError(
            f"Cloud Storage refused {target} ({_reason(error)}). "
            "Check that Warden has roles/storage.objectCreator on the bucket, and that the name is new."
        )
    if isinstance(error, GoogleAuthError) and not isinstance(error, TransportError):
        return BadInput(
            f"Can't write {target}: there is no working Google credential. "
            "Run as a service account, or set GOOGLE_APPLICATION_CREDENTIALS."
        )
    if isinstance(error, DataCorruption):
        return StorageError(f"{target} was damaged on the way, so don't rely on it. Export again.")
    cause = _reason(getattr(error, "cause", None) or error)  # what a retry gave up on
    return StorageError(f"The upload of {target} failed ({cause}). Check the network, and export again.")


def _reason(error: Exception) -> str:
    response = getattr(error, "response", None)
    if response is None:
        return type(error).__name__
    try:
        return f"{response.status_code}: {printable(response.json()['error']['message'])[:300].rstrip('.')}"
    except (ValueError, KeyError, TypeError):
        return str(response.status_code)
