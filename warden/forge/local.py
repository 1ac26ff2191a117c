"""A bare git repository as a forge, for trying Warden where there is no server.

A pull request is a branch, with a record beside it (`local_records.py`). A person merges with git itself, and
nothing announces that, so the state is worked out from the history each time it is read.
"""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from warden.domain.errors import BadInput, ForgeError, MissingProgram
from warden.domain.pull_requests import REHEARSAL_CHECK, Proposal, PullRequest
from warden.forge.checks import check_commit
from warden.forge.local_records import Record, Records
from warden.forge.proposing import Commit, Conflict, ProposingForge, Unanswered
from warden.forge.statuses import Status
from warden.forge.trees import Entry

_IDENTITY = {
    "GIT_AUTHOR_NAME": "Warden",
    "GIT_AUTHOR_EMAIL": "warden@localhost",
    "GIT_COMMITTER_NAME": "Warden",
    "GIT_COMMITTER_EMAIL": "warden@localhost",
}


class LocalForge(ProposingForge):
    kind = "local"

    def __init__(self, *, repository: Path) -> None:
        self._git_dir = repository.resolve()
        super().__init__(str(self._git_dir))
        self._records = Records(self._git_dir / "warden")
        with self._call_lock.held():
            bare = self._run("rev-parse", "--is-bare-repository").stdout.strip() == b"true"
        if not bare:
            raise BadInput(
                f"{repository} is not a bare git repository, and Warden never writes to a working copy: "
                "make one with `git clone --bare`"
            )

    def git_authorization(self) -> None:
        return None

    def record_check(
        self, commit: str, state: str, description: str, *, url: str | None = None, by: str = "ci"
    ) -> None:
        """Report a rehearsal, as CI would with a commit status. This is no part of the Forge protocol."""
        check_commit("rehearsed commit", commit)
        self._records.add_status(
            commit, context=REHEARSAL_CHECK, state=state, description=description, url=url, creator=by
        )

    @property
    def _bot(self) -> str:
        return _IDENTITY["GIT_AUTHOR_NAME"]

    def _head(self, branch: str) -> str | None:
        # The pattern also matches the branches below this name.
        name = f"refs/heads/{branch}"
        listed = self._git("for-each-ref", "--count=1", "--format=%(refname) %(objectname)", name)
        found, _, sha = listed.partition(" ")
        return sha if found == name else None

    def _commit(self, sha: str) -> Commit | None:
        line = self._git("log", "--ignore-missing", "--no-walk", "--no-show-signature", "--format=%T %P", sha)
        if not line:
            return None
        tree, *parents = line.split()
        return Commit(tree=tree, parents=tuple(parents))

    def _contains(self, tip: str, ancestor: str) -> bool:
        return not self._git("rev-list", "--max-count=1", f"{tip}..{ancestor}")

    def _tree(self, sha: str) -> Mapping[str, Entry]:
        entries = {}
        for line in self._git("ls-tree", "-z", sha).split("\0")[:-1]:
            description, _, name = line.partition("\t")
            mode, _, entry = description.split()
            entries[name] = Entry(mode=mode, sha=entry)
        return entries

    def _blob(self, sha: str) -> bytes:
        result = self._run("cat-file", "blob", sha)
        if result.returncode != 0:
            raise ForgeError(self._failure("cat-file", result.stderr))
        return result.stdout

    def _commits_of(self, pull: PullRequest) -> Mapping[str, Sequence[str]]:
        record = self._records.by_number(pull.number)
        if record is None:
            raise ForgeError(
                f"Found no pull request {pull.number} in {self._repository}: restore its records"
            )
        if pull.merge_commit == pull.head:  # a fast-forward leaves no trace of where the base branch was
            lines = self._git("rev-list", "--parents", "--max-count=1", str(pull.head))
        else:
            base = f"{pull.merge_commit}^" if pull.merge_commit else f"refs/heads/{record.base_branch}"
            lines = self._git("rev-list", "--parents", f"{base}..{pull.head}")
        return {commit: parents for commit, *parents in map(str.split, lines.splitlines())}

    def _publish(self, proposal: Proposal, base: Commit, entries: Mapping[str, Entry]) -> str:
        with tempfile.TemporaryDirectory(prefix="warden-index-") as folder:
            index = Path(folder, "index")
            self._git("read-tree", base.tree, index=index)
            for path, entry in entries.items():
                blob = self._git("hash-object", "-w", "--no-filters", "--stdin", stdin=proposal.files[path])
                self._git("update-index", "--add", "--cacheinfo", entry.mode, blob, path, index=index)
            tree = self._git("write-tree", index=index)
        message = proposal.commit_message.rstrip().encode() + b"\n"
        commit = self._git("commit-tree", "--no-gpg-sign", "-p", proposal.base_commit, tree, stdin=message)
        # The empty old value makes git refuse a branch that exists.
        created = self._run("update-ref", "--no-deref", f"refs/heads/{proposal.branch}", commit, "")
        if created.returncode != 0:
            raise Conflict(self._failure("update-ref", created.stderr))
        return commit

    def _find_pull(self, branch: str, base_branch: str) -> PullRequest | None:
        record = self._records.by_branch(branch)
        return self._pull_request(record) if record else None

    def _open(self, proposal: Proposal, head: str) -> PullRequest:
        return self._pull_request(self._records.add(proposal, head))

    def _pull(self, number: int) -> PullRequest | None:
        record = self._records.by_number(number)
        return self._pull_request(record) if record else None

    def _comment(self, number: int, text: str) -> None:
        self._records.comment(number, text)

    def _own_comments(self, number: int) -> list[str]:
        return self._records.comments(number)

    def _close(self, number: int) -> None:
        self._records.change(number, is_closed=True)

    def _request_review(self, number: int, reviewer: str) -> None:
        self._records.change(number, reviewer=reviewer)

    def _was_requested(self, number: int, reviewer: str) -> bool:
        record = self._records.by_number(number)
        return record is not None and record.reviewer == reviewer

    def _statuses(self, commit: str) -> list[Status]:
        return self._records.statuses(commit)

    def _pull_request(self, record: Record) -> PullRequest:
        # Read the branch first: one that is merged and deleted in between must not look closed.
        tip = self._head(record.branch)
        head, merge = record.head, record.merge_commit
        if not merge and not record.is_closed:
            head = tip or head
            merge = self._merge_commit(head, record.base_branch)
            if not merge and head != record.head:  # it may have been pushed to after its merge
                merge = self._merge_commit(record.head, record.base_branch)
                head = record.head if merge else head
            # Kept, because git prunes a squashed branch's commits once it is deleted.
            if merge or head != record.head:
                self._records.change(record.number, head=head, merge_commit=merge)
        merged_by = None
        if merge and merge != head:  # a fast-forward leaves no trace of who made it
            merged_by = self._git(
                "log", "--ignore-missing", "--no-walk", "--no-show-signature", "--format=%cn", merge
            )
        is_open = tip is not None and not record.is_closed
        return PullRequest(
            number=record.number,
            url=self._records.page(record.number).as_uri(),
            branch=record.branch,
            state="merged" if merge else ("open" if is_open else "closed"),
            merged_by=merged_by or None,
            merge_commit=merge,
            head=head,
            draft=bool(record.is_draft) and not merge,
        )

    def _merge_commit(self, head: str, base_branch: str) -> str | None:
        """The first commit of the base branch's own line that contains the head, or all that it changed."""
        tip = self._head(base_branch)
        # Git prunes the head of a branch that was deleted unmerged.
        if tip is None or self._commit(head) is None:
            return None
        if not self._contains(tip, head):
            return self._copy_of(head, tip)
        since = f"{head}..{tip}"
        descendants = set(self._git("rev-list", "--ancestry-path", since).split())
        for line in self._git("rev-list", "--first-parent", "--parents", "--reverse", since).splitlines():
            commit, *parents = line.split()
            if commit in descendants:
                return head if parents[0] == head else commit
        return head

    def _copy_of(self, head: str, tip: str) -> str | None:
        """A squash or a rebase: the first commit to which merging the head would add nothing."""
        changed = self._run("diff", "--name-only", "--no-renames", "-z", f"{tip}...{head}").stdout
        paths = [f":(literal){os.fsdecode(path)}" for path in changed.split(b"\0")[:-1]]
        if not paths:
            return None
        listed = self._git(
            "rev-list", "--first-parent", "--reverse", "--format=%H %T", f"{head}..{tip}", "--", *paths
        )
        for line in listed.splitlines()[1::2]:  # each follows a header line
            commit, tree = line.split()
            merged = self._run("merge-tree", "--write-tree", commit, head)
            if merged.returncode == 0 and merged.stdout.strip() == tree.encode():
                return commit
        return None

    def _git(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> str:
        result = self._run(*arguments, stdin=stdin, index=index)
        if result.returncode != 0:
            raise ForgeError(self._failure(arguments[0], result.stderr))
        return result.stdout.decode(errors="surrogateescape").removesuffix("\n")

    def _run(
        self, *arguments: str, stdin: bytes = b"", index: Path | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        # Inherited GIT_* variables could point git at another repository's index or objects.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= _IDENTITY
        if index:
            environment["GIT_INDEX_FILE"] = str(index)
        try:
            return subprocess.run(
                ["git", f"--git-dir={self._git_dir}", "-c", f"core.hooksPath={os.devnull}", *arguments],
                input=stdin,
                capture_output=True,
                env=environment,
                timeout=self._call_lock.timeout(),
                check=False,
            )
        except FileNotFoundError:
            raise MissingProgram("git is not on the PATH: install it") from None
        except subprocess.TimeoutExpired:
            raise Unanswered(self._failure(arguments[0], b"timed out")) from None

    def _failure(self, command: str, stderr: bytes) -> str:
        reason = " ".join(stderr.decode(errors="replace").split())[:300]
        return f"git {command} failed in {self._git_dir} ({reason}): check that it is intact and writable"
