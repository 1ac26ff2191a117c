"""A patch: the bytes of each file before and after, and what rendering the edit showed.

The policy judges a patch by its rendered effects in every environment that it reaches, and not by its text. A
patch also carries its own undo, with the result of trying it.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Literal

from warden.domain.changes import Delta
from warden.domain.objects import Object, Ref
from warden.domain.restarts import Restart
from warden.domain.unrendered import STAND_IN_KINDS


@dataclass(frozen=True, kw_only=True)
class FileChange:
    path: str
    mode: str
    before: bytes = field(repr=False)
    after: bytes = field(repr=False)
    # The side on which the file is absent is empty. Only the undo of a patch deletes a file.
    status: Literal["modified", "added", "deleted"] = "modified"
    # What other files or the cluster have shown to be secret. This file may hold one with nothing to mark it.
    secrets: frozenset[str] = field(default=frozenset(), repr=False)

    def inverse(self) -> "FileChange":
        swapped = replace(self, before=self.after, after=self.before)
        if self.status == "modified":
            return swapped
        return replace(swapped, status="deleted" if self.status == "added" else "added")

    @property
    def line(self) -> int:
        """The first line that differs."""
        pairs = zip(self.before.split(b"\n"), [*self.after.split(b"\n"), None], strict=False)
        return next(
            (number for number, (old, new) in enumerate(pairs, start=1) if old != new),
            self.before.count(b"\n") + 1,
        )


@dataclass(frozen=True)
class FileDiff:
    """One file of a past commit, as a model may see it."""

    path: str
    diff: str = ""  # masked
    withheld: str | None = None  # why there is no diff


class Gap(Enum):
    """Why an environment's render is not known."""

    BROKEN_BY_EDIT = auto()
    UNRENDERABLE = auto()  # without the edit too
    OVER_LIMIT = auto()


@dataclass(frozen=True, kw_only=True)
class Effect:
    """One environment that an edit reaches, as it renders without the edit and with it."""

    environment: str
    before: Mapping[Ref, Object] = field(default_factory=dict, repr=False)
    after: Mapping[Ref, Object] = field(default_factory=dict, repr=False)
    earlier: tuple[Mapping[Ref, Object], ...] = field(default=(), repr=False)  # at the revisions restored
    generated: frozenset[Ref] = frozenset()  # objects whose real names end in a hash of their content
    changes_secrets: bool = False
    gap: Gap | None = None


@dataclass(frozen=True, kw_only=True)
class Undo:
    """A patch's inverse, and what came of applying it. A digest covers every environment reached."""

    diff: str  # what `git apply` takes. It holds no secret
    readable_diff: str
    original_digest: str
    undone_digest: str | None  # None where the inverse didn't apply, or the result didn't render

    @property
    def is_proven(self) -> bool:
        return self.undone_digest == self.original_digest


@dataclass(frozen=True, kw_only=True)
class Patch:
    """An edit, and what rendering showed about it."""

    base_commit: str
    files: tuple[FileChange, ...]
    deltas: tuple[Delta, ...]
    rendered_files: frozenset[str]
    secret_files: frozenset[str]
    changes_secrets: bool = False
    effects: tuple[Effect, ...] = ()  # the incident's own environment first
    restarts: tuple[Restart, ...] = ()  # in the incident's own environment
    is_restoring: bool = False  # every value that it sets is one that git held before
    used_images: tuple[tuple[Ref, str], ...] = ()
    unrun_images: tuple[tuple[Ref, str], ...] = ()
    declared: Effect | None = None  # the change to a fetched chart's version, which no render shows as such
    operated: tuple[Ref, ...] = ()  # an operator makes workloads of these, which no render shows
    undo: Undo | None = None
    doubt: str | None = None  # the fix's
    revert_command: str | None = None  # what a person can run instead, where the patch is too large

    @property
    def also_changes(self) -> tuple[str, ...]:
        """The other sources whose render changes, or may."""
        return tuple(dict.fromkeys(effect.environment for effect in self.effects[1:]))

    @property
    def id(self) -> str:
        contents = (part for file in self.files for part in (file.path.encode(errors="replace"), file.after))
        return hashlib.sha256(b"\0".join([self.base_commit.encode(), *contents])).hexdigest()[:12]

    @property
    def is_unrendered(self) -> bool:
        return any(delta.ref.kind in STAND_IN_KINDS or delta.ref in self.operated for delta in self.deltas)
