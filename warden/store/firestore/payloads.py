"""Packs a record into one field of a document, as JSON text that is compressed if it is large.

A record can't be stored as a Firestore map, which refuses keys such as `__name__`, and nested arrays.
"""

import zlib
from collections.abc import Callable
from typing import TypeVar

from warden.domain.errors import CommitTooLarge, StorageError

_PLAIN_BYTES = 200_000
_MOST_BYTES = 1_000_000  # a document holds 1 MiB, with its other fields

Record = TypeVar("Record")


def packed(what: str, text: bytes) -> str | bytes:
    if len(text) <= _PLAIN_BYTES:
        return text.decode()
    if len(compressed := zlib.compress(text)) > _MOST_BYTES:
        raise CommitTooLarge(
            f"{what} takes {len(compressed):,} bytes compressed, and a Firestore document holds "
            f"{_MOST_BYTES:,}. It wasn't written, and what was stored before is unchanged."
        )
    return compressed


def unpacked(parse: Callable[[str], Record], payload: str | bytes) -> Record:
    try:
        return parse(payload if isinstance(payload, str) else zlib.decompress(payload).decode())
    except (ValueError, TypeError, zlib.error) as error:
        raise StorageError("Firestore holds a damaged record. Restore it from a backup.") from error
