"""When did it last work, and when did it first fail?

The answer is a few container runs, each with the template that it started from. A good run did the very
thing that now fails: it got ready if pods now crash at their start, or served the requests that now fail.
Where no such run can be seen any more, the revision that ran before is presumed good, and is marked so.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.logs.streaks import Streak
from warden.diagnosis.logs.wording import USED_UP
from warden.diagnosis.pod_status import (
    created_at,
    is_ready,
    last_end,
    last_run,
    readiness_changed,
    running_since,
    statuses,
    was_ready,
)
from warden.diagnosis.rollouts import Rollout, alone_since, rollouts_of, was_failing
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import Citation, first_seen
from warden.domain.objects import Object, at, containers, ref_of, time_at

HANDOVER = timedelta(seconds=4)  # an old pod goes on serving for a moment after a new one is ready
ALERT_DELAY = timedelta(minutes=30)  # the longest that an alert is taken to wait before it fires
_METRIC_LAG = timedelta(minutes=2)  # a rate is taken over a window, so it rises late
_IMAGE_PULL = timedelta(minutes=2)
_SHORTEST_LIFE = timedelta(seconds=3)


@dataclass(frozen=True, kw_only=True)
class Run:
    """One run of a container, good or bad, and the template that it started from."""

    template: Object
    started: datetime
    until: datetime  # a good run is known to have worked until then, and a bad one failed by then
    fact: str = ""  # completes "a container with this change ..."
    citation: Citation | None = None
    is_observed: bool = True
    is_slight: bool = False  # it ended too soon to show that what it ran with is sound


@dataclass(frozen=True)
class Timeline:
    workload: WorkloadState
    symptom: Symptom
    alerted: datetime | None

    @cached_property
    def good(self) -> list[Run]:
        """The latest first."""
        runs = [
            *self._healthy_pods(),
            *self._earlier_in_failing_pods(),
            *self._replaced_pods(),
        ]
        if not runs or self.symptom.kind is Kind.ERRORS:
            runs += self._by_time()
        if not runs and (presumed := self._presumed()):
            runs = [presumed]
        return sorted(runs, key=lambda run: (run.started, run.until), reverse=True)

    @cached_property
    def bad(self) -> list[Run]:
        now = self.workload.state.now
        return [
            Run(
                template=self.workload.template_of(pod),
                started=self._failing_run_began(pod) or now,
                until=now,
            )
            for pod in self._pods
        ]

    @property
    def last_good(self) -> datetime | None:
        times = (run.until for run in self.good if run.is_observed)
        return max((time for time in times if not self.onset or time <= self.onset), default=None)

    @cached_property
    def onset(self) -> datetime | None:
        """The first moment known to be bad. If a log was cut, the failure may have begun earlier."""
        times = [streak.onset for _, streak in self._own_streaks]
        times += [t.first_bad for t in self.workload.state.trends if t.is_failing and t.first_bad]
        if self.symptom.kind is not Kind.ERRORS:
            times += filter(None, map(self._first_failure, self._pods))
        elif times:
            times += [streak.onset for _, streak in self.caller_streaks]
            # What it calls may have logged the same bad requests from pods that have gone since.
            called = (
                s for each in self.workload.dependencies for streaks in each.streaks.values() for s in streaks
            )
            lately = min(times) - ALERT_DELAY
            times += [s.onset for s in called if s.standing == "ongoing" and s.worked and s.onset > lately]
        return min(times, default=self.alerted)

    @property
    def lasted_longer_at_first(self) -> bool:
        """True if its first run lasted much longer than those since.

        Then it may have met a bad record that now crashes it at each start, and no change need be at fault.
        """
        if self.symptom.kind is not Kind.CRASH:
            return False
        for pod in self._pods:
            status, began = statuses(pod)[str(self.symptom.container)], self._first_event(pod, "Started")
            ended = self._first_event(pod, "BackOff")
            # A back-off is first reported once the second run has ended too.
            ended = ended and ended - self._run_length - _SHORTEST_LIFE
            if status.get("restartCount") == 1 and at(status, "state", "terminated"):
                ended = time_at(status, "lastState", "terminated", "finishedAt")
            if began and ended and ended - began > 2 * self._run_length + HANDOVER / 2:
                return True
        return False

    @cached_property
    def rollouts(self) -> list[Rollout]:
        return rollouts_of(self.workload)

    @cached_property
    def caller_streaks(self) -> list[tuple[tuple[WorkloadState, str, str], Streak]]:
        """The failures in its callers' logs.

        Those logs outlive its old pods, and often hold the last success.
        """
        found = []
        for caller in self.workload.callers or self.workload.peers:
            for symptom in caller.symptoms:
                if symptom.streak and symptom.container:
                    found.append(((caller, symptom.pods[0], symptom.container), symptom.streak))
        return found

    @cached_property
    def _pods(self) -> list[Object]:
        return [self.workload.pods[name] for name in self.symptom.pods]

    @cached_property
    def _run_length(self) -> timedelta:
        return max((last_run(pod, self.symptom.container) for pod in self._pods), default=timedelta())

    @cached_property
    def _own_streaks(self) -> list[tuple[str, Streak]]:
        if not (self.symptom.streak and self.symptom.container):
            return []
        pattern = self.symptom.streak.failures[-1]
        return [
            (name, streak)
            for name in self.symptom.pods
            for streak in self.workload.streaks.get((name, self.symptom.container), [])
            if streak.failures[-1].pattern == pattern.pattern
            or (streak.failures[-1].status and pattern.status)
            if streak.standing == "ongoing"
        ]

    def _healthy_pods(self) -> Iterator[Run]:
        workload, container, now = self.workload, self.symptom.container, self.workload.state.now
        for pod in workload.healthy_pods:
            name = ref_of(pod).name
            started = running_since(pod, container) or created_at(pod) or now
            if self.symptom.streak:
                routes = self.symptom.streak.routes
                events = workload.logs.get((name, container or ""), [])
                same = [
                    e for e in events if e.is_success and (not routes or not e.route or e.route in routes)
                ]
                # With few failures among many requests, a pod may only have been lucky.
                if len(same) * self.symptom.streak.share >= 2 and same[-1].time:
                    citation = self._log(name, same[-1].quote)
                    yield self._run(pod, started, same[-1].time, "serves the same requests", citation)
            # A pod that is younger than the runs that failed may just not have failed yet.
            elif not is_ready(pod) or now - started > 2 * self._run_length:
                until = readiness_changed(pod) or started
                fact, quote = (
                    ("is healthy", "Ready=True") if is_ready(pod) else ("succeeded", "phase=Succeeded")
                )
                yield self._run(pod, started, until, fact, self._status(name, quote))

    def _earlier_in_failing_pods(self) -> Iterator[Run]:
        for name, streak in self._own_streaks:
            pod = self.workload.pods[name]
            started = running_since(pod, self.symptom.container) or streak.onset
            if streak.worked and streak.worked.time:
                fact = f"did the same work until {streak.worked.time:%H:%M:%S} UTC"
                run = self._run(pod, started, streak.worked.time, fact, self._log(name, streak.worked.quote))
                is_brief = run.until - started < ALERT_DELAY
                yield replace(run, is_slight=is_brief and bool(USED_UP.search(self.symptom.error_text)))
            elif self._was_quiet(pod, streak):
                fact = f"ran with no such error until {streak.onset:%H:%M:%S} UTC"
                yield self._run(pod, started, streak.onset - streak.pace - HANDOVER, fact, None)
        if self.symptom.kind is Kind.ERRORS:
            return
        for pod in self._pods:
            if until := self._worked_until(pod):
                fact = f"was healthy until about {until:%H:%M:%S} UTC"
                yield self._run(pod, self._first_start(pod) or until, until, fact, None)

    def _was_quiet(self, pod: Object, streak: Streak) -> bool:
        """True if the pod was ready for a good while before its errors.

        Many programs log nothing when well.
        """
        log = self.workload.state.logs.get((ref_of(pod), self.symptom.container or ""))
        ready = readiness_changed(pod)
        if not (log and ready) or (log.is_cut and not log.opening):
            return False
        return streak.onset - ready > 5 * streak.pace + timedelta(seconds=10)

    def _worked_until(self, pod: Object) -> datetime | None:
        """Until about when a pod that fails now had worked, or None if it failed from its start."""
        container, began = self.symptom.container or "", self._first_start(pod)
        status, run = statuses(pod).get(container, {}), last_run(pod, container)
        restarts, unready = int(status.get("restartCount") or 0), readiness_changed(pod)
        if not restarts:
            return unready if self.symptom.detail == "readinessProbe" and was_ready(pod) else None
        last_began = time_at(last_end(status), "startedAt")
        if not (began and last_began):
            return None
        backed_off = self._first_event(pod, "BackOff")
        if (
            backed_off
            and self._first_event(pod, "Started")
            and backed_off - began > 5 * run + timedelta(seconds=15)
        ):
            return backed_off - run - timedelta(seconds=5)
        is_probed = "readinessProbe" in containers(pod).get(container, {})
        if is_probed and unready and not is_ready(pod) and began + 2 * run + HANDOVER < unready < last_began:
            return unready
        # If every run had been as short as the last, all its restarts would have taken about `loop`, given
        # the kubelet's back-off of 10 to 300 seconds. A pod that is much older than that worked at first.
        back_offs = sum(min(10 * 2 ** min(count, 5), 300) for count in range(restarts))
        loop = timedelta(seconds=2 * back_offs) + restarts * (2 * run + HANDOVER) + _IMAGE_PULL
        return last_began - loop if last_began - began > loop else None

    def _replaced_pods(self) -> Iterator[Run]:
        """A good run for a revision that rolled out fully. Its pods were ready, though they have gone."""
        completed = self.workload.completed
        born = min(filter(None, map(created_at, self._pods)), default=None)
        rollout = next(
            (each for each in self.rollouts if completed and each.revision == completed.revision), None
        )
        if not (completed and rollout and born) or self.symptom.kind is Kind.ERRORS:
            return
        is_current = rollout is self.rollouts[0]
        is_probed = "readinessProbe" in containers(self.workload.obj).get(self.symptom.container or "", {})
        is_never_ready = self.symptom.kind in (Kind.IMAGE, Kind.INIT) or (
            is_probed and not any(map(was_ready, self._pods))
        )
        # Otherwise getting ready proves little, and those pods must have lasted longer than these do.
        end = born if is_current else rollout.until
        has_lasted = end - (completed.time or rollout.since) > 2 * self._run_length + HANDOVER
        if is_never_ready or (has_lasted and not was_failing(self.workload, rollout, end)):
            until = min(completed.time or rollout.since, end)
            citation = Citation(f"status {self.workload.ref}", f"{ref_of(rollout.revision).name} rolled out")
            fact = "got ready, in a rollout that completed"
            yield Run(
                template=rollout.template, started=rollout.since, until=until, fact=fact, citation=citation
            )

    def _by_time(self) -> Iterator[Run]:
        """Good runs for the revisions that were serving when a caller's log or Prometheus shows a success."""
        sightings = [
            (
                streak.worked.time,
                Citation(f"log {caller.ref.namespace}/{pod} {container}", streak.worked.quote),
            )
            for (caller, pod, container), streak in self.caller_streaks
            if streak.worked and streak.worked.time
        ]
        sightings += [
            (trend.last_good - _METRIC_LAG, trend.citation)
            for trend in self.workload.state.trends
            if trend.is_failing and trend.last_good and self.symptom.kind is Kind.ERRORS
        ]
        for time, citation in sightings:
            if not self._is_between_crashes(time) and (rollout := self._serving_at(time)):
                fact = f"served requests until {time:%H:%M:%S} UTC"
                yield Run(
                    template=rollout.template, started=rollout.since, until=time, fact=fact, citation=citation
                )

    def _is_between_crashes(self, time: datetime) -> bool:
        """A container in a crash loop may answer a few requests each time, and that is no good run."""
        if self.symptom.kind not in (Kind.CRASH, Kind.MEMORY):
            return False
        for pod in self._pods:
            status = statuses(pod).get(self.symptom.container or "", {})
            crashes = int(status.get("restartCount") or 0)
            if not at(status, "state", "running"):
                crashes += 1  # the latest isn't counted as a restart yet
            began = time_at(last_end(status), "startedAt")
            if crashes > 1 and began and began <= time:
                return True
        return False

    def _serving_at(self, time: datetime) -> Rollout | None:
        """The newest revision that had surely taken over all the traffic by then."""
        if not self.rollouts:
            return None
        current, *earlier = self.rollouts
        ready = list(filter(None, map(readiness_changed, self._pods)))
        completed = self.workload.completed
        done = (completed.time if completed else None) or max(ready, default=current.until)
        is_alone = self.workload.has_rolled_out or not self.workload.healthy_pods
        if is_alone and (time > done + HANDOVER or not earlier):
            return current if time > current.since else None
        takes = min(done - current.since, ALERT_DELAY) + HANDOVER / 2
        for each in earlier:
            alone = alone_since(self.workload, each) or each.since + takes
            # One that was replaced before it had taken over never served alone.
            has_served = alone <= min(time, each.until) or (each is earlier[-1] and each.since < time)
            if has_served and not was_failing(self.workload, each, each.until):
                return each
        return None

    def _presumed(self) -> Run | None:
        """An earlier revision that is presumed good, because no alert fired while it ran."""
        if not (self.rollouts and self.onset and self._pods) or self._is_onset_hidden():
            return None
        current = self.rollouts[0]
        quiet = [
            each
            for each in filter(None, map(self._before_its_failures, self.rollouts))
            if each.revision["kind"] != "Job" and not (self.alerted and each.since > self.alerted)
            if (alone_since(self.workload, each) or each.since) <= each.until <= self.onset + HANDOVER
            if not was_failing(self.workload, each, each.until)
        ]
        # One that was replaced before the failure could show, or an alert could fire, may have had it too.
        # Pods that fail requests leave no trace once they have gone, so then only an alert would have shown.
        shows_after = ALERT_DELAY if self.symptom.streak else min(self._run_length, ALERT_DELAY)
        lasted = [each for each in quiet if each.lifetime >= max(_SHORTEST_LIFE, shows_after)]
        proven = [e for e in lasted if e.lifetime >= ALERT_DELAY and current.since - e.until < ALERT_DELAY]
        if not (rollout := next(iter(proven or lasted or quiet[-1:]), None)):
            return None
        fact = f"ran until {rollout.until:%d %b %H:%M:%S} UTC with no sign of trouble"
        return Run(
            template=rollout.template,
            started=rollout.since,
            until=rollout.until,
            fact=fact,
            is_observed=False,
            is_slight=rollout.lifetime < ALERT_DELAY,
        )

    def _before_its_failures(self, rollout: Rollout) -> Rollout | None:
        """The part of a rollout before its failing pods were created, if that was long enough to count."""
        own = (pod for pod in self._pods if self.workload.revision_of(pod) == rollout.revision)
        born = min(filter(None, map(created_at, own)), default=None)
        if born is None:
            return None if rollout is self.rollouts[0] else rollout
        # The first pod of a new revision may come late, since the old one has to stop first.
        is_new = rollout is self.rollouts[0] and len(self.rollouts) > 1
        least = ALERT_DELAY if is_new else 2 * self._run_length + HANDOVER
        return replace(rollout, until=born) if born - rollout.since >= least else None

    def _is_onset_hidden(self) -> bool:
        """The start of every failing log is missing, so the pods may well have worked at first."""
        logs = [
            self.workload.state.logs[ref_of(self.workload.pods[name]), str(self.symptom.container)]
            for name, _ in self._own_streaks
        ]
        return bool(logs) and all(log.is_cut and not log.opening for log in logs)

    def _first_failure(self, pod: Object) -> datetime | None:
        return self._worked_until(pod) or created_at(pod)

    def _failing_run_began(self, pod: Object) -> datetime | None:
        end = last_end(statuses(pod).get(self.symptom.container or "", {}))
        times = (running_since(pod, self.symptom.container), time_at(end, "finishedAt"), created_at(pod))
        return max(filter(None, times), default=None)

    def _first_start(self, pod: Object) -> datetime | None:
        return self._first_event(pod, "Started") or time_at(pod, "status", "startTime") or created_at(pod)

    def _first_event(self, pod: Object, reason: str) -> datetime | None:
        events: Sequence[Object] = self.workload.state.events_of(pod)
        own = (
            e for e in events if f"{{{self.symptom.container}}}" in str(at(e, "involvedObject", "fieldPath"))
        )
        return min(filter(None, (first_seen(e) for e in own if e.get("reason") == reason)), default=None)

    def _run(
        self, pod: Object, started: datetime, until: datetime, fact: str, citation: Citation | None
    ) -> Run:
        return Run(
            template=self.workload.template_of(pod),
            started=started,
            until=until,
            fact=fact,
            citation=citation,
        )

    def _log(self, pod: str, quote: str) -> Citation:
        return Citation(f"log {self.workload.ref.namespace}/{pod} {self.symptom.container}", quote)

    def _status(self, pod: str, quote: str) -> Citation:
        return Citation(f"status {self.workload.ref.namespace}/{pod}", quote)
