"""Reads a webhook from GitHub or Gitea, to learn which branch or commit it is about.

An event only says where to look. Even a signed one may be a replay, late, or about another repository, so the
pull request's state is always read from the forge afterwards.
"""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from warden.domain.errors import BadInput
from warden.domain.pull_requests import BRANCH_PREFIX, REHEARSAL_CHECK
from warden.forge.checks import is_branch_name, is_commit_id

MAX_BODY_BYTES = 2 * 1024 * 1024
_MAX_BRANCH_CHARACTERS = 255

# Each header, and what precedes the hexadecimal HMAC-SHA256 in it.
_SIGNATURES = {"x-hub-signature-256": "sha256=", "x-gitea-signature": ""}


@dataclass(frozen=True, kw_only=True)
class EventTarget:
    """A pull request or a push names its branch. A status names only its commit."""

    branch: str | None = None
    commit: str | None = None


class _Pull(BaseModel):
    class Head(BaseModel):
        ref: str
        label: str = ""
        sha: str = ""

    head: Head


class _Event(BaseModel):
    pull_request: _Pull | None = None
    # A push. Other events use these names for other things.
    ref: Any = None
    after: Any = None
    # A status.
    context: Any = None
    sha: Any = None


def is_signed(body: bytes, headers: Mapping[str, str], secret: str) -> bool:
    if not secret:
        return False  # anyone can sign with an empty key
    digest = hmac.new(secret.encode(), body, "sha256").hexdigest()
    return any(
        value.isascii() and hmac.compare_digest(value, _SIGNATURES[name.lower()] + digest)
        for name, value in headers.items()
        if name.lower() in _SIGNATURES
    )


def target_of(body: bytes) -> EventTarget | None:
    """What the event is about, or None if that is neither a warden/* branch nor a rehearsal."""
    if len(body) > MAX_BODY_BYTES:
        raise BadInput(f"The webhook has over {MAX_BODY_BYTES:,} bytes: leave this event to the sweep")
    try:
        event = _Event.model_validate_json(body)
    except ValidationError:
        # Not chained: pydantic quotes the body.
        raise BadInput(
            "The webhook is not a GitHub or Gitea event: set its content type to application/json"
        ) from None
    if event.pull_request:
        head = event.pull_request.head
        # Once the branch is deleted, Gitea keeps its name only in the label.
        return _on_branch(head.label if head.ref.startswith("refs/pull/") else head.ref, head.sha)
    if event.context == REHEARSAL_CHECK:
        commit = _commit(event.sha)
        return EventTarget(commit=commit) if commit else None
    if isinstance(event.ref, str) and event.ref.startswith("refs/heads/"):
        return _on_branch(event.ref.removeprefix("refs/heads/"), event.after)
    return None


def _on_branch(branch: str, commit: object) -> EventTarget | None:
    if branch.startswith(BRANCH_PREFIX) and len(branch) <= _MAX_BRANCH_CHARACTERS and is_branch_name(branch):
        return EventTarget(branch=branch, commit=_commit(commit))
    return None


def _commit(value: object) -> str | None:
    # A push that deletes its branch gives all zeros.
    return value if isinstance(value, str) and is_commit_id(value) and value.strip("0") else None
