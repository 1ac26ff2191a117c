import queue
from dataclasses import replace

import pytest

from tests.support.forge_contract import HostedForgeContract
from tests.support.forge_http import Proxy, Response, json_response, serve
from tests.support.forge_site import BRANCH, FIXED, WEB, Site, seed_repository
from tests.support.lab import unique
from tests.support.private_repositories import PrivateRepositoryContract
from warden.domain.errors import ForgeError
from warden.forge.gitea import GiteaForge
from warden.forge.rest import basic_authorization
from warden.forge.webhooks import EventTarget, is_signed, target_of


class GiteaSite(Site):
    def __init__(self, seed, folder, hosted, proxy, proxy_url):
        person = hosted.gitea.human
        super().__init__(seed, folder, hosted.clone_url, basic_authorization(person.name, person.token))
        self.hosted, self.proxy, self._proxy_url = hosted, proxy, proxy_url
        self.repository, self.clone_url = hosted.full_name, hosted.clone_url
        self.merge, self.close = hosted.merge, hosted.close
        self.mark_ready, self.approve, self.post_status = (
            hosted.mark_ready,
            hosted.approve,
            hosted.post_status,
        )
        self.bot = hosted.gitea.bot.name
        self.git_writes = {"branches": "new_branch_name", "contents": "branch"}

    def new_forge(self, token=None):
        token = token or self.hosted.gitea.bot.token
        return GiteaForge(url=self._proxy_url, repository=self.repository, token=token)

    def as_person(self, method, path, body=None):
        return self.hosted.gitea.api(self.hosted.gitea.human, method, f"{self.hosted.path}/{path}", body)

    def squash(self, number):
        return self.merge(number, "squash")

    def update_branch(self, number, *, rebase):
        self.as_person("POST", f"pulls/{number}/update?style={'rebase' if rebase else 'merge'}")

    def has_seen(self, number, head):
        return self.git("ls-remote", self.remote, f"refs/pull/{number}/head").startswith(head)

    def edit(self, number, body):
        self.as_person("PATCH", f"pulls/{number}", {"body": body})

    def retarget(self, number, base):
        self.as_person("PATCH", f"pulls/{number}", {"base": base})

    def comment(self, number, text):
        self.as_person("POST", f"issues/{number}/comments", {"body": text})

    def post_status_as_bot(self, *status):
        self.post_status(*status, by=self.hosted.gitea.bot)

    def team(self):
        gitea, name = self.hosted.gitea, unique("approvers")
        team = {"name": name, "permission": "read", "units": ["repo.code", "repo.pulls"]}
        gitea.api(gitea.admin, "POST", "/orgs/platform/teams", team)
        gitea.api(gitea.admin, "PUT", f"{self.hosted.path}/teams/{name}")
        return f"platform/{name}"

    def reviewers(self, pull):
        return [
            f"platform/{review['team']['name']}" if review["team"] else review["user"]["login"]
            for review in self.as_person("GET", f"pulls/{pull.number}/reviews")
            if review["state"] == "REQUEST_REVIEW"
        ]

    def texts(self, pull):
        gitea, stored = self.hosted.gitea, self.hosted.pull_request(pull.number)
        comments = gitea.api(gitea.human, "GET", f"{self.hosted.path}/issues/{pull.number}/comments")
        return [stored["title"], stored["body"], *(comment["body"] for comment in comments)]


@pytest.fixture
def site(gitea, tmp_path, tmp_path_factory):
    seed = seed_repository(tmp_path_factory)
    hosted = gitea.create_repository(unique("forge"), seed, private=True)
    proxy = Proxy(gitea.url)
    with serve(proxy) as url:
        yield GiteaSite(seed, tmp_path, hosted, proxy, url)


class TestContract(HostedForgeContract):
    pass


class TestPrivateRepository(PrivateRepositoryContract):
    @pytest.fixture
    def hosted(self, gitea, shop, monkeypatch):
        monkeypatch.setenv("FORGE_CREDENTIAL", gitea.bot.token)
        url = gitea.create_repository(unique("private"), shop.repo, private=True).clone_url
        return url, {"kind": "gitea", "url": gitea.url, "token": "env:FORGE_CREDENTIAL"}

    @pytest.fixture
    def own_header(self, gitea):
        return f"Authorization: {basic_authorization(gitea.human.name, gitea.human.token)}"


def test_the_loser_of_a_race_closes_its_duplicate(site):
    def lose_the_race(request):
        # Gitea's check for an open pull request misses the winner's, as it does in a true race.
        site.proxy(request)
        site.close(1)
        answer = site.proxy(request)
        site.as_person("PATCH", "issues/1", {"state": "open"})
        return answer

    def find_the_duplicate(request):
        return json_response(200, site.hosted.pull_request(2))

    site.proxy.fail_once("POST", "pulls", lose_the_race)
    pull = site.new_forge().propose(site.proposal())

    duplicate = site.hosted.pull_request(2)
    assert (pull.number, pull.state) == (1, "open")
    assert (duplicate["state"], duplicate["body"]) == ("closed", site.proposal().body)
    assert site.texts(replace(pull, number=2))[2:] == ["Duplicate of #1."]
    assert site.new_forge().propose(site.proposal()) == pull
    site.proxy.fail_once("GET", f"pulls/main/{BRANCH}", find_the_duplicate)
    assert site.new_forge().propose(site.proposal()) == pull


def test_ci_can_neither_push_nor_merge_and_nobody_can_merge_a_draft(site, gitea):
    pull = site.new_forge().propose(site.proposal(is_draft=True))
    site.post_status(pull.head, "success", "healed: ready")
    merge = ("POST", f"{site.hosted.path}/pulls/1/merge", {"Do": "merge"})

    assert "Work in progress" in gitea.request(gitea.human, *merge).text
    site.mark_ready(1)
    assert "not allowed" in gitea.request(gitea.ci, *merge).text
    pushed = site.hosted.push(site.checkout, "HEAD:refs/heads/warden/other", by=gitea.ci, check=False)
    assert pushed.returncode != 0


def test_gitea_delivers_signed_events_that_name_the_branch_or_commit(site):
    deliveries = queue.Queue()

    def receive(request):
        deliveries.put(request)
        return Response(204)

    def wait_for(event, expected):
        while True:
            request = deliveries.get(timeout=60)
            for header in ("x-hub-signature-256", "x-gitea-signature"):
                signature = {header: request.headers[header]}
                assert is_signed(request.content, signature, "secret")
                assert not is_signed(request.content, signature, "another")
            if (request.headers["x-gitea-event"], target_of(request.content)) == (event, expected):
                return request.json

    with serve(receive) as url:
        pull = site.new_forge().propose(site.proposal())
        site.hosted.add_webhook(url, "secret")
        site.post_status(pull.head, "success", "healed: ready")
        assert wait_for("status", EventTarget(commit=pull.head))["state"] == "success"
        pushed = site.hosted.push_files(BRANCH, {"README.md": b"And this.\n"})
        assert wait_for("push", EventTarget(branch=BRANCH, commit=pushed))["pusher"]["login"] == "on-call"
        site.merge(pull.number)
        events = iter(lambda: wait_for("pull_request", EventTarget(branch=BRANCH, commit=pushed)), None)
        assert next(event for event in events if event["action"] == "closed")["pull_request"]["merged"]


def test_a_wrong_token_is_named(site):
    with pytest.raises(ForgeError, match=r"401 .* forge\.token"):
        site.new_forge(token="0" * 40).propose(site.proposal())


def test_a_bot_without_write_access_is_told_so(site, gitea):
    gitea.api(
        gitea.admin, "PUT", f"{site.hosted.path}/collaborators/{gitea.bot.name}", {"permission": "read"}
    )

    with pytest.raises(ForgeError, match=r"403 .* give the bot write access"):
        site.new_forge().propose(site.proposal())


def test_a_file_is_found_in_a_folder_of_several_pages(site):
    files = {f"apps/{number:04}.yaml": b"a: 1\n" for number in range(1100)}
    proposal = site.proposal(base_commit=site.push("main", files))

    site.new_forge().propose(proposal)

    assert site.content(site.fetch(BRANCH), WEB) == FIXED
    assert "2" in {request.query.get("page") for request in site.proxy.requests}


def test_a_push_between_the_branch_and_its_commit_is_not_overwritten(site):
    by_hand = b"url: http://basket\n"

    def push_first(request):
        site.push(BRANCH, {WEB: by_hand})
        return site.proxy(request)

    site.proxy.fail_once("POST", "contents", push_first)

    with pytest.raises(ForgeError, match="left alone"):
        site.new_forge().propose(site.proposal())

    assert site.content(site.fetch(BRANCH), WEB) == by_hand
