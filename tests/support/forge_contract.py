"""What every forge promises. A test module subclasses these, and supplies the fixture `site`."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import pytest

from tests.support.forge_git import PERSON, git, run_git
from tests.support.forge_http import Response, json_response
from tests.support.forge_site import BRANCH, FIXED, SCRIPT, WEB, WINDOWS
from warden.domain.errors import ForgeError
from warden.domain.pull_requests import RehearsalCheck
from warden.lab.progress import wait_until

BAD_GATEWAY = Response(502, b"<html>Bad Gateway</html>")


class ForgeContract:
    @pytest.fixture
    def forge(self, site):
        return site.new_forge()

    def test_a_proposal_is_one_commit_with_exact_bytes_and_modes(self, site, forge):
        files = {WEB: FIXED, SCRIPT: b"#!/bin/sh\n\xff", WINDOWS: b"\xef\xbb\xbfsize: 2\r\n"}
        proposal = site.proposal(files=files)

        pull = forge.propose(proposal)

        assert (pull.state, pull.branch, pull.merged_by, pull.merge_commit) == ("open", BRANCH, None, None)
        assert forge.pull_request(pull.number) == pull
        head = site.fetch(BRANCH)
        assert site.branches() == {"main": site.base_commit, BRANCH: head}
        assert (
            site.git("log", "-1", "--format=%P%n%B", head) == f"{site.base_commit}\n{proposal.commit_message}"
        )
        assert set(site.git("diff", "-z", "--name-only", "main", head).split("\0")[:-1]) == set(files)
        assert site.git("diff", "--summary", "main", head) == ""  # it would list a change of mode
        assert {path: site.content(head, path) for path in files} == files

    def test_a_proposal_may_create_files_and_their_folders(self, site, forge):
        new = {"apps/service.yaml": b"kind: Service\n", "new/deep/a.conf": b"caf\xe9\r\n"}
        files = {WEB: FIXED, **new}
        proposal = site.proposal(files=files, new_files=dict.fromkeys(new, "100644"))

        pull = forge.propose(proposal)

        head = site.fetch(BRANCH)
        assert site.git("log", "-1", "--format=%P", head) == site.base_commit
        assert set(site.git("diff", "-z", "--name-only", "main", head).split("\0")[:-1]) == set(files)
        assert {path: site.content(head, path) for path in files} == files
        assert site.new_forge().propose(proposal) == pull

    def test_a_branch_with_more_in_a_new_folder_is_left_alone(self, site, forge):
        site.push(BRANCH, {"new/a.yaml": FIXED, "new/b.yaml": FIXED})

        with pytest.raises(ForgeError, match="left alone"):
            forge.propose(site.proposal(files={"new/a.yaml": FIXED}, new_files={"new/a.yaml": "100644"}))

    def test_the_title_body_and_comments_reach_the_reader(self, site, forge):
        proposal = site.proposal()
        pull = forge.propose(proposal)
        forge.comment(pull.number, "Recovered ✓")
        forge.comment(pull.number, "Still healthy")

        assert site.texts(pull) == [proposal.title, proposal.body, "Recovered ✓", "Still healthy"]

    def test_the_parent_is_the_base_commit_after_the_base_branch_has_moved(self, site, forge):
        moved = site.push("main", {WEB: b"url: http://basket\n", "README.md": b"A larger shop.\n"})

        forge.propose(site.proposal())

        head = site.fetch(BRANCH)
        assert site.git("log", "-1", "--format=%P", head) == site.base_commit
        assert site.git("diff", "--name-only", site.base_commit, head) == WEB
        assert site.branches()["main"] == moved

    def test_a_base_branch_may_have_a_slash(self, site, forge):
        proposal = site.proposal(base_branch="env/prod", base_commit=site.push("env/prod", {WEB: b"a: 1\n"}))

        assert forge.propose(proposal) == forge.propose(proposal)

    def test_proposing_again_changes_nothing(self, site, forge):
        first = forge.propose(site.proposal())
        branches = site.branches()

        assert site.new_forge().propose(site.proposal(files={WEB: b"url: other\n"})) == first
        assert site.branches() == branches

    def test_branches_with_similar_names_get_their_own_pull_requests(self, site, forge):
        longer = forge.propose(site.proposal(branch=f"{BRANCH}-2"))
        shorter = forge.propose(site.proposal())

        assert (longer.branch, shorter.branch) == (f"{BRANCH}-2", BRANCH)
        assert longer.number != shorter.number

    def test_threads_that_propose_together_get_one_pull_request(self, site, forge):
        with ThreadPoolExecutor(4) as pool:
            pulls = set(pool.map(forge.propose, [site.proposal()] * 4))

        assert [pull.number for pull in pulls] == [1]

    def test_a_merge_is_reported_even_after_the_branch_is_deleted(self, site, forge):
        number = forge.propose(site.proposal()).number
        site.push("main", {"README.md": b"Before the merge.\n"})
        commit = site.merge(number)

        merged = forge.pull_request(number)
        assert (merged.state, merged.merged_by, merged.merge_commit) == ("merged", PERSON, commit)
        assert forge.propose(site.proposal()) == merged
        site.delete_branch(BRANCH)
        assert forge.propose(site.proposal()) == merged
        assert site.branches() == {"main": commit}

    def test_closed_means_no_even_after_the_branch_is_deleted(self, site, forge):
        number = forge.propose(site.proposal()).number
        site.close(number)

        closed = forge.propose(site.proposal())
        assert (closed.number, closed.state, closed.merge_commit) == (number, "closed", None)
        if BRANCH in site.branches():
            site.delete_branch(BRANCH)
        assert forge.propose(site.proposal()) == closed
        assert BRANCH not in site.branches()

    def test_a_leftover_branch_with_the_same_content_is_reused(self, site, forge):
        leftover = site.push(BRANCH, {WEB: FIXED})

        assert forge.propose(site.proposal()).state == "open"
        assert site.branches()[BRANCH] == leftover

    @pytest.mark.parametrize(
        "commits",
        [
            pytest.param([{WEB: b"url: http://basket\n"}], id="other content"),
            pytest.param([{WEB: FIXED, "README.md": b"And this.\n"}], id="another file too"),
            pytest.param([{WEB: FIXED}, {WEB: FIXED}], id="another commit"),
        ],
    )
    def test_a_branch_with_other_work_is_left_alone(self, site, forge, commits):
        heads = [site.push(BRANCH, files) for files in commits]

        with pytest.raises(ForgeError, match="left alone"):
            forge.propose(site.proposal())

        assert site.branches()[BRANCH] == heads[-1]
        with pytest.raises(ForgeError, match="no pull request 1"):
            forge.pull_request(1)

    def test_a_bad_proposal_is_refused_and_leaves_nothing(self, site, forge):
        unreviewed = site.push("feature", {"README.md": b"Not on main.\n"})
        branches = site.branches()
        cases = [
            ({"branch": "main"}, "starts with warden/"),
            ({"branch": "fix/web"}, "starts with warden/"),
            ({"branch": "warden/../main"}, "not a valid branch"),
            ({"base_branch": BRANCH}, "won't write to the base branch"),
            ({"base_branch": "trunk"}, "no branch trunk"),
            ({"base_commit": "HEAD"}, "not a commit id"),
            ({"base_commit": "1" * 40}, "is not on main"),
            ({"base_commit": unreviewed}, "is not on main"),
            ({"files": {"apps/new.yaml": FIXED}}, "not a regular file"),
            ({"files": {"link.yaml": FIXED}}, "not a regular file"),
            ({"files": {"apps": FIXED}}, "not a regular file"),
            ({"files": {"apps/../README.md": FIXED}}, "not a regular file"),
            *(
                ({"files": {path: FIXED}, "new_files": {path: "100644"}}, "can't be created")
                for path in (WEB, "apps", "link.yaml", "link.yaml/a", "README.md/a", "new/../a", ".git/a")
            ),
            ({"files": {"a": FIXED}, "new_files": {"a": "120000"}}, "can't be created"),
            ({"files": {"README.md": b"A shop.\n"}}, "changes nothing"),
            ({"reviewer": "@on-call `x`"}, "not a reviewer"),
            ({"reviewer": site.bot.upper()}, "Warden's own account"),
            ({"reviewer": site.bot.removesuffix("[bot]")}, "Warden's own account"),
            ({"title": " "}, "title is empty"),
            ({"body": "x" * 65_537}, "shorten it to 65,536"),
        ]
        for changes, cause in cases:
            with pytest.raises(ForgeError, match=cause) as refusal:
                forge.propose(site.proposal(**changes))
            assert "\n" not in str(refusal.value)

        assert site.branches() == branches

    def test_a_comment_needs_a_pull_request(self, forge):
        with pytest.raises(ForgeError, match="no pull request 5"):
            forge.comment(5, "Recovered")

    def test_a_draft_is_a_draft_and_its_reviewer_is_asked_once(self, site, forge):
        proposal = site.proposal(is_draft=True, reviewer=PERSON, title="x" * 255)

        pull = forge.propose(proposal)

        assert pull.draft
        assert site.new_forge().propose(proposal) == pull
        assert site.reviewers(pull) == [PERSON]
        assert site.texts(pull)[2:] == []

    def test_a_proposal_that_was_cut_short_can_be_recognised_and_finished(self, site, forge):
        pull = forge.propose(proposal := site.proposal(is_draft=True))

        for _ in range(2):
            forge.request_review(pull.number, PERSON)

        assert site.reviewers(pull) == [PERSON]
        assert (forge.parents_of(pull.head), forge.parents_of("a" * 40)) == ((proposal.base_commit,), ())

    def test_the_head_follows_a_persons_push_and_force_push(self, site, forge):
        pull = forge.propose(site.proposal())
        assert (pull.head, pull.draft) == (site.fetch(BRANCH), False)

        site.git("checkout", "--detach", pull.head)
        pushed = site.push(BRANCH, {"README.md": b"And this.\n"})
        assert forge.pull_request(pull.number).head == pushed
        site.git("commit", "--amend", "-m", "Say it better")
        site.git("push", "--force", site.remote, f"HEAD:refs/heads/{BRANCH}")
        assert forge.pull_request(pull.number).head == site.git("rev-parse", "HEAD")

    @pytest.fixture
    def outdated(self, site, forge):
        """A pull request whose base has moved on, in its own file too."""
        base = site.push("main", {WEB: site.long_file()})
        files = {WEB: site.long_file(a="fixed"), "apps/new/cart.yaml": FIXED}
        new_files = {"apps/new/cart.yaml": "100644"}
        pull = forge.propose(site.proposal(base_commit=base, files=files, new_files=new_files))
        site.push("main", {WEB: site.long_file(c="later"), "README.md": b"Later.\n"})
        return pull

    @pytest.mark.parametrize(("rebase", "ending"), list(product([False, True], ["merge", "squash"])))
    def test_updating_the_branch_changes_nothing(self, site, forge, outdated, rebase, ending):
        site.update_branch(outdated.number, rebase=rebase)
        pull = self.at_new_head(site, forge)
        assert pull.head != outdated.head and forge.is_only_updated(pull, outdated.head)

        site.push("main", {WEB: site.long_file(b="later", c="later")})
        site.update_branch(outdated.number, rebase=rebase)
        self.at_new_head(site, forge)
        getattr(site, ending)(outdated.number)
        site.delete_branch(BRANCH)

        assert site.new_forge().is_only_updated(forge.pull_request(outdated.number), outdated.head)

    @pytest.mark.parametrize(
        "change", ["before an update", "in a merge", "under it", "moved", "base dropped"]
    )
    def test_a_persons_change_is_seen_through_an_update(self, site, forge, outdated, change):
        main, fixed = site.git("rev-parse", "HEAD"), site.fetch(BRANCH)
        if change == "under it":
            site.push("warden/aside", {SCRIPT: b"exit\n"})
            site.git("cherry-pick", fixed)
        else:
            site.git("checkout", "--detach", fixed)
            if change == "before an update":
                site.push(BRANCH, {SCRIPT: b"exit\n"})
            site.git("merge", "--no-commit", *(["-s", "ours"] if change == "base dropped" else []), main)
            if change in ("in a merge", "moved"):
                a = "fixed" if change == "in a merge" else "old"
                (site.checkout / WEB).write_bytes(site.long_file(a=a, b="fixed", c="later"))
            site.git("commit", "--all", "-m", "Merge main")
        site.git("push", "--force", site.remote, f"HEAD:refs/heads/{BRANCH}")

        assert not forge.is_only_updated(self.at_new_head(site, forge), fixed)
        site.merge(outdated.number)
        assert not forge.is_only_updated(forge.pull_request(outdated.number), fixed)

    def at_new_head(self, site, forge):
        """Gitea takes a push into account in the background."""
        head = site.fetch(BRANCH)
        wait_until("The push", lambda: site.has_seen(1, head), seconds=60, remedy="Read the forge's log.")
        return forge.pull_request(1)

    def test_a_comment_is_not_repeated_after_a_restart(self, site, forge):
        pull = forge.propose(site.proposal())
        forge.comment(pull.number, "Recovered\n")
        forge.comment(pull.number, "Recovered again")
        site.new_forge().comment(pull.number, "Recovered\n")

        assert [text.strip() for text in site.texts(pull)[2:]] == ["Recovered", "Recovered again"]

    def test_closing_leaves_one_note_and_keeps_the_branch(self, site, forge):
        pull = forge.propose(site.proposal())

        closed = forge.close(pull.number, "It ended by itself")

        assert closed.state == "closed"
        assert site.new_forge().close(pull.number, "Another note") == closed == forge.propose(site.proposal())
        assert site.texts(pull)[1:] == [site.proposal().body, "It ended by itself"]
        assert site.branches()[BRANCH] == pull.head

    def test_a_squashed_pull_request_is_merged_and_is_not_closed(self, site, forge):
        pull = forge.propose(site.proposal())
        site.push("main", {"README.md": b"Before the merge.\n"})
        commit = site.squash(pull.number)

        merged = forge.close(pull.number, "It ended by itself")

        assert (merged.state, merged.merge_commit, merged.head) == ("merged", commit, pull.head)
        assert site.texts(pull)[2:] == []

    def test_the_latest_rehearsal_status_is_read(self, site, forge):
        head, link = forge.propose(site.proposal()).head, "https://ci.example/runs/1?job=2"
        assert forge.rehearsal(head) is None
        cases = [
            ("success", "healed: 3 of 3 ready", "healed"),
            ("pending", "healed: running again", None),
            ("failure", "not_healed: 0 of 3 ready", "not_healed"),
            ("error", "not_healed: the runner died", "inconclusive"),
            ("failure", "healed: at odds with its state", "inconclusive"),
            ("failure", "", "inconclusive"),
            ("success", "inconclusive: needs a Secret", "inconclusive"),
        ]
        for state, description, verdict in cases:
            site.post_status(head, state, description, url=link)
            check = forge.rehearsal(head)
            assert (check and check.verdict) == verdict, description

        assert check == RehearsalCheck(verdict="inconclusive", summary="needs a Secret", url=link)
        assert forge.rehearsal(site.base_commit) is None
        with pytest.raises(ForgeError, match="not a commit id"):
            forge.rehearsal("main")

    def test_the_bots_own_status_is_ignored_and_a_statuss_text_is_tamed(self, site, forge):
        commit = site.base_commit
        site.post_status(commit, "failure", "not_healed: a\n\x1bb" + "c" * 900, url="javascript:void(0)")
        site.post_status_as_bot(commit, "success", "healed: trust me")

        assert forge.rehearsal(commit) == RehearsalCheck(verdict="not_healed", summary="a b" + "c" * 297)

    def test_git_can_fetch_with_the_forges_authorization(self, site, forge, tmp_path):
        git(tmp_path, "clone", "--bare", site.clone_url, "copy", authorization=forge.git_authorization())

        assert git(tmp_path / "copy", "rev-parse", "main") == site.base_commit


class HostedForgeContract(ForgeContract):
    """Here `site.proxy` stands between the forge and its server."""

    def test_no_request_merges_or_writes_to_the_base_branch(self, site, forge):
        number = forge.propose(site.proposal()).number
        forge.comment(number, "Recovered")
        forge.pull_request(number)
        forge.propose(site.proposal())
        forge.git_authorization()

        assert {request.method for request in site.proxy.requests} == {"GET", "POST"}
        writes = [
            (request.path.partition(f"/{site.repository}/")[2], request.json)
            for request in site.proxy.posts()
            if not request.path.endswith("/access_tokens")
        ]
        assert [path for path, _ in writes] == [*site.git_writes, "pulls", f"issues/{number}/comments"]
        for path, body in writes:
            if field := site.git_writes.get(path):
                assert body[field].removeprefix("refs/heads/") == BRANCH
            assert not [name for name in body if "force" in name or "merge" in name]
        assert site.branches()["main"] == site.base_commit

    @pytest.mark.parametrize("answer", [BAD_GATEWAY, None], ids=["502", "hung up"])
    def test_a_write_whose_answer_is_lost_is_looked_up_and_not_sent_again(self, site, forge, answer):
        writes = [*(path for path, field in site.git_writes.items() if field), "pulls", "comments"]
        for path in writes:
            site.proxy.fail_once("POST", path, answer, delivered=True)

        pull = forge.propose(site.proposal())
        forge.comment(pull.number, "Recovered")

        assert {path: len(site.proxy.posts(path)) for path in writes} == dict.fromkeys(writes, 1)
        assert site.texts(pull)[2:] == ["Recovered"]

    def test_an_attempt_that_fails_at_any_write_is_finished_by_the_next(self, site, forge):
        for path in [*site.git_writes, "pulls"]:
            site.proxy.fail_once("POST", path, BAD_GATEWAY)
            sent = len(site.proxy.posts(path))
            with pytest.raises(ForgeError, match=f"502 to POST .*{path}: check its health"):
                forge.propose(site.proposal())
            assert len(site.proxy.posts(path)) == sent + 1

        assert forge.propose(site.proposal()).number == 1
        assert site.git("log", "-1", "--format=%P", site.fetch(BRANCH)) == site.base_commit

    def test_a_replica_that_loses_the_race_returns_the_winners_pull_request(self, site, forge):
        winner = site.new_forge().propose(site.proposal())
        # The loser looked just before the winner wrote.
        site.proxy.fail_once("GET", "pulls", json_response(200, []))
        site.proxy.fail_once("GET", f"pulls/main/{BRANCH}", json_response(404, {"message": "Not Found"}))
        site.proxy.fail_once("GET", BRANCH, json_response(404, {"message": "Not Found"}))

        assert forge.propose(site.proposal()) == winner
        assert len(site.proxy.posts("pulls")) == 2

    def test_a_lost_answer_to_a_request_or_a_close_is_looked_up(self, site, forge):
        site.proxy.fail_once("POST", "requested_reviewers", BAD_GATEWAY, delivered=True)
        pull = forge.propose(site.proposal(reviewer=PERSON, body="Before"))
        site.proxy.fail_once("PATCH", "pulls/1", None, delivered=True)

        assert forge.close(1, "No longer needed").state == "closed"
        assert site.proxy.patches() == [{"state": "closed"}]
        assert len(site.proxy.posts("requested_reviewers")) == 1
        assert site.texts(pull)[1:] == ["Before", "No longer needed"]

    def test_a_persons_edit_just_before_each_write_is_kept(self, site, forge):
        def edit_first(request):
            site.edit(1, site.texts(pull)[1] + f" {request.method}")
            return site.proxy(request)

        pull = forge.propose(site.proposal(body="Edited before:"))
        site.proxy.fail_once("POST", "comments", edit_first)
        site.proxy.fail_once("PATCH", "pulls/1", edit_first)

        forge.comment(1, "Rehearsed")
        forge.propose(site.proposal(body="Another wording"))
        forge.close(1, "No longer needed")

        assert site.texts(pull)[1:] == ["Edited before: POST PATCH", "Rehearsed", "No longer needed"]

    def test_a_pull_request_that_was_moved_to_another_base_is_not_opened_again(self, site, forge):
        pull = forge.propose(site.proposal())
        site.git("push", site.remote, "HEAD:refs/heads/release")
        site.retarget(pull.number, "release")

        assert forge.propose(site.proposal()).number == pull.number

    def test_a_close_that_failed_is_finished_by_the_next(self, site, forge):
        pull = forge.propose(site.proposal())
        site.proxy.fail_once("PATCH", "pulls/1", BAD_GATEWAY)
        with pytest.raises(ForgeError, match="502 to PATCH"):
            forge.close(1, "No longer needed")

        assert site.new_forge().close(1, "No longer needed").state == "closed"
        assert site.texts(pull)[2:] == ["No longer needed"]

    def test_a_merge_just_before_the_close_is_reported(self, site, forge):
        def merge_first(request):
            site.merge(1)
            return site.proxy(request)

        forge.propose(site.proposal())
        site.proxy.fail_once("PATCH", "pulls/1", merge_first)

        assert forge.close(1, "No longer needed").state == "merged"

    def test_a_retry_asks_the_reviewer_but_undoes_nothing_that_a_person_did(self, site, forge):
        proposal = site.proposal(is_draft=True, reviewer=PERSON)
        pull = forge.propose(site.proposal(is_draft=True))  # as if it had crashed before asking

        forge.propose(proposal)
        assert site.reviewers(pull) == [PERSON]
        site.mark_ready(pull.number)
        site.approve(pull.number)

        assert not forge.propose(proposal).draft
        assert len(site.proxy.posts("requested_reviewers")) == 1
        assert site.texts(pull)[2:] == []

    def test_a_team_is_asked_once(self, site, forge):
        proposal = site.proposal(reviewer=site.team())
        pull = forge.propose(proposal)
        forge.propose(proposal)

        assert site.reviewers(pull) == [proposal.reviewer]
        assert len(site.proxy.posts("requested_reviewers")) == 1
        assert site.texts(pull)[2:] == []

    def test_a_reviewer_who_cannot_be_asked_is_named_in_one_comment(self, site, forge):
        names = ["nobody", "platform/nobody", site.team().replace("platform", "elsewhere")]
        for name in [*names, "nobody"]:
            pull = forge.propose(site.proposal(reviewer=name))

        assert (pull.state, site.reviewers(pull)) == ("open", [])
        assert [text.partition(".**")[0] for text in site.texts(pull)[2:]] == [
            f"**Warden could not request a review from `{name}`" for name in names
        ]

    def test_a_draft_that_the_forge_ignored_is_flagged(self, site, forge):
        def as_ordinary(request):
            content = request.content.replace(b"WIP: ", b"     ").replace(b"true", b"false")
            headers = request.headers | {"content-length": str(len(content))}
            return site.proxy(replace(request, content=content, headers=headers))

        site.proxy.fail_once("POST", "pulls", as_ordinary)
        pull = forge.propose(site.proposal(is_draft=True))

        assert not pull.draft
        assert "meant to be a draft" in site.texts(pull)[2]

    def test_a_persons_comment_does_not_stand_for_the_bots(self, site, forge):
        pull = forge.propose(site.proposal())
        site.comment(pull.number, "Recovered")
        forge.comment(pull.number, "Recovered")

        assert site.texts(pull)[2:] == ["Recovered", "Recovered"]

    def test_a_rehearsal_is_found_behind_pages_of_other_statuses(self, site, forge):
        commit = site.base_commit
        site.post_status(commit, "success", "healed: ready")
        for _ in range(101):
            site.post_status_as_bot(commit, "failure", "not_healed: noise")
        site.post_status(commit, "failure", "not_healed: another check", context="lint")

        assert forge.rehearsal(commit) == RehearsalCheck(verdict="healed", summary="ready")

    def test_nothing_is_sent_for_as_long_as_the_server_asks(self, site, forge, monkeypatch):
        clock = SimpleNamespace(now=0, time=time.time, monotonic=lambda: clock.now)
        monkeypatch.setattr("warden.forge.rate_limits.time", clock)
        pull = forge.propose(site.proposal())
        limited = json_response(403, {"message": "You have exceeded a secondary rate limit"})
        cases = [
            (limited, 60),
            (limited, 120),
            (json_response(429, {}, {"Retry-After": "7"}), 7),
            (json_response(429, {}, {"Retry-After": "9" * 400}), 3600),
            (json_response(429, {}, {"Retry-After": "soon"}), 240),
        ]
        for answer, seconds in cases:
            site.proxy.requests.clear()
            site.proxy.fail_once("GET", "pulls/1", answer)
            for waited in (0, seconds - 1):
                clock.now += waited
                with pytest.raises(ForgeError, match=r"rate limit.*try again later"):
                    forge.comment(1, "Recovered")
            assert len(site.proxy.requests) == 1
            clock.now += 1

        assert forge.pull_request(1) == pull

    def test_a_server_that_is_not_the_forge_is_named(self, site, forge):
        site.proxy.fail_once("GET", "pulls/1", Response(200, b"<html>Sign in</html>"))

        with pytest.raises(ForgeError, match=r"check that forge\.url"):
            forge.pull_request(1)

    def test_git_cannot_fetch_without_authorization(self, site, tmp_path):
        assert run_git(tmp_path, "ls-remote", site.clone_url).returncode != 0

    def test_credentials_stay_out_of_reprs_errors_and_logs(self, site, forge, caplog):
        def echo(request):
            return json_response(403, {"message": f"Refused\n{request.headers['authorization']}"})

        caplog.set_level(logging.DEBUG)
        forge.propose(site.proposal())
        logs = caplog.text
        site.proxy.fail_once("GET", "pulls/1", echo)
        with pytest.raises(ForgeError, match=r"403 .*\(Refused token \[redacted\]\)") as refusal:
            forge.pull_request(1)

        credentials = {request.headers["authorization"].split()[1] for request in site.proxy.requests}
        shown = f"{forge!r} {vars(forge)} {refusal.value!r} {logs}"
        assert "/pulls" in logs
        assert [credential for credential in credentials if credential in shown] == []
