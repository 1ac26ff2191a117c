"""Makes a Pub/Sub client, for Google or its emulator, and puts the client's errors into one line."""

import os
from collections.abc import Callable
from typing import TypeVar

from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import GoogleAuthError

from warden.domain.errors import BadInput

Client = TypeVar("Client")


def connect(client: Callable[..., Client]) -> Client:
    try:
        return client(credentials=AnonymousCredentials() if os.environ.get("PUBSUB_EMULATOR_HOST") else None)
    except GoogleAuthError as error:
        raise BadInput(
            f"Pub/Sub needs a Google credential: {cause_of(error)}. "
            "Attach a service account, or set GOOGLE_APPLICATION_CREDENTIALS."
        ) from error


def cause_of(error: BaseException) -> str:
    last = getattr(error, "cause", None) or error  # what a retry gave up on
    return " ".join(str(getattr(last, "message", last)).split())[:300].rstrip(".")
