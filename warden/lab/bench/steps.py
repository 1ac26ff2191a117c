"""The steps that a case's story is made of: commits, an administrator's commands, and waits."""

from dataclasses import dataclass

from warden.lab.bench.signs import Sign
from warden.lab.template import Edit


@dataclass(frozen=True)
class Commit:
    harmless: tuple[Edit, ...] = ()
    bad: tuple[Edit, ...] = ()
    merged: bool = False  # made on a branch, while main moves on
    message: str | None = None  # by default, one that says nothing


def harmless(*edits: Edit, merged: bool = False, message: str | None = None) -> Commit:
    return Commit(harmless=edits, merged=merged, message=message)


def culprit(*bad: Edit, beside: tuple[Edit, ...] = (), merged: bool = False) -> Commit:
    """A commit that is to blame. The edits `beside` the bad ones are good, and must stay."""
    return Commit(harmless=beside, bad=bad, merged=merged)


@dataclass(frozen=True)
class Kubectl:
    """Something that the administrator does, in the case's namespace. Commands split as in a shell."""

    command: str
    stdin: str = ""
    undo: str | None = None  # for whatever deleting the namespace won't put right


@dataclass(frozen=True)
class Wait:
    """Until the alert's workload shows the sign or, without one, until everything is healthy."""

    sign: Sign | None = None


@dataclass(frozen=True)
class PipelineStops:
    """Later commits never reach the cluster."""


Step = Commit | Kubectl | Wait | PipelineStops
