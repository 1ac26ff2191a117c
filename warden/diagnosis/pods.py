"""The symptoms of one pod, from its status, its events and its logs."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from warden.diagnosis.symptoms import Kind, Symptom
from warden.diagnosis.wording import ends_in_failure, failure_lines, is_still_failing
from warden.domain.evidence import Citation, Scene, last_seen
from warden.domain.objects import Object, Ref, at, containers, list_at, mapping_at, ref_of, time_at

_IMAGE_REASONS = {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
_CONFIG_REASONS = {"CreateContainerConfigError", "CreateContainerError"}
_SETUP_EVENTS = {"FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"}
_TERMINATED = 143
_KILL_CODES = (137, _TERMINATED)
_STARVED_AT_START = re.compile(r"(?i)oom-?killed|memory limit too low|cannot allocate memory")


def statuses(pod: Object) -> dict[str, Object]:
    return mapping_at(pod, "status", "initContainerStatuses") | mapping_at(pod, "status", "containerStatuses")


def is_ready(pod: Object) -> bool:
    return bool(at(pod, "status", "conditions", "Ready", "status") == "True")


def was_ready(pod: Object) -> bool:
    """A pod that was never ready has had that condition since the kubelet first reported it."""
    changed = time_at(pod, "status", "conditions", "Ready", "lastTransitionTime")
    started = time_at(pod, "status", "startTime")
    return is_ready(pod) or bool(changed and started and changed - started > timedelta(seconds=1))


def age(obj: Object, now: datetime) -> timedelta:
    return now - (time_at(obj, "metadata", "creationTimestamp") or now)


def last_end(status: Object) -> Object:
    return mapping_at(status, "state", "terminated") or mapping_at(status, "lastState", "terminated")


def is_crashing(pod: Object, name: str, now: datetime) -> bool:
    """A crash loop is seldom caught waiting. It is over once a run has well outlasted the one that ended."""
    status = statuses(pod)[name]
    end = last_end(status)
    may_finish = at(pod, "spec", "restartPolicy") != "Always" or _is_init(pod, name)
    if not end or (may_finish and end.get("exitCode") == 0):
        return False
    started = time_at(status, "state", "running", "startedAt")
    if started is None:
        return True
    return now - started < min(2 * last_run(pod, name) + timedelta(seconds=5), timedelta(hours=1))


def last_run(pod: Object, container: str | None) -> timedelta:
    """How long a container ran before it last ended. One that couldn't start is dated 1970."""
    end = last_end(statuses(pod).get(container or "", {}))
    began, ended = time_at(end, "startedAt"), time_at(end, "finishedAt")
    return ended - began if began and ended and began.year > 1970 else timedelta()


def pod_symptoms(scene: Scene, workload: Ref, pod: Object) -> list[Symptom]:
    return list(_PodReading(scene, workload, pod).symptoms())


def _is_init(pod: Object, name: str) -> bool:
    """A sidecar is listed among the init containers, but never finishes."""
    spec = at(pod, "spec", "initContainers", name)
    return spec is not None and spec.get("restartPolicy") != "Always"


class _PodReading:
    def __init__(self, scene: Scene, workload: Ref, pod: Object) -> None:
        self._scene = scene
        self._workload = workload
        self._pod = pod
        self._name = ref_of(pod).name
        self._place = f"{scene.namespace}/{self._name}"
        self._events = scene.events_of(pod)

    def symptoms(self) -> Iterator[Symptom]:
        pod = self._pod
        if deleted := time_at(pod, "metadata", "deletionTimestamp"):
            finalizers = ", ".join(list_at(pod, "metadata", "finalizers"))
            has_stopped = not any(at(status, "state", "running") for status in statuses(pod).values())
            if self._scene.now - deleted > timedelta(seconds=0 if finalizers and has_stopped else 60):
                quote = f"deletionTimestamp={pod['metadata']['deletionTimestamp']} finalizers={finalizers}"
                yield self._symptom(Kind.STUCK, f"pod {self._name} is stuck terminating", self._status(quote))
            return
        if at(pod, "status", "reason") and at(pod, "status", "phase") == "Failed":
            reason = pod["status"]["reason"]
            message = self._status(f"{reason}: {at(pod, 'status', 'message')}")
            kind = {"Evicted": Kind.EVICTED, "DeadlineExceeded": Kind.JOB}.get(reason, Kind.UNSCHEDULABLE)
            yield self._symptom(
                kind, f"its pod was stopped ({reason})", message, errors=(message,), detail=reason
            )
            return
        if at(scheduled := at(pod, "status", "conditions", "PodScheduled"), "status") == "False":
            message = self._status(str(scheduled.get("message") or scheduled.get("reason")))
            yield self._symptom(Kind.UNSCHEDULABLE, "its pods can't be scheduled", message, errors=(message,))
            return
        found = [s for name in statuses(pod) if (s := self._container(name))]
        yield from found
        if not found and not is_ready(pod) and at(pod, "status", "phase") != "Succeeded":
            yield self._not_started()

    def _not_started(self) -> Symptom:
        event = next((e for e in self._events if e.get("reason") in _SETUP_EVENTS), None)
        if event and not any(at(status, "state", "running") for status in statuses(self._pod).values()):
            message = self._event(event)
            kind = Kind.MEMORY if _STARVED_AT_START.search(message.quote) else Kind.CONFIG
            # A new pod often reports once that the kubelet's cache isn't ready.
            is_young = "failed to sync" in message.quote
            return self._symptom(
                kind, "its pods can't be set up", message, errors=(message,), is_young=is_young
            )
        phase = self._status(f"phase={at(self._pod, 'status', 'phase')} ready=False")
        return self._symptom(Kind.PENDING, "its pods aren't ready", phase, is_young=True)

    def _container(self, name: str) -> Symptom | None:
        status = statuses(self._pod)[name]
        waiting = mapping_at(status, "state", "waiting")
        if (reason := waiting.get("reason")) in _IMAGE_REASONS | _CONFIG_REASONS:
            message = self._status(f"{reason}: {waiting.get('message', '')}", name)
            if reason in _IMAGE_REASONS:
                summary = f"container {name} can't pull image {status.get('image')}"
                return self._symptom(Kind.IMAGE, summary, message, errors=(message,), container=name)
            return self._symptom(
                Kind.CONFIG, f"container {name} can't be created", message, errors=(message,), container=name
            )
        if is_crashing(self._pod, name, self._scene.now):
            return self._ended(name, status)
        if not at(status, "state", "running"):
            return None
        state = self._status(
            f"running ready={bool(status.get('ready'))} restarts={status.get('restartCount')}", name
        )
        if _is_init(self._pod, name):
            return self._logged(
                Kind.INIT, f"init container {name} doesn't finish", state, name, is_young=True
            )
        if not status.get("ready"):
            probe = "readinessProbe" if status.get("started", True) else "startupProbe"
            if probe not in containers(self._pod)[name]:
                return None
            failure = self._probe_failure(name, probe) or state
            summary = f"container {name} fails its {probe.removesuffix('Probe')} probe"
            is_young = not status.get("restartCount") and not was_ready(self._pod)
            return self._logged(Kind.PROBE, summary, failure, name, detail=probe, is_young=is_young)
        log = self._scene.logs.get((self._name, name))
        if log and is_still_failing(log.lines, self._scene.now):
            return self._logged(Kind.ERRORS, f"container {name} keeps logging failures", state, name)
        return None

    def _ended(self, name: str, status: Object) -> Symptom:
        end, restarts = last_end(status), status.get("restartCount", 0)
        code, reason, message = end.get("exitCode"), str(end.get("reason")), str(end.get("message") or "")
        state = self._status(f"{reason} exitCode={code} restarts={restarts}", name)
        times = f" ({restarts} restart{'s' * (restarts != 1)})" * bool(restarts)
        if reason == "OOMKilled" or _STARVED_AT_START.search(message):
            return self._logged(
                Kind.MEMORY, f"container {name} runs out of memory{times}", state, name, detail="OOMKilled"
            )
        for probe in ("livenessProbe", "startupProbe"):
            word = probe.removesuffix("Probe")
            failure = self._probe_failure(name, probe)
            was_killed = any(f"{name} failed {word} probe" in str(e.get("message")) for e in self._events)
            # Events lag and expire, but only a probe makes the kubelet end a live pod's container.
            if code == _TERMINATED and probe in containers(self._pod)[name] and not self._has_probe_events():
                failure = state
            if failure and (code in _KILL_CODES or (was_killed and code == 0)):
                return self._logged(
                    Kind.PROBE,
                    f"container {name} is killed by its {word} probe{times}",
                    failure,
                    name,
                    detail=probe,
                )
        if code == 137 and at(containers(self._pod)[name], "resources", "limits", "memory"):
            # The runtime sometimes misses the kernel's notice, and reports only the signal.
            return self._logged(
                Kind.MEMORY, f"container {name} is killed, likely for memory{times}", state, name
            )
        said = (self._status(message.strip()[:500], name),) * bool(message.strip())
        return self._logged(
            Kind.CRASH, f"container {name} exits with code {code}{times}", state, name, said=said
        )

    def _has_probe_events(self) -> bool:
        return any(re.match("(Liveness|Startup) probe ", str(event.get("message"))) for event in self._events)

    def _probe_failure(self, name: str, probe: str) -> Citation | None:
        prefix = f"{probe.removesuffix('Probe').capitalize()} probe "
        events = [
            event
            for event in self._events
            if str(event.get("message")).startswith(prefix)
            and f"{{{name}}}" in str(at(event, "involvedObject", "fieldPath"))
        ]
        # A probe that hits a starting or dying process says little. The commonest failure says the most.
        return self._event(max(events, key=lambda e: (e.get("count", 1), last_seen(e)))) if events else None

    def _logged(
        self,
        kind: Kind,
        summary: str,
        status: Citation,
        name: str,
        *,
        detail: str = "",
        is_young: bool = False,
        said: tuple[Citation, ...] = (),
    ) -> Symptom:
        log = self._scene.logs.get((self._name, name))
        lines = log.lines if log else ()
        failures = failure_lines(
            lines, has_ended=kind in (Kind.CRASH, Kind.INIT), fails_probe=kind is Kind.PROBE
        )
        return Symptom(
            kind=kind,
            workload=self._workload,
            summary=summary,
            status=status,
            errors=(*said, *(Citation(f"log {self._place} {name}", text) for text in failures)),
            background=tuple(line.text for line in lines if line.text not in failures),
            container=name,
            detail=detail,
            pods=(self._name,),
            is_young=is_young and not (is_still_failing(lines, self._scene.now) or ends_in_failure(lines)),
        )

    def _symptom(
        self,
        kind: Kind,
        summary: str,
        status: Citation,
        *,
        errors: tuple[Citation, ...] = (),
        container: str | None = None,
        detail: str = "",
        is_young: bool = False,
    ) -> Symptom:
        return Symptom(
            kind=kind,
            workload=self._workload,
            summary=summary,
            status=status,
            errors=errors,
            container=container,
            detail=detail,
            pods=(self._name,),
            is_young=is_young,
        )

    def _status(self, quote: str, container: str = "") -> Citation:
        return Citation(f"status {self._place} {container}".strip(), quote.strip()[:600])

    def _event(self, event: Object) -> Citation:
        return Citation(f"event {self._place}", str(event.get("message")).strip()[:600])
