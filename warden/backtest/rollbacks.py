"""Finds the rollbacks in a branch's history, each with the commit that it took back.

People roll back in three ways, and each leaves its own trace. `git revert` names the commit. A rollback by
hand says so in its subject, and follows the last change to the same files. And some say nothing, but put
every file of a recent commit back exactly as it was.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from warden.gitops.git.repository import LogEntry, Repository

_NAMES_A_COMMIT = re.compile(r"(?i)\breverts? (?:commit )?([0-9a-f]{7,64})\b")
_QUOTES_A_SUBJECT = re.compile(r'(?m)^(?:\* )?Revert "(.+)"')
_SAYS_SO = re.compile(r"(?i)\b(revert(s|ed|ing)?|roll(s|ed|ing)?[ -]?back|downgrad\w+|back[ -]?out)\b")
_PULL_REQUEST = re.compile(r" \(#\d+\)$")
_NOT_DEPLOYED = re.compile(r"(^|/)\.git(hub|lab|ea)\b|\.(md|rst|adoc|png|svg)$")
_SOON = timedelta(days=7)  # an unannounced return to old content counts as a rollback only this soon
_MOST_PATHS = 200
_MOST_EARLIER = 50  # changes to one file, among which a culprit is sought


@dataclass(frozen=True)
class Rollback:
    culprit: str
    revert: str | None  # None where a commit was asked about, and nobody took it back


def rollback_of(repository: Repository, name: str) -> Rollback:
    """One commit, with the commit that later took it back, if one did."""
    tip, culprit = repository.head(), repository.commit(name)
    log = repository.entries(tip, sorted(repository.changed_paths(culprit))[:_MOST_PATHS])
    return next(
        (each for each in rollbacks_in(log, None) if each.culprit == culprit), Rollback(culprit, None)
    )


def rollbacks_in(log: Sequence[LogEntry], since: datetime | None) -> list[Rollback]:
    """Newest first, as the log is. A culprit may be older than `since`."""
    changed_by: dict[str, list[LogEntry]] = {}
    found: dict[str, Rollback] = {}
    for entry in reversed(log):
        paths = [path for path in entry.files if not _NOT_DEPLOYED.search(path)]
        earlier = {each.sha: each for path in paths for each in changed_by.get(path, [])[-_MOST_EARLIER:]}
        newest_first = sorted(earlier.values(), key=lambda each: each.position)
        culprit = next(_culprits(entry, newest_first), None)
        if culprit and (since is None or entry.time >= since):
            found.setdefault(culprit.sha, Rollback(culprit.sha, entry.sha))
        for path in paths:
            changed_by.setdefault(path, []).append(entry)
    return list(reversed(found.values()))


def _culprits(revert: LogEntry, earlier: Sequence[LogEntry]) -> Iterator[LogEntry]:
    """The commits that this one may have reverted, likeliest first, among those that changed its files."""
    # A merge's own subject says little. The pull request's title is the next line.
    title_lines = 3 if len(revert.parents) > 1 else 1
    title = "\n".join(revert.message.split("\n")[:title_lines])
    named = tuple(_NAMES_A_COMMIT.findall(revert.message))
    quoted = {_PULL_REQUEST.sub("", subject) for subject in _QUOTES_A_SUBJECT.findall(revert.message)}
    says_so = _SAYS_SO.search(title) is not None
    if named:
        yield from (each for each in earlier if any(sha.startswith(named) for sha in _shas(each)))
    if quoted:
        yield from (each for each in earlier if not quoted.isdisjoint(_titles(each)))
    for each in earlier:
        if _undoes(revert, each) and (says_so or revert.time - each.time <= _SOON):
            yield each
    if says_so:
        yield from earlier[:1]


def _shas(entry: LogEntry) -> tuple[str, ...]:
    """A revert may name a merge, or the commit that it brought in."""
    return entry.sha, *entry.parents[1:]


def _titles(entry: LogEntry) -> list[str]:
    return [_PULL_REQUEST.sub("", line) for line in entry.message.split("\n")[:3]]


def _undoes(revert: LogEntry, entry: LogEntry) -> bool:
    return all(revert.files.get(path) == (new, old) for path, (old, new) in entry.files.items())
