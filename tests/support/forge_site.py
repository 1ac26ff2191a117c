"""A repository on some forge, and the person who works on it."""

import shutil
from dataclasses import replace

from tests.support.forge_git import git, run_git
from warden.domain.pull_requests import Proposal

BRANCH = "warden/fix-web"
WEB = "apps/web.yaml"
SCRIPT = "apps/start.sh"
WINDOWS = "apps/größe 設定/a,b#1.yaml"
FIXED = b"url: http://cart\n"


def seed_repository(tmp_path_factory):
    """Made once for each run, and only ever copied."""
    folder = tmp_path_factory.getbasetemp() / "forge-seed"
    if folder.exists():
        return folder
    files = {
        ".gitattributes": b"",
        "README.md": b"A shop.\n",
        WEB: b"url: http://carts\n",
        SCRIPT: b"#!/bin/sh\n",
        WINDOWS: b"\xef\xbb\xbfsize: 1\r\n",
    }
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    (folder / SCRIPT).chmod(0o755)
    (folder / "link.yaml").symlink_to(WEB)
    git(folder, "init", "--template=", "--initial-branch=main")
    git(folder, "add", ".")
    # Set afterwards, so that a forge which applied it to new content would lose the CRLFs.
    (folder / ".gitattributes").write_text("* text=auto\n")
    git(folder, "add", ".gitattributes")
    git(folder, "commit", "-m", "Open the shop")
    return folder


class Site:
    """A subclass supplies `new_forge`, the `bot`'s login, `post_status` as CI, and a person's actions."""

    def __init__(self, seed, folder, remote, authorization=None):
        self.checkout = shutil.copytree(seed, folder / "checkout", symlinks=True)
        self.remote = remote
        self._authorization = authorization
        self.base_commit = self.git("rev-parse", "HEAD")

    def proposal(self, **changes):
        proposal = Proposal(
            branch=BRANCH,
            base_branch="main",
            base_commit=self.base_commit,
            title="Point web at cart",
            body="The log says: `no such host` ✗",
            commit_message="Point web at cart\n\nThe Service is named cart.",
            files={WEB: FIXED},
        )
        return replace(proposal, **changes)

    def git(self, *arguments):
        return git(self.checkout, *arguments, authorization=self._authorization)

    def branches(self):
        lines = self.git("ls-remote", "--heads", self.remote).splitlines()
        return {name.removeprefix("refs/heads/"): sha for sha, name in map(str.split, lines)}

    def fetch(self, branch):
        self.git("fetch", self.remote, branch)
        return self.git("rev-parse", "FETCH_HEAD")

    def content(self, commit, path):
        return run_git(self.checkout, "cat-file", "blob", f"{commit}:{path}").stdout

    def push(self, branch, files):
        """Commit on top of the checkout, and push that to the branch."""
        for path, content in files.items():
            (self.checkout / path).parent.mkdir(parents=True, exist_ok=True)
            (self.checkout / path).write_bytes(content)
        self.git("add", *files)
        self.git("commit", "--allow-empty", "-m", "Change by hand")
        self.git("push", self.remote, f"HEAD:refs/heads/{branch}")
        return self.git("rev-parse", "HEAD")

    def long_file(self, **lines):
        """Settings that are far enough apart for git to merge edits to any two."""
        values = dict.fromkeys("abc", "old") | lines
        return "".join(
            f"{name}:\n  image: app\n  value: {value}\n" for name, value in values.items()
        ).encode()

    def has_seen(self, number, head):
        return self.new_forge().pull_request(number).head == head

    def delete_branch(self, branch):
        self.git("push", self.remote, f":refs/heads/{branch}")
