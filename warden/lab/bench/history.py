"""Writes a case's story into a git repository, among the noise of everyday work.

The same case, namespace and times give the same commits, so a recording needn't hold the repository.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from warden.lab.bench import edits
from warden.lab.bench.case import Case, Operator, Stack
from warden.lab.bench.edits import DATA_NAMESPACE, NAMESPACE, Files
from warden.lab.bench.steps import Commit, Kubectl, PipelineStops, Step, Wait, harmless
from warden.lab.git import as_person, git
from warden.lab.template import Checkout, Edit

T = TypeVar("T")

_MESSAGES = ("update", "wip", "tidy up", "sync", "small fixes", "address review", "tweaks", "cleanup", "misc")
_AUTHORS = ("developer", "release-manager", "platform-engineer")
_EARLY_CHORES, _LATE_CHORES = 3, 2
_BETWEEN_COMMITS = timedelta(minutes=23)


@dataclass(frozen=True)
class Revision:
    """Main, after one commit of the story."""

    files: Files
    is_culprit: bool = False


@dataclass(frozen=True)
class History:
    case: Case
    namespace: str
    start: datetime
    folder: Path
    first: Files
    deployed: Files  # what the cluster starts from
    events: tuple[Revision | Kubectl | Wait | PipelineStops, ...]
    last: Files
    head: str
    culprits: tuple[str, ...]  # with the merges that brought them in
    commit_times: tuple[datetime, ...] = ()

    @property
    def namespaces(self) -> list[str]:
        if isinstance(self.case.application, Stack):
            return [self.namespace, DATA_NAMESPACE.replace(NAMESPACE, self.namespace)]
        return [self.namespace]

    @property
    def alert_file(self) -> Path:
        """Where a case with a page keeps its body."""
        return self.folder.with_name("alert.json")

    @property
    def before_the_fault(self) -> list[Files]:
        """Main at each step up to the first culprit, oldest first."""
        revisions = (event for event in self.events if isinstance(event, Revision))
        good = takewhile(lambda revision: not revision.is_culprit, revisions)
        return [self.first, self.deployed, *(revision.files for revision in good)]

    def with_edits(self, changes: Iterable[Edit]) -> Files:
        return edits.edited(self.last, changes, self.namespace)

    def diff(self, changes: Iterable[Edit]) -> str:
        return edits.as_diff(self.last, self.with_edits(changes))

    @property
    def arguments(self) -> list[str]:
        """What `warden investigate` is told, apart from how to read the cluster."""
        application = self.case.application
        subject = str(self.alert_file) if self.case.page else f"{self.namespace}/{self.case.alert}"
        words = [subject, "--repo", str(self.folder)]
        if isinstance(application, Stack):
            words += [word for namespace in self.namespaces for word in ("--namespace", namespace)]
        if self.case.operator is None:
            words += ["--path", application.path]
            words += [word for values in application.values for word in ("--values", values)]
        return words


def write_history(
    case: Case, namespace: str, start: datetime, folder: Path, commit_times: Sequence[datetime] = ()
) -> History:
    """`commit_times` has one for each revision of the story. Without them, all come before `start`."""
    chores = [harmless(chore) for chore in _shuffled(case.application.chores, case.name)]
    early, story = chores[:_EARLY_CHORES], _with_noise(case.story, chores[_EARLY_CHORES:])
    commits = [step for step in (*early, *story) if isinstance(step, Commit)]
    count = 1 + sum(3 if commit.merged else 1 for commit in commits)
    writer = _Writer(case, namespace, folder, start - (count + 1) * _BETWEEN_COMMITS)
    first = writer.files
    for chore in early:
        writer.add(chore)
    deployed = writer.files
    times = iter(commit_times)
    events = tuple(
        writer.add(step, next(times, None)) if isinstance(step, Commit) else step for step in story
    )
    head, culprits = writer.checkout.git("rev-parse", "HEAD"), tuple(writer.culprits)
    return History(
        case,
        namespace,
        start,
        folder,
        first,
        deployed,
        events,
        writer.files,
        head,
        culprits,
        tuple(commit_times),
    )


def _shuffled(items: Sequence[T], seed: str) -> list[T]:
    # Unlike random.shuffle, this is promised to stay the same in every Python.
    order = sorted(range(len(items)), key=lambda index: hashlib.sha256(f"{seed} {index}".encode()).digest())
    return [items[index] for index in order]


def _with_noise(story: Sequence[Step], chores: list[Commit]) -> list[Step]:
    """Chores follow the last commit, and go between commits that follow one another."""
    late, spare = chores[:_LATE_CHORES], chores[_LATE_CHORES:]
    last = max((index for index, step in enumerate(story) if isinstance(step, Commit)), default=None)
    noisy: list[Step] = []
    for index, step in enumerate(story):
        noisy.append(step)
        if index == last:
            noisy += late
        elif spare and last and index < last and all(isinstance(s, Commit) for s in story[index : index + 2]):
            noisy.append(spare.pop())
    return noisy


class _Writer:
    def __init__(self, case: Case, namespace: str, folder: Path, date: datetime) -> None:
        self._seed, self._namespace, self._date, self._count = case.name, namespace, date, 0
        unused = tuple(f"{operator}/" for operator in Operator if operator is not case.operator)
        shipped = edits.read(case.application.folder).items()
        files = {name: text.replace(NAMESPACE, namespace) for name, text in shipped}
        files = {name: text for name, text in files.items() if not name.startswith(unused)}
        self.files = edits.edited(files, case.setup, namespace)
        self.culprits: list[str] = []
        self._made_at: datetime | None = None
        folder.mkdir(parents=True)
        self.checkout = Checkout(folder)
        self.checkout.git("init", "--initial-branch=main")
        self._commit(self.files, "Import the manifests")

    def add(self, commit: Commit, made_at: datetime | None = None) -> Revision:
        before, self._made_at = self.files, made_at
        self.files = edits.edited(before, (*commit.harmless, *commit.bad), self._namespace)
        changed = {name: text for name, text in self.files.items() if text != before.get(name)}
        for name in before.keys() - self.files.keys():
            (self.checkout.path / name).unlink()
        write = self._merge if commit.merged else self._commit
        made = write(changed, commit.message)
        if commit.bad:
            self.culprits += made
        return Revision(self.files, is_culprit=bool(commit.bad))

    def _tick(self) -> datetime:
        self._count += 1
        return self._made_at or self._date + self._count * _BETWEEN_COMMITS

    def _commit(self, files: Files, message: str | None = None) -> list[str]:
        date, seed = self._tick(), f"{self._seed} {self._count}"
        author, message = _shuffled(_AUTHORS, seed)[0], message or _shuffled(_MESSAGES, seed)[0]
        return [self.checkout.commit(message, files=files, author=author, date=date)]

    def _merge(self, files: Files, message: str | None) -> list[str]:
        branch = f"change-{self._count}"
        self.checkout.git("switch", "--create", branch)
        made = self._commit(files, message)
        self.checkout.git("switch", "main")
        notes = {f"notes/{branch}.md": "Agreed at the weekly meeting.\n"}
        self.files = {**self.files, **notes}
        self._commit(notes)
        env = as_person("on-call", self._tick())
        git(self.checkout.path, "merge", "--no-ff", "--message", f"Merge branch '{branch}'", branch, env=env)
        self.checkout.git("branch", "--delete", branch)
        return [*made, self.checkout.git("rev-parse", "HEAD")]
