"""Turns a reference in the settings, such as `env:TOKEN`, into a function that reads the secret.

The value is cached only briefly, so a rotated secret is picked up with no restart. It is read once here, so
that a wrong reference stops the start.
"""

from functools import partial

from warden.secrets.local import read_file, read_variable
from warden.secrets.rotating import RotatingSecret

_LOCAL_CACHE_SECONDS = 1
_MANAGER_CACHE_SECONDS = 60


def secret(ref: str, name: str) -> RotatingSecret:
    """`ref` is a SecretRef, and `name` its setting. This and each later call may raise SecretError."""
    kind, _, place = ref.partition(":")
    if kind == "secret-manager":
        from warden.secrets.manager import read_version

        current = RotatingSecret(name, partial(read_version, place), cache_seconds=_MANAGER_CACHE_SECONDS)
    else:
        read = {"env": read_variable, "file": read_file}[kind]
        current = RotatingSecret(name, partial(read, place), cache_seconds=_LOCAL_CACHE_SECONDS)
    current()
    return current
