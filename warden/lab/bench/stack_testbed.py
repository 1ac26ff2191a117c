"""The testbed for a stack of real programs, where health also means that requests are served.

Warden may reason from times here, so they must be true: each commit is dated as it is released, and the alert
as it fires. That is why the repository is written again once the case has been played.
"""

import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime

from warden.domain.errors import LabError
from warden.lab.bench import signs
from warden.lab.bench.case import Stack
from warden.lab.bench.edits import Files
from warden.lab.bench.history import History, Revision, write_history
from warden.lab.bench.signs import Sign
from warden.lab.bench.steps import Kubectl, PipelineStops, Wait
from warden.lab.bench.testbed import RECOVERED_SECONDS, Testbed
from warden.lab.bench.traffic import Traffic

_SERVING_SECONDS = 4  # seconds for which a good state serves visitors, so that the logs show that it worked
_PAGING_SECONDS = 3  # seconds from an alert's start to its delivery
_ROUND_SECONDS = 60


class StackTestbed(Testbed):
    _traffic: Traffic
    _alert: str | None = None

    def play(self) -> History:
        self._open()
        main, commit_times = self._history.deployed, []
        untouched, releasing = True, True
        for event in self._history.events:
            is_harmless = isinstance(event, Revision) and not event.is_culprit
            if not is_harmless:
                self._pipeline.release(main)
                if untouched:
                    self._await_health(lasts=_SERVING_SECONDS)
                untouched = False
            match event:
                case Revision(files):
                    commit_times.append(_now())
                    main = files if releasing else main
                    if event.is_culprit:
                        self._pipeline.release(main)
                case Kubectl():
                    self._do(event)
                case Wait(None):
                    self._await_health(lasts=_SERVING_SECONDS)
                case Wait(sign):
                    self._await_sign(sign)
                case PipelineStops():
                    releasing = False
        self._pipeline.release(main)
        if self._case.sign:
            self._await_sign(self._case.sign)
        else:
            self._await_health(lasts=RECOVERED_SECONDS)
        return self._as_it_happened(commit_times)

    def release(self, files: Files) -> None:
        """A ConfigMap that changes restarts nothing, so restart its readers, as whoever merges would."""
        before, pods = self._pipeline.applied, self._watcher.view()("Pod")
        self._pipeline.release(files)
        changed = [
            json.dumps(found["metadata"]["name"])
            for name, found in self._pipeline.applied.items()
            if found["kind"] == "ConfigMap" and before.get(name, found) != found
        ]
        for pod in pods:
            if any(name in json.dumps(pod["spec"]) for name in changed):
                self._delete(pod)

    def recovers(self, sign: Sign, *, unless_new_since: list[str] | None = None) -> bool:
        if not super().recovers(sign, unless_new_since=unless_new_since):
            return False
        # A request that hangs ends no round, so the rounds that looked well may be from before the patch.
        rounds = self._traffic.rounds
        seen = len(rounds)
        self._watcher.until(lambda _: len(rounds) >= seen + 2, seconds=_ROUND_SECONDS)
        return rounds[seen : seen + 2] == [True, True]

    def _open(self) -> None:
        """The data tier starts first, so that no pod crashes before the story begins."""
        stack, data_tier = self._case.application, self.namespaces[1]
        if not isinstance(stack, Stack):
            raise LabError(f"{stack.name} is not a stack of real programs: use the plain testbed")
        data_tier.admit_reader_of(self.namespace)
        for need in (*stack.needs, *self._case.needs):
            self._do(need)
        for only_in in (data_tier.name, None):
            self._pipeline.release(self._history.deployed, only_in=only_in)
            self._await_health(lasts=0)
        self._traffic = Traffic(self.namespace, stack.pages, (*stack.stray_pages, *self._case.stray_pages))
        self._watcher = replace(self._watcher, rounds=self._traffic.rounds)
        self._cleanup.enter_context(self._traffic.flowing())
        if not self._watcher.until(lambda _: sum(self._traffic.rounds) >= 3, seconds=_ROUND_SECONDS):
            raise LabError(f"it never served its visitors ({self.describe()})")

    def _await_sign(self, sign: Sign | None) -> None:
        super()._await_sign(sign)
        if self._case.page:
            pods = signs.pods_of(self._watcher.view(), self._case.alert)
            newest = pods[-1]["metadata"]["name"] if pods else ""
            self._alert = self._case.page.body(self.namespace.name, newest, _now())
            self._watcher.stop.wait(_PAGING_SECONDS)

    def _as_it_happened(self, commit_times: list[datetime]) -> History:
        planned = self._history
        shutil.rmtree(planned.folder)
        history = write_history(self._case, planned.namespace, planned.start, planned.folder, commit_times)
        if self._case.page:
            if self._alert is None:
                raise LabError("its alert never fired: give the case a sign, or wait for one in its story")
            history.alert_file.write_text(self._alert)
        return history


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
