"""Runs the git commands that Warden needs: log, diff, grep and fetch.

A local repository is only ever read. A remote one is fetched into a bare mirror. History follows first
parents, since those are the states that were deployed. Every alert asks much the same questions, so answers
are cached, and a new commit only extends a cached log or grep.
"""

import hashlib
import os
import re
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from cachetools import LRUCache, cachedmethod

from warden.common.text import printable
from warden.domain.changes import Commit
from warden.domain.errors import BadInput, ForgeError, MissingProgram, RepositoryError
from warden.gitops.git.blobs import Blobs
from warden.gitops.git.mirror import Mirror
from warden.redaction import Redactor, redact_text

MAX_ENTRIES = 30_000
_LOCAL_SECONDS = 60
_FETCH_SECONDS = 300
_MAX_REGREPPED = 200
_REMOTE = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
_LOG = ("log", "--first-parent", "--no-show-signature", "--no-follow", "--encoding=UTF-8")
_LOG_FORMAT = "--format=%H%x00%P%x00%an%x00%ct%x00%s"
_RAW_CHANGE = re.compile(r":\d+ \d+ (\w+) (\w+) \w+\0([^\0]+)")
_MANIFESTS = (".yaml", ".yml", ".json")
# A git hook exports these, and they would point every command at another repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE")


@dataclass(frozen=True)
class Revision:
    commit: Commit
    parents: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class LogEntry:
    """A commit with its whole message. The message isn't redacted, so it may be searched but never shown."""

    position: int  # 0 is the newest
    sha: str
    parents: tuple[str, ...]
    time: datetime
    message: str = field(repr=False)
    files: Mapping[str, tuple[str, str]]  # each changed path, with its object ids before and after


@dataclass(frozen=True)
class _Walk:
    """How far back from a commit some paths have been followed."""

    tip: str = ""
    revisions: tuple[Revision, ...] = ()
    is_whole: bool = False


class Repository:
    def __init__(
        self,
        location: str,
        *,
        branch: str | None,
        mirrors: Path,
        redactor: Redactor,
        authorization: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.name = redact_text(location)
        self._url = location if _REMOTE.match(location) else None
        self._branch = self._given_branch = branch
        self._redactor = redactor
        self._authorization = authorization
        mirror = mirrors / hashlib.sha256(self.name.encode()).hexdigest()[:16]
        self._folder = mirror if self._url else Path(location).expanduser()
        self._mirror = Mirror(mirror, self._url, self.name, self._git) if self._url else None
        self.blobs = Blobs(self._folder, git_environment(remote=False), self.name)
        self._cache_lock = threading.Lock()
        self._walks: LRUCache[tuple[str, ...], _Walk] = LRUCache(20_000, lambda walk: len(walk.revisions) + 1)
        self._greps: LRUCache[str, tuple[str, frozenset[str]]] = LRUCache(
            100_000, lambda found: len(found[1]) + 100
        )
        self._answers: LRUCache[tuple[str, ...], str] = LRUCache(8 * 2**20, lambda answer: len(answer) + 500)
        if not self._url:
            self._check_local()

    def head(self) -> str:
        """The branch's newest commit, fetched now if the repository is remote."""
        branch = self._given_branch
        refs = [f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"] if branch else ["HEAD"]
        if self._mirror:
            refs = [self._mirror.fetch(refs[0])]
        for ref in refs:
            if found := self._git("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}", accept=(1,)):
                return found.strip()
        raise BadInput(f"{self.name} has no commit on {branch or 'HEAD'}. Check --repo and --branch.")

    def addresses(self) -> list[str]:
        """Its URL, or those of a local repository's remotes. They may hold credentials."""
        if self._url:
            return [self._url]
        return [url for url in self._ask("remote", "--verbose").split() if _REMOTE.match(url)]

    def branch(self) -> str:
        if not (branch := self.branch_if_any()):
            raise BadInput(f"{self.name} is on no branch. Name the base branch with --branch.")
        return branch

    def branch_if_any(self) -> str:
        if self._branch is None:
            if self._url:
                listing = self._git("ls-remote", "--symref", "--", self._url, "HEAD", remote=True)
            else:
                listing = self._git("symbolic-ref", "--quiet", "HEAD", accept=(1,))
            match = re.search(r"refs/heads/(\S+)", listing)
            self._branch = match[1] if match else ""
        return self._branch

    def log(self, tip: str, paths: tuple[str, ...], limit: int) -> list[Revision]:
        """The first-parent commits that touch these paths, newest first. Walks are cached and extended."""
        with self._cache_lock:
            walk = self._walks.get(paths, _Walk())
        passed = next((n for n, each in enumerate(walk.revisions, 1) if each.parents[:1] == (tip,)), 0)
        if passed:  # `tip` lies within the cached walk, so extend that one and skip its newer part
            tip, limit = walk.tip, passed + limit
        if walk.tip != tip:
            newer = self.between(walk.tip, tip, paths, limit) if self._descends(tip, walk.tip) else None
            is_joined = newer is not None and len(newer) < limit
            older = walk.revisions if is_joined else ()
            walk = _Walk(tip, (*(newer or ()), *older), is_joined and walk.is_whole)
        if (missing := limit - len(walk.revisions)) > 0 and not walk.is_whole:
            start = walk.revisions[-1].parents[:1] if walk.revisions else (tip,)
            more = self._revisions(self._git(*_log(start[0], paths, missing))) if start else []
            walk = _Walk(tip, (*walk.revisions, *more), len(more) < missing)
        if not self.is_shallow():  # a shallow clone may be deepened later, so its walk isn't cached
            with self._cache_lock, suppress(ValueError):  # too large to keep
                self._walks[paths] = walk
        return list(walk.revisions[passed:limit])

    def between(self, base: str, tip: str, paths: Sequence[str], limit: int) -> list[Revision]:
        return self._revisions(self._ask(*_log(f"{base}..{tip}", paths, limit)))

    def entries(self, tip: str, paths: Sequence[str] = ()) -> list[LogEntry]:
        """The first-parent history of these paths, or of all, newest first, with what each commit changed."""
        options = ("--raw", "-m", "-z", "--no-renames", "--no-abbrev", f"-{MAX_ENTRIES}")
        log = self._git(*_LOG, *options, "--format=%x00%x00%x00%H %ct %P%n%B", tip, "--", *_pathspecs(paths))
        entries = []
        for position, record in enumerate(re.split(r"\0{3,}", log)[1:]):
            head, _, raw = record.partition("\0")
            line, _, message = head.partition("\n")
            sha, time, *parents = line.split()
            entries.append(
                LogEntry(
                    position=position,
                    sha=sha,
                    parents=tuple(parents),
                    time=_time(time),
                    message=message,
                    files={path: (old, new) for old, new, path in _RAW_CHANGE.findall(raw)},
                )
            )
        return entries

    def commit(self, name: str) -> str:
        """The whole id of a commit that a person has named."""
        found = self._git(
            "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}", accept=(1, 128)
        )
        if not found:
            raise BadInput(f"{self.name} has no commit {printable(name)[:70]}. Check --commit.")
        return found.strip()

    def parents(self, commit: str) -> list[str]:
        return self._ask("rev-list", "--parents", "--max-count=1", commit, "--").split()[1:]

    def is_shallow(self) -> bool:
        marker = self._ask("rev-parse", "--git-path", "shallow").removesuffix("\n")
        return (self._folder / marker).exists()

    def paths(self, commit: str) -> list[str]:
        return self._ask("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]

    def changes(self, old: str, new: str, *, renames: bool = True) -> list[tuple[str | None, str | None]]:
        """Each file that differs, as (old path, new path). One is None for an added or deleted file."""
        detection = "--find-renames=40%" if renames else "--no-renames"
        fields = iter(self._ask("diff-tree", "-r", "-z", "--name-status", detection, old, new).split("\0"))
        found: list[tuple[str | None, str | None]] = []
        for status in filter(None, fields):
            path = next(fields)
            after = next(fields) if status[0] == "R" else path
            found.append((None if status == "A" else path, None if status == "D" else after))
        return found

    def changed_paths(self, commit: str) -> set[str]:
        """The paths in which a commit differs from its first parent. A root commit has none."""
        parents = self.parents(commit)
        changes = self.changes(parents[0], commit, renames=False) if parents else ()
        return {path for pair in changes for path in pair if path}

    def grep(self, commit: str, pattern: str) -> frozenset[str]:
        """The YAML and JSON files in which an extended regular expression matches."""
        with self._cache_lock:
            known, found = self._greps.get(pattern) or ("", frozenset())
        if known == commit:
            return found
        changed = self.changes(known, commit, renames=False) if known else None
        if changed is None or len(changed) > _MAX_REGREPPED:
            found, specs = frozenset(), [f"*{ending}" for ending in _MANIFESTS]
        else:
            found -= {old for old, _ in changed}
            specs = [f":(literal){new}" for _, new in changed if new and new.endswith(_MANIFESTS)]
        if specs:
            options = ("-l", "-z", "-I", "-E", "--no-color", "--no-recurse-submodules", "-e", pattern)
            rows = self._git("grep", *options, commit, "--", *specs, accept=(1,)).split("\0")
            found |= {row.partition(":")[2] for row in rows if row}
        with self._cache_lock, suppress(ValueError):  # too large to keep
            self._greps[pattern] = (commit, found)
        return found

    def _check_local(self) -> None:
        if not self._folder.is_dir():
            raise BadInput(f"{self.name} is not a folder or a git URL. Check --repo.")
        try:
            above = self._git("rev-parse", "--show-cdup").strip()
        except RepositoryError as error:
            raise BadInput(str(error)) from error
        if above:
            raise BadInput(f"{self.name} is inside a repository. Give its top as --repo, the rest as --path.")

    def _descends(self, tip: str, base: str) -> bool:
        """True if following first parents from `tip` reaches `base`. After a force push it may not."""
        if not base:
            return False
        rows = self._git("rev-list", "--first-parent", "--parents", f"{base}..{tip}", accept=(128,))
        return rows.rstrip().rpartition("\n")[2].split()[1:2] == [base]

    def _revisions(self, log: str) -> list[Revision]:
        found = []
        for row in log.split("\n")[:-1]:
            sha, parents, author, time, subject = row.split("\0", 4)
            commit = Commit(
                sha=sha, author=self._clean(author), time=_time(time), subject=self._clean(subject)
            )
            found.append(Revision(commit, tuple(parents.split())))
        return found

    def _clean(self, text: str) -> str:
        return self._redactor.text(printable(text))[:200]

    @cachedmethod(lambda self: self._answers, lock=lambda self: self._cache_lock)
    def _ask(self, *args: str) -> str:
        """Runs a git command whose answer never changes, and caches it."""
        return self._git(*args)

    def _git(self, *args: str, accept: Sequence[int] = (), remote: bool = False) -> str:
        environment = git_environment(remote=remote)
        if self._url:  # or git would take a half-made mirror for a folder of some repository above it
            environment["GIT_CEILING_DIRECTORIES"] = str(self._folder.resolve().parent)
        header, lack = None, ""
        try:
            header = self._authorization() if remote else None
        except (BadInput, ForgeError) as error:  # the repository may be public, or git may have a credential
            lack = f" The forge's credential wasn't used: {error}"
        if header:
            # In the environment, where the process list doesn't show it.
            index = int(environment.get("GIT_CONFIG_COUNT", 0))
            environment |= {
                "GIT_CONFIG_COUNT": str(index + 1),
                f"GIT_CONFIG_KEY_{index}": "http.extraHeader",
                f"GIT_CONFIG_VALUE_{index}": f"Authorization: {header}",
            }
        seconds = _FETCH_SECONDS if remote else _LOCAL_SECONDS
        folder = self._folder if self._folder.is_dir() else None
        too_slow = f"git {args[0]} took over {seconds} s on {self.name}. Check it."
        done = run_git(args, environment, seconds, too_slow, cwd=folder)
        if done.returncode and done.returncode not in accept:
            cause = redact_text(done.stderr.decode(errors="replace").strip().partition("\n")[0])
            remedy = "--branch" if "couldn't find remote ref" in cause else "its address and access"
            raise RepositoryError(f"Can't read {self.name}: {cause.rstrip('.')}. Check {remedy}.{lack}")
        return done.stdout.decode(errors="surrogateescape")


def run_git(
    args: Sequence[str], environment: Mapping[str, str], seconds: int, too_slow: str, cwd: Path | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Leaves the exit status to the caller. `too_slow` is the error's text if the deadline passes."""
    try:
        return subprocess.run(
            ["git", *args],
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
        )
    except FileNotFoundError as error:
        raise MissingProgram("git is not on PATH. Install it.") from error
    except subprocess.TimeoutExpired:
        raise RepositoryError(too_slow) from None


def _time(seconds: str) -> datetime:
    return datetime.fromtimestamp(min(int(seconds or 0), 2**37), UTC)


def _log(revisions: str, paths: Sequence[str], limit: int) -> tuple[str, ...]:
    return (*_LOG, _LOG_FORMAT, f"-{limit}", revisions, "--", *_pathspecs(paths))


def _pathspecs(paths: Sequence[str]) -> list[str]:
    return [f":(literal){path}" if path else "." for path in paths]


def git_environment(*, remote: bool) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if name not in _INHERITED and not name.endswith("_PATHSPECS")
    }
    # With optional locks, `status` would rewrite a checkout's index.
    kept |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    # With no protocol allowed, a partial clone can't fetch, so a read never waits on the network.
    return kept if remote else kept | {"GIT_ALLOW_PROTOCOL": "none"}
