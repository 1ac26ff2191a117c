"""Git as a person uses it, untouched by the configuration of whoever runs the tests."""

import os
import subprocess

PERSON = "on-call"


def git_environment(who=PERSON):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": who, f"GIT_{role}_EMAIL": "git@example.test"}
    return environment


def run_git(folder, *arguments, stdin=b"", who=PERSON, authorization=None, **variables):
    header = ["-c", f"http.extraHeader=Authorization: {authorization}"] if authorization else []
    return subprocess.run(
        ["git", "-C", folder, "-c", "maintenance.auto=false", *header, *arguments],
        input=stdin,
        capture_output=True,
        env=git_environment(who) | variables,
        timeout=60,
        check=False,
    )


def git(folder, *arguments, **options):
    result = run_git(folder, *arguments, **options)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode().strip()


def resolve(folder, revision):
    return run_git(folder, "rev-parse", "--verify", "--quiet", revision).stdout.decode().strip() or None


def merge_in_bare(repository, branch, into="main", *, squash=False):
    """Merge as a person, and return the new commit. It needs git 2.38."""
    tree = git(repository, "merge-tree", "--write-tree", into, branch)
    parents = ["-p", into] if squash else ["-p", into, "-p", branch]
    commit = git(repository, "commit-tree", *parents, "-m", f"Merge {branch}", tree)
    git(repository, "update-ref", f"refs/heads/{into}", commit)
    return commit


def update_in_bare(repository, branch, base="main", *, rebase=False):
    """What "Update branch" does to a branch of one commit."""
    tree = git(repository, "merge-tree", "--write-tree", branch, base)
    parents = ["-p", base] if rebase else ["-p", branch, "-p", base]
    commit = git(repository, "commit-tree", *parents, "-m", f"Update {branch}", tree)
    git(repository, "update-ref", f"refs/heads/{branch}", commit)
