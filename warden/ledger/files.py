"""Writes an export to where `--out` says: a local file, or an object in Cloud Storage."""

import os
import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from warden.domain.errors import BadInput

_MOST_NAME_BYTES = 1024
_CONTENT_TYPES = {"jsonl": "application/x-ndjson", "html": "text/html; charset=utf-8"}


@dataclass(frozen=True)
class BucketObject:
    bucket: str
    name: str

    def __str__(self) -> str:
        return f"gs://{self.bucket}/{self.name}"


def destination(out: str, form: str, now: datetime) -> Path | BucketObject:
    """`now` is in UTC. It names the object where `out` is a bucket, or a folder in one."""
    if not re.match(r"gs:|[A-Za-z][\w+]+://", out):
        return Path(out)
    if not (parts := re.fullmatch(r"gs://([a-z0-9][a-z0-9._-]{1,220}[a-z0-9])(?:/(.*))?", out)):
        raise BadInput("Give --out as a file, or as gs://BUCKET/PREFIX/ with the bucket in lower case.")
    name = parts[2] or ""
    if not name or name.endswith("/"):
        name += f"ledger-{now:%Y%m%dT%H%M%S.%f}Z.{form}"
    if not name.isprintable() or name in (".", "..") or len(name.encode()) > _MOST_NAME_BYTES:
        raise BadInput(
            f"An object's name is printable text of up to {_MOST_NAME_BYTES} bytes. Correct --out."
        )
    return BucketObject(parts[1], name)


def write_export(target: Path | BucketObject, pieces: Iterable[str], form: str) -> None:
    if isinstance(target, Path):
        write_whole(target, pieces)
    else:
        from warden.ledger.bucket import upload  # its client is slow to import

        upload(target.bucket, target.name, pieces, _CONTENT_TYPES[form])


def write_whole(path: Path, pieces: Iterable[str]) -> None:
    """Streams into a draft beside it, so the file is either complete or as it was. Its mode is 0600."""
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} isn't an ordinary file. Give --out the name of one.")
        target = path.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".warden-") as folder:
            (draft := Path(folder, "draft")).touch(mode=0o600)
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise BadInput(f"Can't write {path}: {error.strerror}. Choose another --out.") from error
