"""Lets a forge's token or private key be rotated while Warden runs."""

import functools
from collections.abc import Callable
from typing import TypeVar

from warden.domain.errors import BadInput, ForgeError

Parsed = TypeVar("Parsed")
Credential = str | Callable[[], str]


def rotating(credential: Credential, parse: Callable[[str], Parsed]) -> Callable[[], Parsed]:
    """Returns a function that gives the parsed credential, and parses it again only when it has changed.

    It is also parsed now, so that a bad credential stops Warden at the start.
    """
    read = credential if callable(credential) else lambda: credential
    parse = functools.lru_cache(maxsize=1)(parse)
    parse(read())

    def current() -> Parsed:
        try:
            return parse(read())
        except BadInput as error:
            # It was good at the start, so a rotation may be under way, and the work is worth retrying.
            raise ForgeError(str(error)) from None

    return current
