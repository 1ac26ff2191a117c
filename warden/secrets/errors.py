"""Why a secret couldn't be read. Only after an outage may its last value still be used."""

from warden.domain.errors import BadInput


class SecretError(BadInput):
    """The secret is absent, empty or out of reach. The message never holds a value."""


class SecretOutage(SecretError):
    """Secret Manager didn't answer, so the last value is probably still good."""
