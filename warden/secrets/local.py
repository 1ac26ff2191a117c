"""Reads a secret from an environment variable or a file.

Errors never repeat the variable's name or the path, since people sometimes paste the secret itself there.
"""

import os
from pathlib import Path

from warden.secrets.errors import SecretError
from warden.secrets.rotating import MAX_SECRET_BYTES


def read_variable(name: str) -> bytes:
    if name not in os.environ:
        raise SecretError("refers to an environment variable that is not set. Set it.")
    return os.fsencode(os.environ[name])


def read_file(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(MAX_SECRET_BYTES + 1)
    except OSError as error:
        raise SecretError(f"refers to a file that can't be read: {error.strerror}. Check its path.") from None
