"""Deploys a case's commits in a namespace of its own until the fault shows, then tries patches on it."""

import shlex
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from warden.domain.errors import LabError
from warden.lab.bench import signs
from warden.lab.bench.edits import NAMESPACE, Files
from warden.lab.bench.history import History, Revision
from warden.lab.bench.pipeline import Pipeline
from warden.lab.bench.rendering import Object
from warden.lab.bench.signs import Sign, View
from warden.lab.bench.steps import Kubectl, PipelineStops, Wait
from warden.lab.bench.watcher import Streak, Watcher
from warden.lab.lab import Lab
from warden.lab.namespace import Namespace

_WAIT_SECONDS = 90
_SETTLED_SECONDS = 2
RECOVERED_SECONDS = 10  # seconds of health, so that a pause in a crash loop isn't taken for its end


class Testbed:
    def __init__(
        self, lab: Lab, history: History, programs: str, stop: threading.Event, cleanup: ExitStack
    ) -> None:
        self.namespaces: list[Namespace] = []
        for name in history.namespaces:
            cleanup.callback(Namespace(lab.node, name).delete)
            self.namespaces.append(lab.create_namespace(name))
        self.namespace = self.namespaces[0]
        self._history, self._case, self._cleanup = history, history.case, cleanup
        self._watcher = Watcher(self.namespaces, stop)
        self._pipeline = Pipeline(history.case, self.namespace, programs)
        self._runs = 0

    @classmethod
    @contextmanager
    def created(cls, lab: Lab, history: History, programs: str, stop: threading.Event) -> Iterator[Self]:
        with ExitStack() as cleanup:
            yield cls(lab, history, programs, stop, cleanup)

    def play(self) -> History:
        """Returns the history as Warden is to see it, once the fault shows.

        Harmless commits that follow one another share a release.
        """
        for need in (*self._case.application.needs, *self._case.needs):
            self._do(need)
        main = self._history.deployed
        self._pipeline.release(main)
        self._await_health(lasts=0)
        untouched, releasing = True, True
        for event in self._history.events:
            if isinstance(event, Revision) and not event.is_culprit:
                main = event.files if releasing else main
                continue
            self._pipeline.release(main)
            if untouched and main is not self._history.deployed:
                self._await_health(lasts=0)  # the harmless commits really are harmless
            untouched = False
            match event:
                case Revision(files) if releasing:
                    main = files
                    self._pipeline.release(main)
                case Kubectl():
                    self._do(event)
                case Wait(sign):
                    self._await_sign(sign)
                case PipelineStops():
                    releasing = False
        self._pipeline.release(main)
        if self._case.sign:
            self._await_sign(self._case.sign)
        else:
            self._await_health(lasts=RECOVERED_SECONDS)
        return self._history

    def release(self, files: Files) -> None:
        self._pipeline.release(files)

    def pod_uids(self) -> list[str]:
        return [pod["metadata"]["uid"] for pod in self._watcher.view()("Pod")]

    def recovers(self, sign: Sign, *, unless_new_since: list[str] | None = None) -> bool:
        """Whether everything becomes healthy and stays so.

        Given the pods from before a release, it gives up as soon as a newer pod shows the fault again.
        """
        run = self._start_run()
        healthy, sick = Streak(sign.relapse), Streak(sign.lasts)
        for view, now in self._watcher.looks(_WAIT_SECONDS):
            self._replace_stuck_pods(view)
            if healthy.holds(signs.health(view, [*self._pipeline.applied, *run]), now):
                return True
            if unless_new_since is not None:
                shows = sign.shows(view, self._case.alert, ignoring=unless_new_since)
                if sick.holds(shows, now):
                    return False
        return False

    def describe(self) -> str:
        return signs.describe(self._watcher.view())

    def _await_sign(self, sign: Sign | None) -> None:
        if sign is None:
            self._await_health(lasts=_SETTLED_SECONDS)
            return
        self._start_run()
        alert = self._case.alert
        if not self._watcher.until(
            lambda view: sign.shows(view, alert), lasts=sign.lasts, seconds=_WAIT_SECONDS
        ):
            raise LabError(f"{alert} never showed {sign.name} ({self.describe()})")

    def _await_health(self, *, lasts: float) -> None:
        def wait(workloads: list[str]) -> None:
            def observe(view: View) -> object:
                self._replace_stuck_pods(view)
                return signs.health(view, workloads)

            if not self._watcher.until(observe, lasts=lasts, seconds=_WAIT_SECONDS):
                raise LabError(f"it wasn't healthy when it should have been ({self.describe()})")

        wait(list(self._pipeline.applied))
        if run := self._start_run():
            wait([*self._pipeline.applied, *run])

    def _start_run(self) -> list[str]:
        """A schedule is too slow to wait for, so start the alert's CronJob as a person would."""
        kind, name = self._case.alert.split("/")
        if kind != "CronJob":
            return []
        self._runs += 1
        self.namespace.kubectl("create", "job", f"{name}-{self._runs}", f"--from=cronjob/{name}")
        job = f"Job/{name}-{self._runs}"
        # Until it has a pod, the last run's would be taken for the newest.
        if not self._watcher.until(lambda view: signs.pods_of(view, job), seconds=_WAIT_SECONDS):
            raise LabError(f"{job} got no pod ({self.describe()})")
        return [job]

    def _replace_stuck_pods(self, view: View) -> None:
        """A StatefulSet never replaces a pod that isn't ready, so a person has to delete it."""
        for name in (name for name in self._pipeline.applied if name.startswith("StatefulSet/")):
            for pod in (pod for pod in signs.pods_of(view, name) if not signs.is_ready(pod)):
                wanted, metadata = signs.update_revision(view, name), pod["metadata"]
                if wanted and metadata["labels"]["controller-revision-hash"] != wanted:
                    self._delete(pod)

    def _delete(self, pod: Object) -> None:
        name = pod["metadata"]["name"]
        self._pipeline.home_of(pod).kubectl("delete", "pod", name, "--wait=false", "--ignore-not-found")

    def _do(self, step: Kubectl) -> None:
        if step.undo is not None:
            self._cleanup.callback(self._kubectl, step.undo)
        self._kubectl(step.command, step.stdin)

    def _kubectl(self, command: str, stdin: str = "") -> None:
        command, stdin = (text.replace(NAMESPACE, self.namespace.name) for text in (command, stdin))
        # A manifest may name another namespace, which kubectl refuses beside --namespace.
        kubectl = self.namespace.node.kubectl if stdin else self.namespace.kubectl
        kubectl(*shlex.split(command), stdin=stdin)
