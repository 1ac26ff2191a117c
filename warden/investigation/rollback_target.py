"""Finds a safe value to go back to, when a fix that Warden proposed is later marked as bad.

A plain revert would bring back the fault that the fix cured. So each `_to_` rule looks for a value with
evidence in its favour, such as an earlier image that ran for a day or more with no incident. If no rule finds
one, a person decides.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import groupby
from typing import Any

from warden.diagnosis.graph.walk import comparable_objects
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.images import images_of, is_image_field
from warden.domain.changes import Commit, Delta, History, apply_all, text_of
from warden.domain.errors import Declined
from warden.domain.evidence import ClusterState
from warden.domain.incidents import Fix, Incident, Outcome
from warden.domain.objects import Object, Ref, at
from warden.gitops.git.tree import Tree
from warden.gitops.history.timeline import Timeline
from warden.investigation.estate import Estate
from warden.investigation.gathering import gather
from warden.investigation.marked_bad import MarkedBad, refuse_marked
from warden.ledger.chain import Ledger
from warden.store.paging import every_incident
from warden.store.protocol import Store

_LONG_ENOUGH = timedelta(days=1)
_COMMITS_READ = 100

Objects = Mapping[Ref, Object]


@dataclass(frozen=True)
class RollbackTarget:
    fix: Fix
    grounds: str


@dataclass(frozen=True)
class _StablePeriod:
    """A stretch of the repository's history in which some fields kept the same values."""

    values: Any
    start: datetime
    end: datetime
    revision: str

    def __str__(self) -> str:
        return f"stood from {self.start:%d %b} to {self.end:%d %b} with no incident"


@dataclass(kw_only=True)
class RollbackTargets:
    estate: Estate
    store: Store
    ledger: Ledger
    earlier: Incident
    deltas: Sequence[Delta]  # the bad part of its fix that is still in git
    head: Tree

    def find(self) -> RollbackTarget:
        """Raises Declined where nothing shows that the fault would stay away."""
        for rule in (self._to_an_earlier_image, self._to_an_address_that_now_answers, self._to_the_old_limit):
            for target in rule():
                try:
                    refuse_marked(self.ledger, self.estate, self.earlier, target.fix.deltas)
                except MarkedBad:
                    continue
                return target
        before = "; ".join(str(delta.inverse()) for delta in self.deltas[:3])
        raise Declined(
            f"No revert was opened, since it could restore the fault: going back ({before}) returns to what "
            "was failing, and Warden found no other value that is known to be good. Choose one by hand."
        )

    def _to_an_earlier_image(self) -> Iterator[RollbackTarget]:
        deltas = self.deltas
        if not all(is_image_field(delta.path) for delta in deltas):
            return
        for period in self._stable_periods(lambda objects: [at(objects.get(d.ref), *d.path) for d in deltas]):
            back = tuple(
                replace(d, old=d.new, new=image) for d, image in zip(deltas, period.values, strict=True)
            )
            if all(each.new != each.old and self._was_good(each) for each in back):
                used = tuple((each.ref, each.new) for each in back)
                fix = Fix(deltas=back, kind="revert", earlier_revisions=(period.revision,), used_images=used)
                names = ", ".join(dict.fromkeys(image for _, image in used))
                yield RollbackTarget(fix, f"{names} was rolled out here before, and {period}.")

    def _to_an_address_that_now_answers(self) -> Iterator[RollbackTarget]:
        diagnosis, workload, objects = self.earlier.plan.diagnosis, self._workload, self._objects
        if workload not in objects:
            return
        reverted = apply_all(objects, self._inverse.deltas)
        now, then = (WorkloadState(self._state, each, each[workload]) for each in (objects, reverted))
        were_missing = {each.ref for each in diagnosis.inspected if each.version is None}
        addresses = [each for each in then.addresses if each not in now.addresses]
        is_all = all(any(each.host in text_of(delta.old) for each in addresses) for delta in self.deltas)
        if is_all and all(a.service in were_missing and then.can_reach(a) for a in addresses):
            names = ", ".join(dict.fromkeys(map(str, addresses)))
            yield RollbackTarget(
                self._inverse, f"The fault was that {names} didn't exist. It does now, and has ready pods."
            )

    def _to_the_old_limit(self) -> Iterator[RollbackTarget]:
        """Undoes a raised memory limit, if today's images have already run well under the old one."""
        plan = self.earlier.plan
        if plan.fix.kind != "mitigation":
            return

        def setup(objects: Objects) -> list[Any]:
            return [(at(objects.get(d.ref), *d.path), images_of(objects.get(d.ref, {}))) for d in self.deltas]

        wanted = setup(apply_all(self._history.objects, self._inverse.deltas))
        environment = self.estate.gitops.environment(plan.diagnosis.sources, self._workload.namespace)
        if wanted != setup(environment.render(self.head.at(plan.head)).objects):
            for period in (each for each in self._stable_periods(setup) if each.values == wanted):
                yield RollbackTarget(
                    self._inverse, f"The image that outgrew the limit has gone. With today's, it {period}."
                )

    def _stable_periods(self, values_of: Callable[[Objects], Any]) -> Iterator[_StablePeriod]:
        """Past periods in which `values_of` held still for long enough with no incident, newest first."""
        end = None
        for values, states in groupby(self._states(), lambda state: values_of(state[1])):
            commits = [commit for commit, _ in states]
            start = commits[-1].time
            if end and end - start >= _LONG_ENOUGH and not any(start <= e.opened < end for e in self._faults):
                yield _StablePeriod(values, start, end, commits[0].sha)
            end = start

    def _states(self) -> Iterator[tuple[Commit, Objects]]:
        """Each commit with the objects as they were after it, newest first."""
        objects = self._history.objects
        for commit in self._history.commits:
            yield commit, objects
            made = [each.delta for each in self._history.changes if each.commit == commit]
            objects = apply_all(objects, (delta.inverse() for delta in made))

    def _was_good(self, back: Delta) -> bool:
        """The cluster's own history has the image, and Warden has never had to replace it."""
        workload = self._objects.get(back.ref)
        revisions = WorkloadState(self._state, self._objects, workload).revisions if workload else []
        replaced = [*self.deltas, *(delta for each in self._faults for delta in each.patched)]
        return any(back.new in images_of(each) for each in revisions) and not any(
            (delta.ref, delta.old) == (back.ref, back.new) for delta in replaced
        )

    @property
    def _workload(self) -> Ref:
        return self.earlier.plan.workload

    @cached_property
    def _inverse(self) -> Fix:
        deltas = tuple(delta.inverse() for delta in self.deltas)
        return Fix(deltas=deltas, kind="revert", earlier_revisions=(self.earlier.plan.head,))

    @cached_property
    def _history(self) -> History:
        environment = self.estate.gitops.environment(
            self.earlier.plan.diagnosis.sources, self._workload.namespace
        )
        return Timeline(environment, self.head).history(_COMMITS_READ)

    @cached_property
    def _state(self) -> ClusterState:
        return gather(
            self.estate.cluster,
            self._workload,
            changed={delta.ref for delta in self.deltas},
            within=self.estate.namespaces,
        )

    @cached_property
    def _objects(self) -> dict[Ref, Object]:
        return comparable_objects(self._state)

    @cached_property
    def _faults(self) -> list[Incident]:
        refs = {self._workload, *(delta.ref for delta in self.deltas)}
        return [
            each
            for each in every_incident(self.store)
            if each.estate == self.estate.name and not each.correction
            if each.outcome not in (Outcome.NO_ACTION, Outcome.DISMISSED)
            if refs & {each.workload, *(delta.ref for delta in each.patched)}
        ]
