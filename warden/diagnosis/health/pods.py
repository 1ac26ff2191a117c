"""Reads the symptoms of one pod from its status, its events and its logs.

The checks follow a pod's life: being deleted, stopped, not scheduled, and then each container in turn. A
symptom that a normal start also shows, such as a readiness probe that hasn't passed yet, is marked
`is_young`. `workloads.py` decides when that start has taken too long.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from warden.diagnosis.graph.kinds import adapter_for
from warden.diagnosis.graph.kinds.workload import claims_of
from warden.diagnosis.logs.events import Event
from warden.diagnosis.logs.likely_errors import errors_before_exit, errors_while_unready
from warden.diagnosis.logs.streaks import Streak
from warden.diagnosis.pod_status import age, is_crashing, is_init, is_ready, last_end, statuses, was_ready
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import Citation, ClusterState, last_seen
from warden.domain.objects import Object, Ref, at, containers, list_at, mapping_at, ref_of, time_at

_IMAGE_REASONS = {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
_CONFIG_REASONS = {"CreateContainerConfigError", "CreateContainerError"}
_SETUP_EVENTS = {"FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"}
_TERMINATED = 143
_KILL_CODES = (137, _TERMINATED)
_STARVED_AT_START = re.compile(r"(?i)oom-?killed|memory limit too low|cannot allocate memory")
_MANY_PROBE_FAILURES = 10
_SLOW_START = timedelta(minutes=3)


@dataclass(frozen=True, kw_only=True)
class PodReading:
    state: ClusterState
    workload: Ref
    pod: Object
    logs: Mapping[str, Sequence[Event]]  # by container, as are the next two
    streaks: Mapping[str, Sequence[Streak]]
    usual: Mapping[str, Collection[str]]  # the patterns that healthy pods log
    fixed: datetime | None

    @cached_property
    def _name(self) -> str:
        return ref_of(self.pod).name

    @cached_property
    def _place(self) -> str:
        return f"{self.workload.namespace}/{self._name}"

    @cached_property
    def _events(self) -> list[Object]:
        return self.state.events_of(self.pod)

    def symptoms(self) -> Iterator[Symptom]:
        pod = self.pod
        if deleted := time_at(pod, "metadata", "deletionTimestamp"):
            finalizers = ", ".join(list_at(pod, "metadata", "finalizers"))
            has_stopped = not any(at(status, "state", "running") for status in statuses(pod).values())
            if self.state.now - deleted > timedelta(seconds=0 if finalizers and has_stopped else 60):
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
        scheduled = at(pod, "status", "conditions", "PodScheduled")
        if at(scheduled, "status") == "False":
            message = self._status(str(scheduled.get("message") or scheduled.get("reason")))
            yield self._unscheduled(message)
            return
        found = list(filter(None, map(self._container, statuses(pod))))
        yield from found
        if not found and not is_ready(pod) and at(pod, "status", "phase") != "Succeeded":
            yield self._not_started()

    def _not_started(self) -> Symptom:
        event = next((e for e in self._events if e.get("reason") in _SETUP_EVENTS), None)
        if event and not any(at(status, "state", "running") for status in statuses(self.pod).values()):
            message = self._event(event)
            kind = Kind.MEMORY if _STARVED_AT_START.search(message.quote) else Kind.CONFIG
            # A new pod often reports once that the kubelet's cache isn't ready.
            is_young = "failed to sync" in message.quote
            return self._symptom(
                kind, "its pods can't be set up", message, errors=(message,), is_young=is_young
            )
        phase = self._status(f"phase={at(self.pod, 'status', 'phase')} ready=False")
        return self._symptom(Kind.PENDING, "its pods aren't ready", phase, is_young=True)

    def _container(self, name: str) -> Symptom | None:
        status = statuses(self.pod)[name]
        waiting = mapping_at(status, "state", "waiting")
        if (reason := waiting.get("reason")) in _IMAGE_REASONS | _CONFIG_REASONS:
            message = self._status(f"{reason}: {waiting.get('message', '')}", name)
            if reason in _IMAGE_REASONS:
                summary = f"container {name} can't pull image {status.get('image')}"
                return self._symptom(Kind.IMAGE, summary, message, errors=(message,), container=name)
            return self._symptom(
                Kind.CONFIG, f"container {name} can't be created", message, errors=(message,), container=name
            )
        if is_crashing(self.pod, name, self.state.now, self.fixed):
            return self._ended(name, status)
        if not at(status, "state", "running"):
            return None
        state = self._status(
            f"running ready={bool(status.get('ready'))} restarts={status.get('restartCount')}", name
        )
        if is_init(self.pod, name):
            return self._logged(
                Kind.INIT, f"init container {name} doesn't finish", state, name, is_young=True
            )
        if not status.get("ready"):
            probe = "readinessProbe" if status.get("started", True) else "startupProbe"
            if probe not in containers(self.pod)[name]:
                return None
            failure = self._probe_failure(name, probe) or state
            summary = f"container {name} fails its {probe.removesuffix('Probe')} probe"
            is_young = not (
                status.get("restartCount") or was_ready(self.pod) or self._is_blocked(name, probe)
            )
            return self._logged(Kind.PROBE, summary, failure, name, detail=probe, is_young=is_young)
        return self._failing_work(name, state)

    def _ended(self, name: str, status: Object) -> Symptom:
        """Why a crashing container last ended: out of memory, killed by a probe, or an exit of its own."""
        end, restarts = last_end(status), status.get("restartCount", 0)
        code, reason, message = end.get("exitCode"), str(end.get("reason")), str(end.get("message") or "")
        state = self._status(f"{reason} exitCode={code} restarts={restarts}", name)
        noun = "restart" if restarts == 1 else "restarts"
        times = f" ({restarts} {noun})" if restarts else ""
        if reason == "OOMKilled" or _STARVED_AT_START.search(message):
            return self._logged(
                Kind.MEMORY, f"container {name} runs out of memory{times}", state, name, detail="OOMKilled"
            )
        for probe in ("livenessProbe", "startupProbe"):
            word = probe.removesuffix("Probe")
            failure = self._probe_failure(name, probe)
            was_killed = any(f"{name} failed {word} probe" in str(e.get("message")) for e in self._events)
            # Events lag and expire. But exit code 143 is SIGTERM, and in a pod that isn't being deleted the
            # kubelet sends that only for a failed probe.
            if code == _TERMINATED and probe in containers(self.pod)[name] and not self._has_probe_events():
                failure = state
            if failure and (code in _KILL_CODES or (was_killed and code == 0)):
                return self._logged(
                    Kind.PROBE,
                    f"container {name} is killed by its {word} probe{times}",
                    failure,
                    name,
                    detail=probe,
                )
        if code == 137 and at(containers(self.pod)[name], "resources", "limits", "memory"):
            # The runtime sometimes misses the kernel's notice, and reports only the signal.
            return self._logged(
                Kind.MEMORY, f"container {name} is killed, likely for memory{times}", state, name
            )
        said = (self._status(message.strip()[:500], name),) if message.strip() else ()
        return self._logged(
            Kind.CRASH, f"container {name} exits with code {code}{times}", state, name, said=said
        )

    def _has_probe_events(self) -> bool:
        return any(re.match("(Liveness|Startup) probe ", str(event.get("message"))) for event in self._events)

    def _probe_events(self, name: str, probe: str) -> list[Object]:
        prefix = f"{probe.removesuffix('Probe').capitalize()} probe "
        return [
            event
            for event in self._events
            if str(event.get("message")).startswith(prefix)
            and f"{{{name}}}" in str(at(event, "involvedObject", "fieldPath"))
        ]

    def _probe_failure(self, name: str, probe: str) -> Citation | None:
        events = self._probe_events(name, probe)
        # A probe that hits a starting or dying process says little. The commonest failure says the most.
        return self._event(max(events, key=lambda e: (e.get("count", 1), last_seen(e)))) if events else None

    def _failing_work(self, name: str, status: Citation) -> Symptom | None:
        """The symptom of a container that is ready, but whose log shows failures that still go on."""
        ongoing = [
            each for each in self.streaks.get(name, ()) if each.standing == "ongoing" and not each.is_noise
        ]
        if not ongoing:
            return None
        main = ongoing[0]
        # Other errors belong to this failure if they began with it, and are about as frequent.
        slack = 3 * main.pace + timedelta(seconds=2)
        along = [
            s for s in ongoing if s.onset >= main.onset - slack and 5 * len(s.failures) >= len(main.failures)
        ]
        events = sorted(
            (each.example for each in along), key=lambda e: (not e.is_exception, e.status is not None)
        )
        requests = next((each for each in along if each.failures[-1].status), None)
        if any(event.is_kill for event in events):
            summary = f"container {name} stays up while its workers are killed"
        elif requests:
            summary = f"container {name} is ready, and fails {requests.share:.0%} of its requests"
            summary += f" to {requests.named_routes}" if requests.routes else ""
        else:
            summary = f"container {name} is ready, and keeps logging errors"
        symptom = self._symptom(Kind.ERRORS, summary, status, container=name)
        return replace(self._with_events(symptom, events), streak=requests or main)

    def _is_blocked(self, name: str, probe: str) -> bool:
        """True if its readiness probe has failed for minutes, and its log shows no progress.

        The other probes need no such rule, because the kubelet restarts a container that keeps failing them.
        """
        failures = sum(int(event.get("count") or 1) for event in self._probe_events(name, probe))
        if (
            probe != "readinessProbe"
            or failures < _MANY_PROBE_FAILURES
            or age(self.pod, self.state.now) < _SLOW_START
        ):
            return False
        lately = self.state.now - timedelta(minutes=1)
        events = self.logs.get(name, ())
        return not any(e.time and e.time > lately and not (e.status or e.is_failure) for e in events)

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
        """A symptom, with the log lines that may explain it."""
        log, usual = self.logs.get(name, ()), self.usual.get(name, ())
        events = (
            errors_before_exit(log, usual)
            if kind in (Kind.CRASH, Kind.INIT)
            else errors_while_unready(log, usual)
        )
        if kind is Kind.MEMORY:
            events = [event for event in events if event is log[-1] or event.is_kill]
        is_complaining = any(each.standing == "ongoing" for each in self.streaks.get(name, ())) or any(
            event.is_failure for event in log[-1:]
        )
        symptom = self._symptom(
            kind,
            summary,
            status,
            errors=said,
            container=name,
            detail=detail,
            is_young=is_young and not is_complaining,
        )
        return self._with_events(symptom, events)

    def _with_events(self, symptom: Symptom, events: Sequence[Event]) -> Symptom:
        quotes = (Citation(f"log {self._place} {symptom.container}", event.quote) for event in events)
        return replace(symptom, errors=(*symptom.errors, *quotes), events=tuple(events))

    def _unscheduled(self, message: Citation) -> Symptom:
        """The scheduler says only that a claim is unbound, so this adds the claim's own reason."""
        claims = claims_of(self.pod) if "unbound" in message.quote else []
        for claim in filter(None, map(self.state.objects.get, claims)):
            for own in adapter_for(claim).symptoms(self.state, claim, pods_fail=True):
                summary = f"its pods can't be scheduled, since {own.summary}"
                return self._symptom(
                    Kind.UNSCHEDULABLE, summary, message, errors=(own.status,), detail=own.detail
                )
        return self._symptom(Kind.UNSCHEDULABLE, "its pods can't be scheduled", message, errors=(message,))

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
            workload=self.workload,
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
