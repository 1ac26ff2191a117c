"""A person who uses the dashboard or the API. The web layer puts one on `request.state.person`."""

import getpass
from dataclasses import dataclass
from typing import Literal

Role = Literal["viewer", "operator"]


@dataclass(frozen=True)
class Person:
    name: str
    role: Role
    can_sign_out: bool = False


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
