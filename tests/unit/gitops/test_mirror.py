"""What an interrupted fetch leaves in Warden's mirror. Evidence: live git."""

import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from tests.support.forge_git import git
from tests.support.recorded_shop import broken_shop
from warden.domain.errors import RepositoryError
from warden.gitops.git.repository import Repository
from warden.redaction import Redactor


class Mirrored:
    def __init__(self, folder):
        self.shop = broken_shop(folder)
        self.mirrors = self.shop.repo / "home"  # inside a checkout, which git mustn't take for the mirror
        (self.shop.repo / ".gitignore").write_text("home\n")
        self.head()
        (self.folder,) = (each for each in self.mirrors.iterdir() if each.is_dir())
        self.shop.commit("Add a note", {"note": "A note.\n"})
        self.newest = git(self.shop.repo, "rev-parse", "HEAD")

    def head(self):
        """As a new process would."""
        url = f"file://{self.shop.repo}"
        return Repository(url, branch="main", mirrors=self.mirrors, redactor=Redactor()).head()


@pytest.fixture
def mirror(tmp_path):
    return Mirrored(tmp_path)


def test_a_fetch_that_was_killed_with_its_locks_held_is_recovered_from(mirror):
    (hook := mirror.folder / "hooks/reference-transaction").parent.mkdir(exist_ok=True)
    hook.write_text('#!/bin/sh\nrm "$0"\nkill -KILL $PPID\n')
    hook.chmod(0o755)
    (ref,) = (mirror.folder / "refs/fetched").iterdir()
    with pytest.raises(subprocess.CalledProcessError, match="SIGKILL"):
        command = ["git", "fetch", mirror.shop.repo, f"+main:refs/fetched/{ref.name}"]
        subprocess.run(command, cwd=mirror.folder, check=True, capture_output=True, timeout=60)
    assert ref.with_suffix(".lock").exists()

    assert mirror.head() == mirror.newest


def half_made(folder):
    shutil.rmtree(folder / "objects")
    (folder / "config.lock").touch()


def locked_before_its_head(folder):
    (folder / "HEAD").rename(folder / "HEAD.lock")


def emptied(pattern):
    def empty(folder):
        for file in folder.glob(pattern):
            file.unlink()
            file.touch()

    return empty


@pytest.mark.parametrize(
    "damage", [half_made, locked_before_its_head, *map(emptied, ("HEAD", "refs/fetched/*", "objects/??/*"))]
)
def test_a_mirror_that_was_left_in_pieces_is_made_again(mirror, damage):
    damage(mirror.folder)

    assert mirror.head() == mirror.newest
    assert (
        git(mirror.folder, "fsck", "--no-dangling")
        == git(mirror.shop.repo, "for-each-ref", "refs/fetched")
        == ""
    )


def test_a_remote_that_is_down_costs_the_mirror_nothing(mirror):
    objects = sorted(mirror.folder.glob("objects/??/*"))
    shutil.rmtree(mirror.shop.repo / ".git")

    with pytest.raises(RepositoryError, match="Check its address and access"):
        mirror.head()

    assert sorted(mirror.folder.glob("objects/??/*")) == objects != []


def test_only_a_pack_that_nothing_writes_any_more_is_dropped(mirror):
    abandoned, growing = (mirror.folder / f"objects/pack/tmp_pack_{each}" for each in "ab")
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    growing.touch()

    mirror.head()

    assert (abandoned.exists(), growing.exists()) == (False, True)


def test_a_full_disk_is_not_blamed_on_the_repository(mirror, monkeypatch):
    shutil.rmtree(mirror.shop.repo / ".git")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))

    with pytest.raises(RepositoryError, match="disk is full"):
        mirror.head()
