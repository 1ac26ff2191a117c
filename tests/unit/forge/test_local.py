import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from tests.support.forge_contract import ForgeContract
from tests.support.forge_git import PERSON, git, merge_in_bare, update_in_bare
from tests.support.forge_site import BRANCH, SCRIPT, WEB, Site, seed_repository
from warden.domain.errors import BadInput, ForgeError, MissingProgram
from warden.forge import call_lock
from warden.forge.local import LocalForge


class LocalSite(Site):
    bot = "Warden"

    def __init__(self, seed, folder):
        git(folder, "clone", "--bare", "--template=", seed, "the shop.git")
        self.clone_url = folder / "the shop.git"
        super().__init__(seed, folder, self.clone_url)

    def new_forge(self):
        return LocalForge(repository=self.remote)

    def merge(self, number):
        return merge_in_bare(self.remote, BRANCH)

    def update_branch(self, number, *, rebase):
        update_in_bare(self.remote, BRANCH, rebase=rebase)

    def close(self, number):
        self.delete_branch(BRANCH)

    def squash(self, number):
        return merge_in_bare(self.remote, BRANCH, squash=True)

    def post_status(self, *status, **more):
        self.new_forge().record_check(*status, **more)

    def post_status_as_bot(self, *status):
        self.post_status(*status, by=self.bot)

    def page(self, pull):
        return Path(url2pathname(urlsplit(pull.url).path)).read_text(encoding="utf-8")

    def reviewers(self, pull):
        return re.findall("Review requested from `(.*)`", self.page(pull))

    def texts(self, pull):
        title, _, *rest = re.split(r"\n\n+(?:---\n\n)?", self.page(pull).strip())
        return [title.removeprefix("# "), *rest]


@pytest.fixture
def site(tmp_path, tmp_path_factory):
    return LocalSite(seed_repository(tmp_path_factory), tmp_path)


class TestContract(ForgeContract):
    pass


@pytest.mark.parametrize("path", ["checkout", "checkout/.git", "missing"])
def test_only_a_bare_repository_is_accepted(site, tmp_path, path):
    with pytest.raises(BadInput, match="not a bare git repository"):
        LocalForge(repository=tmp_path / path)


def test_a_missing_git_is_named(site, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))

    with pytest.raises(MissingProgram, match="git is not on the PATH"):
        site.new_forge()


@pytest.mark.parametrize("fast_forward", [True, False])
def test_the_merge_commit_stays_the_same_as_the_base_moves_on(site, fast_forward):
    forge = site.new_forge()
    number = forge.propose(site.proposal()).number
    site.git("merge", "--ff-only" if fast_forward else "--no-ff", site.fetch(BRANCH))
    merge = site.git("rev-parse", "HEAD")
    site.push("main", {"README.md": b"Later.\n"})

    pull = forge.pull_request(number)

    assert (pull.state, pull.merge_commit, pull.merged_by is None) == ("merged", merge, fast_forward)


def test_a_rebase_of_several_commits_stays_merged_after_a_revert_and_a_prune(site):
    forge = site.new_forge()
    pull = forge.propose(site.proposal())
    site.git("checkout", "--detach", site.fetch(BRANCH))
    head = site.push(BRANCH, {SCRIPT: b"#!/bin/bash\n"})
    site.git("checkout", "main")
    site.push("main", {"README.md": b"Before the merge.\n"})
    site.git("cherry-pick", pull.head, head)
    rebased = site.git("rev-parse", "HEAD")
    site.push("main", {WEB: b"url: http://carts\n"})

    merged = forge.pull_request(pull.number)
    site.delete_branch(BRANCH)
    git(site.remote, "prune", "--expire=now")

    assert (merged.state, merged.merge_commit, merged.merged_by) == ("merged", rebased, PERSON)
    assert forge.pull_request(pull.number) == merged


def test_another_change_to_the_same_file_is_no_merge(site):
    forge = site.new_forge()
    pull = forge.propose(site.proposal())
    site.push("main", {WEB: b"url:  http://cart\n"})

    assert forge.pull_request(pull.number) == pull


def test_records_of_the_first_format_are_upgraded(site):
    pull = site.new_forge().propose(site.proposal())
    with closing(sqlite3.connect(site.remote / "warden/pulls.sqlite3")) as database:
        for column in ("is_draft", "is_closed", "reviewer", "merge_commit"):
            database.execute(f"ALTER TABLE pulls DROP COLUMN {column}")
        database.executescript("DROP TABLE statuses; PRAGMA user_version = 1")

    assert site.new_forge().pull_request(pull.number) == pull


def test_a_pull_request_stays_closed_once_git_has_pruned_its_commit(site):
    forge = site.new_forge()
    number = forge.propose(site.proposal()).number
    site.close(number)
    git(site.remote, "prune", "--expire=now")

    assert forge.pull_request(number).state == "closed"


def test_forges_that_share_a_repository_open_one_pull_request(site):
    with ThreadPoolExecutor(4) as pool:
        pulls = set(pool.map(lambda _: site.new_forge().propose(site.proposal()), range(4)))

    assert [pull.number for pull in pulls] == [1]


def test_the_only_ref_ever_written_is_the_new_branch(site, monkeypatch, tmp_path):
    git(site.remote, "config", "core.logAllRefUpdates", "always")
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "elsewhere"))
    forge = site.new_forge()

    forge.comment(forge.propose(site.proposal()).number, "Recovered")
    forge.propose(site.proposal())

    logs = site.remote / "logs"
    updates = {path: path.read_text().count("\n") for path in logs.rglob("*") if path.is_file()}
    assert updates == {logs / "refs/heads" / BRANCH: 1}


def test_records_of_a_newer_format_or_damaged_are_refused(site):
    forge = site.new_forge()
    forge.propose(site.proposal())
    records = site.remote / "warden/pulls.sqlite3"
    with closing(sqlite3.connect(records)) as database:
        database.execute("PRAGMA user_version = 99")

    with pytest.raises(ForgeError, match="upgrade Warden"):
        forge.pull_request(1)
    records.write_text("not a database, though long enough to be taken for one")
    with pytest.raises(ForgeError, match="restore it"):
        forge.pull_request(1)


def test_a_call_past_its_deadline_stops(site, monkeypatch):
    forge = site.new_forge()
    monkeypatch.setattr(call_lock, "CALL_SECONDS", 0)

    with pytest.raises(ForgeError, match="took more than 0 seconds"):
        forge.propose(site.proposal())

    assert BRANCH not in site.branches()


@pytest.mark.parametrize("rebase", [False, True])
def test_an_updated_branch_that_is_fast_forwarded_is_unchanged(site, rebase):
    pull = (forge := site.new_forge()).propose(site.proposal())
    site.push("main", {"README.md": b"Later.\n"})
    site.update_branch(1, rebase=rebase)
    git(site.remote, "branch", "--force", "main", BRANCH)

    assert forge.is_only_updated(forge.pull_request(1), pull.head)
