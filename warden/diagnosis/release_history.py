"""Reads what the cluster remembers of a failed release: when it was tried, and what last worked before it.

Each controller keeps something different. A HelmRelease has chart versions and times, a Kustomization has
commits, and an Application has a history of syncs. `Attempts` is the one form that they are all read into.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Any

from warden.diagnosis.controller_status import status_of, time_in
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.pod_status import created_at
from warden.domain.objects import Object, at, list_at, mapping_at

_COMMIT = re.compile(r"(?:^|[:/])([0-9a-f]{40}|[0-9a-f]{64})$")  # as in main@sha1:…, or bare
_WORKED = ("deployed", "superseded")


@dataclass(frozen=True, kw_only=True)
class Attempts:
    """The last good release and the failed ones since. A controller records only some of these fields."""

    has_worked: bool = True
    good_commits: tuple[str, ...] = ()  # one for each of its sources
    failed_commits: tuple[str, ...] = ()
    good_time: datetime | None = None
    failed_times: tuple[datetime, ...] = ()  # oldest first
    good_version: str | None = None  # of its chart
    failed_version: str | None = None
    has_same_values: bool = False


@dataclass(frozen=True)
class Rollback:
    """A workload that serves an older revision than those that were tried since."""

    workload: WorkloadState
    good: Object
    failed: list[Object]  # the last to be tried comes first


def attempts_of(controller: Object) -> Attempts:
    read = {"HelmRelease": _of_helm, "Kustomization": _of_kustomization, "Application": _of_application}
    if controller["kind"] in read:
        return read[controller["kind"]](controller)
    return Attempts(failed_times=_times(status_of(controller).since))


def rollback_of(workload: WorkloadState) -> Rollback | None:
    """The workload's rollback, if it serves an older revision than the last that was tried.

    Helm and kubectl roll back by making an old revision the newest again. An aborted Argo Rollout keeps the
    failed revision as its newest, and goes on serving the stable one.
    """
    revisions = workload.revisions if workload.ref.kind != "CronJob" else []
    if not revisions:
        return None
    is_aborted = workload.has_stalled and workload.completed and not workload.has_rolled_out
    good = workload.completed.revision if is_aborted and workload.completed else revisions[0]
    since = created_at(good)
    failed = [each for each in revisions if since and (created_at(each) or since) > since]
    if is_aborted:
        failed = revisions[: revisions.index(good)]
    return Rollback(workload, good, failed) if failed else None


def _of_helm(release: Object) -> Attempts:
    history = [each for each in list_at(release, "status", "history") if isinstance(each, dict)]
    history.sort(
        key=lambda each: each["version"] if isinstance(each.get("version"), int) else 0, reverse=True
    )
    good = next((each for each in history if _has_worked(each, history)), None)
    failed = [each for each in takewhile(lambda each: each is not good, history) if _has_failed(each)]
    since = status_of(release).since
    rollbacks = (each for each in history if each.get("status") in _WORKED and not _has_failed(each))
    served = good or next(rollbacks, None)
    # Flux trims its history at each retry, so the oldest entry may be an earlier retry's rollback.
    retries = at(release, "status", "upgradeFailures")
    is_trimmed = isinstance(retries, int) and retries > len(failed) > 0
    may_be_rollback = (
        is_trimmed and at(release, "status", "conditions", "Remediated") and not at(good, "action")
    )
    tried = at(release, "status", "lastAttemptedRevision") or at(failed, "0", "chartVersion")
    digest = at(release, "status", "lastAttemptedConfigDigest") or at(failed, "0", "configDigest")
    return Attempts(
        has_worked=served is not None,
        good_time=None if may_be_rollback else time_in(good, "lastDeployed"),
        failed_times=_times(*(time_in(each, "lastDeployed") for each in failed), since),
        good_version=_version(at(served, "chartVersion")),
        failed_version=_version(tried) if failed else None,
        has_same_values=bool(failed and digest and digest == at(served, "configDigest")),
    )


def _has_worked(entry: Object, history: list[Object]) -> bool:
    """True of an install or an upgrade that succeeded, and not of the rollback to one."""
    if entry.get("status") not in _WORKED or _has_failed(entry) or entry.get("action") == "rollback":
        return False
    earlier = history[history.index(entry) + 1 :]
    if entry.get("action") or not earlier or not _has_failed(earlier[0]):
        return True
    restored = next((each for each in earlier if not _has_failed(each)), {})
    return any(entry.get(key) != restored.get(key) for key in ("chartVersion", "configDigest"))


def _has_failed(entry: Object) -> bool:
    tests = mapping_at(entry, "testHooks").values()
    return entry.get("status") == "failed" or any(at(each, "phase") == "Failed" for each in tests)


def _of_kustomization(obj: Object) -> Attempts:
    status = mapping_at(obj, "status")
    return Attempts(
        has_worked=bool(status.get("lastAppliedRevision")),
        good_commits=_commits(status.get("lastAppliedRevision"), status.get("lastAppliedOriginRevision")),
        failed_commits=_commits(status.get("lastAttemptedRevision")),
        failed_times=_times(status_of(obj).since),
    )


def _of_application(obj: Object) -> Attempts:
    """Argo CD adds to the history when a sync succeeds, whatever becomes of what it synced."""
    status, history = status_of(obj), list_at(obj, "status", "history")
    failed, started = at(obj, "status", "sync"), None
    if status.reason == "Degraded" and history:
        *history, failed = history
        started = time_in(failed, "deployedAt")
    elif status.reason in ("SyncFailed", "SyncError"):
        failed = at(obj, "status", "operationState", "syncResult") or failed
    good = history[-1] if history else None
    return Attempts(
        has_worked=good is not None,
        good_commits=_commits(at(good, "revision"), *list_at(good, "revisions")),
        failed_commits=_commits(at(failed, "revision"), *list_at(failed, "revisions")),
        good_time=time_in(good, "deployStartedAt") or time_in(good, "deployedAt"),
        failed_times=_times(started or status.since),
    )


def _commits(*revisions: Any) -> tuple[str, ...]:
    return tuple(match[1] for each in revisions if (match := _COMMIT.search(str(each))))


def _times(*times: datetime | None) -> tuple[datetime, ...]:
    return tuple(sorted(set(filter(None, times))))


def _version(version: Any) -> str | None:
    """Without the digest or the commit that Flux appends."""
    return str(version).partition("+")[0].removeprefix("v") if version else None
