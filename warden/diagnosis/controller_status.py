"""What a custom resource's own controller says of it.

Flux, Argo CD and Argo Rollouts are read by their own rules. Any other kind is read by the API conventions:
its conditions, its phase and its observed generation. It is well only if it says so, and nothing in its
status says otherwise.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from warden.diagnosis.logs.wording import as_words
from warden.domain.objects import Object, at, leaves, list_at, mapping_at

Value = Literal["failing", "well", "progressing", "suspended", "unknown"]

_READINESS = ("Ready", "Available", "Healthy")
_TROUBLE = re.compile(
    r"\b(degraded|fail\w*|errors?|errored|stalled|invalid|unhealthy|unavailable|aborted|rejected|expired"
    r"|denied|crash\w*|red|not ready|unreachable|broken|lost|blocked|exceeded)\b"
)
_NEGATED = re.compile(r"\b(no|not|non|without|as expected)\b")
_UNDER_WAY = re.compile(r"\b(progress\w*|reconciling|creating|pending|initiali[sz]ing|updating|upgrading)\b")
_GOOD_PHASE = re.compile(r"ready|healthy|green|available|running|succeeded|cluster in healthy state")
_PHASE_KEYS = ("phase", "state", "status", "health")


@dataclass(frozen=True)
class Status:
    value: Value
    quote: str
    reason: str = ""  # the controller's one word for it
    since: datetime | None = None
    is_tentative: bool = False  # it is merely not ready, as it may be during any update


def status_of(obj: Object) -> Status:
    group = str(obj.get("apiVersion")).partition("/")[0]
    if group.endswith(".toolkit.fluxcd.io"):
        return _of_flux(obj)
    if group == "argoproj.io" and obj["kind"] == "Application":
        return _of_application(obj)
    if group == "argoproj.io" and obj["kind"] == "Rollout":
        return _of_rollout(obj)
    return _by_convention(obj)


def time_in(value: Any, *path: str) -> datetime | None:
    """The time at this path, or None. A custom resource may hold anything there."""
    with suppress(ValueError):
        time = datetime.fromisoformat(str(at(value, *path)))
        return time if time.tzinfo else None
    return None


def _of_flux(obj: Object) -> Status:
    if at(obj, "spec", "suspend") is True:
        return Status("suspended", "spec.suspend=true")
    current = {each["type"]: each for each in _conditions(obj) if not _is_behind(each, obj)}
    ready = current.get("Ready", {})
    # After a rollback, Ready says only that the rollback succeeded. These say what failed.
    steps = (current[name] for name in ("Released", "TestSuccess", "Healthy") if name in current)
    failed = next((each for each in steps if _is(each, False)), None)
    if _is(ready, True):
        return _said("well", ready)
    if _is(current.get("Stalled", {}), True):
        return _said("failing", failed or ready or current["Stalled"])
    if _is(ready, False) and ready.get("reason") in ("DependencyNotReady", "Progressing"):
        return _said("progressing", ready)
    if _is(ready, False):
        is_about_the_release = re.match(r"Rollback|Uninstall|Upgrade|Install|Test", str(ready.get("reason")))
        return _said("failing", failed if failed and is_about_the_release else ready)
    # Ready is unknown again during each retry, and a retry lasts as long as the timeout.
    if failed:
        return _said("failing", failed)
    last = mapping_at(obj, "status", "history", "0")
    is_retry = at(last, "metadata", "revision") == at(obj, "status", "lastAttemptedRevision")
    if is_retry and (result := str(last.get("lastReconciledStatus"))).endswith("Failed"):
        return Status("failing", f"lastReconciledStatus={result}", result, time_in(last, "firstReconciled"))
    if obj["kind"] == "HelmRepository" and at(obj, "spec", "type") == "oci":
        return Status("unknown", "Flux keeps no status for a HelmRepository of type oci")
    return _said("progressing", ready) if ready else Status("progressing", "Flux hasn't reconciled this spec")


def _of_application(obj: Object) -> Status:
    for each in _conditions(obj):
        if each["type"].endswith("Error"):
            quote = f"{each['type']}: {each.get('message')}"
            return Status("failing", quote, each["type"], time_in(each, "lastTransitionTime"))
    operation, sync = mapping_at(obj, "status", "operationState"), mapping_at(obj, "status", "sync")
    phase, health = operation.get("phase"), at(obj, "status", "health", "status")
    has_failed = phase in ("Failed", "Error") or (phase == "Running" and operation.get("retryCount"))
    # A failed operation stays on record until the next one. A revert leaves nothing to sync, so none comes.
    is_latest = all(at(operation, "syncResult", key) == sync.get(key) for key in ("revision", "revisions"))
    if has_failed and (is_latest or sync.get("status") != "Synced"):
        quote = f"The sync failed: {operation.get('message')}"
        return Status("failing", quote, "SyncFailed", time_in(operation, "startedAt"))
    quote = f"sync={sync.get('status')} health={health}"
    if health == "Degraded":
        return Status("failing", quote, "Degraded", time_in(obj, "status", "health", "lastTransitionTime"))
    if phase == "Running" or health == "Progressing":
        return Status("progressing", quote)
    if health == "Suspended":
        return Status("suspended", quote)
    return Status("well" if (health, sync.get("status")) == ("Healthy", "Synced") else "unknown", quote)


def _of_rollout(obj: Object) -> Status:
    status = mapping_at(obj, "status")
    referred = at(obj, "metadata", "annotations", "rollout.argoproj.io/workload-generation")
    is_behind = at(obj, "spec", "workloadRef") and referred != status.get("workloadObservedGeneration")
    if not status or is_behind or _is_behind(status, obj):
        return Status("progressing", "its controller hasn't seen this spec")
    if phase := status.get("phase"):
        values: dict[str, Value] = {"Healthy": "well", "Degraded": "failing", "Paused": "suspended"}
        quote = f"phase={phase} {status.get('message') or ''}".strip()
        reason = "RolloutAborted" if status.get("abort") else str(status.get("message")).partition(":")[0]
        return Status(values.get(phase, "progressing"), quote, reason, time_in(status, "abortedAt"))
    # Before version 1.0 there was no phase.
    for each in _conditions(obj):
        if each["type"] == "InvalidSpec" or each.get("reason") in (
            "RolloutAborted",
            "ProgressDeadlineExceeded",
        ):
            return _said("failing", each)
    if status.get("pauseConditions") or at(obj, "spec", "paused"):
        return Status("suspended", "it is paused")
    return _by_replicas(obj)


def _by_replicas(rollout: Object) -> Status:
    status, wanted = mapping_at(rollout, "status"), at(rollout, "spec", "replicas")
    updated, current = status.get("updatedReplicas") or 0, status.get("currentPodHash")
    stable = status.get("stableRS") or at(status, "canary", "stableRS")
    if at(rollout, "spec", "strategy", "blueGreen") is not None:
        has_taken_over = at(status, "blueGreen", "activeSelector") == current and stable in (None, current)
    else:
        has_taken_over = stable == current and (status.get("replicas") or 0) <= updated
    is_available = (status.get("availableReplicas") or 0) >= updated >= (1 if wanted is None else wanted)
    is_done = current and has_taken_over and is_available
    return Status("well" if is_done else "progressing", f"{updated} pods updated")


def _by_convention(obj: Object) -> Status:
    status, conditions = mapping_at(obj, "status"), list(_conditions(obj))
    phases = {key: status[key] for key in _PHASE_KEYS if isinstance(status.get(key), str) and status[key]}
    if _is_behind(status, obj):
        return Status("progressing", "its controller hasn't seen this spec")
    for each in conditions:
        if _is(each, True) and _is_trouble(each["type"]):
            return _said("failing", each)
    for each in (each for each in conditions if each["type"] in _READINESS and _is(each, False)):
        is_under_way = _UNDER_WAY.search(as_words(str(each.get("reason")))) and not _is_trouble(
            each.get("reason")
        )
        said = _said("progressing" if is_under_way else "failing", each)
        return replace(said, is_tentative=not _is_trouble(str(each.get("reason")).replace("NotReady", "")))
    for each in conditions:
        if _is(each, False) and _is_trouble(each.get("reason")) and not _is_trouble(each["type"]):
            return _said("failing", each)
    for key, phase in phases.items():
        if _is_trouble(phase):
            return Status("failing", f"{key}={phase} {status.get('message') or ''}".strip(), phase)
    if doubt := next(_doubts(obj), None):
        return Status("unknown", doubt)
    if ready := next((each for each in conditions if each["type"] in _READINESS and _is(each, True)), None):
        return _said("well", ready)
    quote = " ".join(f"{key}={phase}" for key, phase in phases.items())
    is_well = phases and all(_GOOD_PHASE.fullmatch(as_words(phase)) for phase in phases.values())
    return Status("well" if is_well else "unknown", quote or "its status has no condition that says so")


def _doubts(obj: Object) -> Iterator[str]:
    """Yields what speaks against its being well, without showing that it has failed."""
    if at(obj, "metadata", "deletionTimestamp"):
        yield "it is being deleted"
    for each in _conditions(obj):
        is_expected = _is_trouble(each["type"]) or _UNDER_WAY.search(as_words(each["type"]))
        if not (_is(each, True) or is_expected) or _is_behind(each, obj):
            yield _said("unknown", each).quote
    # Some controllers keep a verdict deep in the status, or in a label.
    for path, value in leaves({"status": obj.get("status"), "labels": at(obj, "metadata", "labels")}):
        is_verdict = path[-1].lower().endswith((*_PHASE_KEYS, "reason")) and _is_trouble(value)
        is_count = _is_trouble(path[-1]) and "conditions" not in path and value not in (0, "", [], {})
        if is_verdict or is_count:
            yield f"{'.'.join(path)}={value}"


def _conditions(obj: Object) -> Iterator[Object]:
    listed = (*mapping_at(obj, "status", "conditions").values(), *list_at(obj, "status", "conditions"))
    return (each for each in listed if isinstance(each, dict) and isinstance(each.get("type"), str))


def _is(condition: Object, value: bool) -> bool:
    return condition.get("status") == str(value)


def _is_trouble(words: Any) -> bool:
    spelt = as_words(str(words or ""))
    return bool(_TROUBLE.search(spelt)) and not _NEGATED.search(spelt.replace("not ready", ""))


def _is_behind(report: Object, obj: Object) -> bool:
    """Whether a status or a condition was written for an earlier spec. Argo Rollouts' number is a string."""
    seen, generation = str(report.get("observedGeneration")), at(obj, "metadata", "generation")
    return seen.isdecimal() and isinstance(generation, int) and 0 < int(seen) < generation


def _said(value: Value, condition: Object) -> Status:
    """A status that quotes this condition."""
    reason, message = str(condition.get("reason") or ""), condition.get("message")
    quote = f"{condition['type']}={condition.get('status')} {reason}".strip() + (
        f": {message}" if message else ""
    )
    return Status(value, quote, reason, time_in(condition, "lastTransitionTime"))
