"""How an application and a case are declared. Both are only data."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal

from warden.domain.errors import LabError
from warden.lab.bench.alerts import Page
from warden.lab.bench.edits import undo
from warden.lab.bench.signs import Sign
from warden.lab.bench.steps import Commit, Kubectl, Step
from warden.lab.images import Image
from warden.lab.template import Edit


class Outcome(StrEnum):
    PROPOSED = "proposed"
    ESCALATED = "escalated"
    NO_ACTION = "no_action"


class Operator(StrEnum):
    """Each value is the folder of an application that holds that operator's objects."""

    FLUX = "clusters"
    ARGO = "argocd"


@dataclass(frozen=True, kw_only=True)
class Application:
    name: str  # also that of its Helm release, and of its Flux or Argo CD object
    folder: Path
    renderer: Literal["plain", "kustomize", "helm"]
    path: str
    values: tuple[str, ...] = ()
    # Harmless edits to lines that no case touches. Every history gets some.
    chores: tuple[Edit, ...]
    # For each KIND/NAME, a harmless edit that restarts its pods.
    placebos: Mapping[str, Edit]
    needs: tuple[Kubectl, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Stack(Application):
    """An application of real programs, with visitors, and with its data tier in a second namespace."""

    images: tuple[Image, ...]
    pages: tuple[str, ...]  # what visitors ask its Ingress for. It is healthy only while all are served
    stray_pages: tuple[str, ...] = ()  # asked for now and then, and never served


@dataclass(frozen=True)
class Case:
    """Without a `fix`, a case that expects a patch is fixed by undoing its culprits' bad edits."""

    name: str
    application: Application
    alert: str  # KIND/NAME
    sign: Sign | None  # what that workload shows when Warden is called, or None if all is well
    story: tuple[Step, ...]
    expect: Outcome = Outcome.PROPOSED
    fix: tuple[Edit, ...] = ()
    setup: tuple[Edit, ...] = ()  # part of the first commit
    needs: tuple[Kubectl, ...] = ()  # done before the first release
    operator: Operator | None = None  # with one, Warden gets no --path
    replaces: bool = False  # releases replace Deployments, since `apply` merges repeated variables
    alone: bool = False  # it disturbs the whole node
    # The rest are for cases on a Stack.
    page: Page | None = None  # the alert that Warden gets, in place of the workload's name
    says: str = ""  # a pattern that an escalation's cause or evidence must match
    images: tuple[Image, ...] = ()  # releases that only this case deploys
    stray_pages: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.application, Stack) and self.expect is Outcome.ESCALATED and not self.says:
            raise LabError(f"{self.name} expects an escalation: give the pattern that it `says`")
        if self.expect is Outcome.PROPOSED:
            if not (self.reference_fix and self.sign and self.alert in self.application.placebos):
                raise LabError(f"{self.name} expects a patch: give it a fix, a sign and a placebo")
        elif self.fix:
            raise LabError(f"{self.name} expects no patch: remove its fix")

    @property
    def all_images(self) -> tuple[Image, ...]:
        return (*self.application.images, *self.images) if isinstance(self.application, Stack) else ()

    @property
    def bad_edits(self) -> list[Edit]:
        return [edit for step in self.story if isinstance(step, Commit) for edit in step.bad]

    @property
    def reference_fix(self) -> tuple[Edit, ...]:
        if self.expect is not Outcome.PROPOSED:
            return ()
        return self.fix or tuple(map(undo, reversed(self.bad_edits)))

    @property
    def is_mitigation(self) -> bool:
        """A patch helps although no commit is to blame."""
        return self.expect is Outcome.PROPOSED and not self.bad_edits
