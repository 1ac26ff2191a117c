"""Reads a secret from Google's Secret Manager, and tells a refusal from an outage."""

import functools

from google.api_core.exceptions import ClientError, GoogleAPIError, TooManyRequests
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError
from google.cloud.secretmanager import SecretManagerServiceClient

from warden.secrets.errors import SecretError, SecretOutage

_DEADLINE_SECONDS = 3


@functools.cache
def connect() -> SecretManagerServiceClient:
    # REST, since a process that holds a gRPC channel can't safely fork for git.
    return SecretManagerServiceClient(transport="rest")


def read_version(name: str) -> bytes:
    version = name if "/versions/" in name else f"{name}/versions/latest"
    try:
        answer = connect().access_secret_version(name=version, retry=None, timeout=_DEADLINE_SECONDS)
    except DefaultCredentialsError:
        raise SecretError(
            "is in Secret Manager, and there is no Google credential. "
            "Run as a service account, or set GOOGLE_APPLICATION_CREDENTIALS."
        ) from None
    except (GoogleAPIError, GoogleAuthError, OSError, ValueError) as error:
        if isinstance(error, ClientError) and not isinstance(error, TooManyRequests):
            raise SecretError(
                f"was refused by Secret Manager ({error.code}). "
                f"Check that {version} is enabled, and that Warden has roles/secretmanager.secretAccessor."
            ) from None
        raise SecretOutage(
            f"can't be read, since Secret Manager didn't answer ({type(error).__name__}). Check the network."
        ) from None
    return answer.payload.data
