"""Diagnoses a release that has failed with no failing pod: it was rolled back, refused, or never built.

`ranking.py` can't judge this, since it considers only live changes. Here the candidates are the changes that
the failed release brought (`release_contrast.py`), and the only error is the controller's own.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from warden.diagnosis.controller_status import status_of
from warden.diagnosis.escalation import kubectl, target
from warden.diagnosis.findings import Findings
from warden.diagnosis.graph.configuration import config_ref, config_uses
from warden.diagnosis.health.controllers import controllers_of, failing_objects, is_one_release, is_same
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.logs.wording import mentions
from warden.diagnosis.release_contrast import ReleaseContrast, of_one_workload
from warden.diagnosis.release_fix import MAX_SHOWN, material, timeline_entries, undoing_release
from warden.diagnosis.release_history import Attempts, attempts_of, rollback_of
from warden.diagnosis.rollbacks import unreported_rollback
from warden.diagnosis.symptoms import Kind
from warden.diagnosis.timeline import ALERT_DELAY
from warden.domain.changes import BrokenBuild, Change, Commit, History, text_of
from warden.domain.deployers import DEPLOYER_KINDS, FLUX_SOURCE_KINDS, deploys
from warden.domain.evidence import Citation
from warden.domain.incidents import Category, Diagnosis, Ground
from warden.domain.objects import Object, leaves, ref_of

_DISTINCTIVE_LENGTH = 4
_ADDRESS = re.compile(r"[a-z0-9-]\.[a-z]{2,}\b")
# Any release would have failed on these, whatever it changed.
_OUTSIDE = re.compile(
    r"(?i)dial tcp|connection (refused|reset)|no such host|i/o timeout|tls handshake|failed calling webhook"
    r"|unauthorized|authentication required|too many requests|service unavailable|bad gateway|etcdserver"
    r"|another operation .{0,40}in progress|cannot \w+ resource .{0,200}in API group"
)


def failed_release(findings: Findings) -> Diagnosis | None:
    """None where no release has failed, or where a failing pod has more to say."""
    failures = findings.failures
    if any(each.symptom.kind is not Kind.RELEASE for each in failures):
        return None
    if failures:
        return _Reported(findings).answer()
    return unreported_rollback(findings)


def release_may_be_older(findings: Findings) -> bool:
    is_reported = any(each.symptom.kind is Kind.RELEASE for each in findings.failures)
    history = findings.history
    if not (is_reported and history and history.commits):
        return False
    return _Reported(findings).contrast_in(history).may_be_older


@dataclass(frozen=True)
class _Reported:
    """A release that a controller reports as failed."""

    findings: Findings

    def answer(self) -> Diagnosis:
        if self.findings.broken_build:
            diagnosis = self._not_built(self.findings.broken_build)
        elif self.findings.history:
            diagnosis = self._explained(self.contrast_in(self.findings.history))
        else:
            diagnosis = self._without_history()
        own = self.findings.failures[-1].symptom.citations
        return replace(
            diagnosis,
            evidence=tuple(dict.fromkeys((*own, *diagnosis.evidence))),
            last_good=self._attempts.good_time,
            onset=next(iter(self._attempts.failed_times), None),
        )

    def contrast_in(self, history: History) -> ReleaseContrast:
        if (
            self._controller["kind"] not in DEPLOYER_KINDS
        ):  # a deployer's history is of what it deploys already
            history = of_one_workload(history, self._workload)
        deployed = [self._workload]
        if self._workload.ref.kind in DEPLOYER_KINDS:
            every = self._workload.state.workloads()
            deployed = [self._workload.of(each) for each in every if deploys(self._controller, each)]
        # Only these roll back. Under any other controller, an old rollback is beside the point.
        rolls_back = self._controller["kind"] == "HelmRelease" or self._controller["kind"] == "Rollout"
        return ReleaseContrast(
            history=history,
            attempts=self._attempts,
            rollbacks=list(filter(None, map(rollback_of, deployed))) if rolls_back else [],
            later=self.findings.commits_after,
        )

    def _explained(self, contrast: ReleaseContrast) -> Diagnosis:
        brought = [c for c in contrast.brought() if not self.findings.is_refuted(c.delta)]
        if not self._attempts.has_worked:
            return self._never_worked(brought)
        named = _named_by(self._error, self._about_failing_objects(contrast, brought))
        # A failed fetch quotes the version, whatever the reason. But a new address may be that reason.
        is_about_an_address = any(_ADDRESS.search(text_of(change.delta.new)) for change in named)
        if not is_about_an_address and (outside := _OUTSIDE.search(self._error)):
            sentence = f'"{outside[0]}" points outside the repository, so no commit is blamed.'
            return self._escalation(Category.OUTSIDE, sentence)
        suspects = named or material(self._about_failing_objects(contrast, brought))
        if not suspects:
            return replace(self._without_a_change(), what_changed=timeline_entries([], brought, ""))
        untried = (c.commit for c in contrast.later_changes(suspects) if c.commit)
        fixing = next((each for each in untried if not contrast.was_tried(each)), None)
        if fixing or not contrast.undoing(suspects):
            culprit = self.findings.author_of(suspects[-1])
            return self._unapplied(culprit, f"Git has changed {suspects[-1].delta.field} again since")
        if not (named or self._convicts(contrast, suspects)):
            options = "; ".join(
                f"{self.findings.author_of(c).short} ({c.delta})" for c in suspects[:MAX_SHOWN]
            )
            sentence = f"The evidence doesn't settle the cause. It may be {options}."
            doubted = self._escalation(Category.AMBIGUOUS, sentence)
            return replace(
                doubted, what_changed=timeline_entries(suspects, brought, "it came with the failed release")
            )
        reason = "the error names it" if named else "the last release that worked didn't have it"
        failure = Ground(statement=self._start, citations=self.findings.failures[-1].symptom.citations)
        return undoing_release(
            self.findings, contrast, failure, suspects, brought, reason, is_named=bool(named)
        )

    def _about_failing_objects(self, contrast: ReleaseContrast, changes: list[Change]) -> list[Change]:
        """Of a range of commits, what touched the objects that the controller blames."""
        objects, named = contrast.history.objects, list(failing_objects(self._controller))
        known = {*objects, *(change.delta.ref for change in changes)}
        failing = {ref for ref in known if any(is_same(each, ref) for each in named)}
        if not failing:
            is_elsewhere = (
                named and not is_one_release(self._controller) and self._controller["kind"] in DEPLOYER_KINDS
            )
            return [] if is_elsewhere else changes
        users = (objects[ref] for ref in list(failing) if ref in objects)
        failing |= {config_ref(obj, use.name) for obj in users for use in config_uses(obj)}
        return [change for change in changes if change.delta.ref in failing]

    def _convicts(self, contrast: ReleaseContrast, suspects: Sequence[Change]) -> bool:
        """Whether the timing is enough to blame these changes, though the error names none of them.

        It is for one Helm release or one named object, and not for a folder of many things that may each
        fail.
        """
        controller, since = self._controller, status_of(self._controller).since
        is_soon = any(since and c.commit and since - c.commit.time <= ALERT_DELAY for c in suspects)
        if controller["kind"] == "Rollout":
            return bool(contrast.rollbacks) or is_soon
        if controller["kind"] not in DEPLOYER_KINDS:
            return is_soon
        if status_of(controller).reason == "Degraded":  # which may come long after a sync, for any reason
            return is_soon and any(failing_objects(controller))
        return is_one_release(controller) or any(failing_objects(controller))

    def _not_built(self, broken: BrokenBuild) -> Diagnosis:
        if broken.is_mended:
            return self._unapplied(broken.commit, "It builds again at git's head")
        return Diagnosis(
            category=Category.NEEDS_PERSON,
            summary=f"{self._start} It hasn't built since {broken.commit.short}, so nothing is applied.",
            commit=broken.commit,
            evidence=(Citation(f"render {broken.commit.short}", broken.error[:600]),),
            next_command=broken.revert_command,
        )

    def _without_history(self) -> Diagnosis:
        if self._controller["kind"] in FLUX_SOURCE_KINDS:
            return self._escalation(
                Category.OUTSIDE, "Flux can't fetch it, so nothing new is deployed from it."
            )
        return self._escalation(
            Category.UNKNOWN, f"Warden can't look for the commit. {self.findings.no_source}"
        )

    def _never_worked(self, brought: Sequence[Change]) -> Diagnosis:
        diagnosis = self._escalation(Category.NEEDS_PERSON, "It has never worked, so no good value is known.")
        if len({change.commit for change in brought}) != 1 or _OUTSIDE.search(self._error):
            return diagnosis
        commit = self.findings.author_of(brought[0])
        return replace(
            diagnosis, summary=f"{diagnosis.summary} It was last changed by {commit.short}.", commit=commit
        )

    def _without_a_change(self) -> Diagnosis:
        good, failed = self._attempts.good_version, self._attempts.failed_version
        if good and failed and good != failed:
            sentence = f"Its chart went from {good} to {failed} with no commit. Pin version {good}."
            return self._escalation(Category.NEEDS_PERSON, sentence)
        return self._escalation(Category.UNKNOWN, "No commit since it last worked touches what fails.")

    def _unapplied(self, culprit: Commit, how: str) -> Diagnosis:
        sentence = f"It began with {culprit.short}. {how}, and that isn't applied yet."
        return replace(self._escalation(Category.UNAPPLIED, sentence), commit=culprit)

    def _escalation(self, category: Category, sentence: str) -> Diagnosis:
        ref = ref_of(self._controller)
        command = kubectl(ref, f"describe {target(ref)}")
        return Diagnosis(category=category, summary=f"{self._start} {sentence}", next_command=command)

    @property
    def _workload(self) -> WorkloadState:
        return self.findings.failures[-1].workload

    @property
    def _start(self) -> str:
        return f"{self.findings.what_fails(self.findings.failures[-1])}."

    @property
    def _controllers(self) -> list[Object]:
        state, ref = self._workload.state, self._workload.ref
        return [self._workload.obj, *state.of_kind("Rollout", ref.namespace), *controllers_of(state, ref)]

    @cached_property
    def _controller(self) -> Object:
        source = self.findings.failures[-1].symptom.detail
        return next(each for each in self._controllers if str(ref_of(each)) == source)

    @cached_property
    def _attempts(self) -> Attempts:
        return attempts_of(self._controller)

    @cached_property
    def _error(self) -> str:
        """Without the names of the release and its chart, which Helm gives whatever went wrong."""
        return re.sub(r"(with chart|for release) \S+", "", status_of(self._controller).quote)


def _named_by(error: str, changes: Sequence[Change]) -> list[Change]:
    """Those whose new value the error quotes, or else whose key it does."""

    def quotes_value(change: Change) -> bool:
        values = (str(v).strip() for _, v in leaves(change.delta.new) if not isinstance(v, bool))
        old = text_of(change.delta.old)
        return any(len(v) >= _DISTINCTIVE_LENGTH and v not in old and mentions(error, v) for v in values)

    def quotes_key(change: Change) -> bool:
        key = next((step for step in reversed(change.delta.path) if not step.isdigit()), "")
        is_telling = len(key) >= _DISTINCTIVE_LENGTH and key not in ("value", "values", "name", "spec")
        return is_telling and bool(
            re.search(rf"""[."'/]{re.escape(key)}(?![\w-])|\b{re.escape(key)}:""", error)
        )

    fields = [c for c in changes if c.delta.path and c.delta.path[:1] != ("metadata",)]
    return [c for c in fields if quotes_value(c)] or [c for c in fields if quotes_key(c)]
