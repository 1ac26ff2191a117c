"""The three ways in which a caller is turned away, each of which gets its own HTTP status."""

from warden.domain.errors import WardenError


class Unauthenticated(WardenError):
    """The caller is unknown. It reads the message, which must hold no credential or setting's value."""


class KeysUnavailable(WardenError):
    """Google's keys couldn't be fetched. The token may be good, so its sender should try again."""


class Forbidden(WardenError):
    """The caller is known, and may not do this."""
