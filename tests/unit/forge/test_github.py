import base64
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.support.forge_contract import HostedForgeContract
from tests.support.forge_http import Proxy, json_response, serve
from tests.support.forge_site import BRANCH, Site, seed_repository
from tests.support.github_repository import BOT, Pull
from tests.support.github_standin import GitHubStandIn, pem, rsa_key
from warden.domain.errors import ForgeError
from warden.forge import call_lock


class GitHubSite(Site):
    bot = BOT

    def __init__(self, seed, folder, github, proxy, proxy_url):
        super().__init__(seed, folder, github.git_dir)
        self.github, self.proxy, self._proxy_url = github, proxy, proxy_url
        self.repository, self.clone_url = github.repository, github.clone_url
        self.merge, self.close, self.delete_branch = github.merge, github.close, github.delete_branch
        self.mark_ready, self.comment, self.post_status = (
            github.mark_ready,
            github.comment,
            github.post_status,
        )
        self.update_branch = github.update_branch
        self.git_writes = {"git/blobs": None, "git/trees": None, "git/commits": None, "git/refs": "ref"}

    def new_forge(self):
        return self.github.forge(api_url=self._proxy_url)

    def squash(self, number):
        return self.github.merge(number, squash=True)

    def edit(self, number, body):
        self.github.pulls[number].body = body

    def retarget(self, number, base):
        self.github.pulls[number].base = base

    def approve(self, number):
        self.github.pulls[number].requested.clear()

    def post_status_as_bot(self, *status):
        self.post_status(*status, by=BOT)

    def team(self):
        return "platform/approvers"

    def reviewers(self, pull):
        return self.github.pulls[pull.number].requested

    def texts(self, pull):
        stored = self.github.pulls[pull.number]
        return [stored.title, stored.body, *stored.comments]


@pytest.fixture
def github(tmp_path, tmp_path_factory):
    with GitHubStandIn.serving(seed_repository(tmp_path_factory), tmp_path / "github") as standin:
        yield standin


@pytest.fixture
def site(github, tmp_path, tmp_path_factory):
    proxy = Proxy(github.url)
    with serve(proxy) as url:
        yield GitHubSite(seed_repository(tmp_path_factory), tmp_path, github, proxy, url)


class TestContract(HostedForgeContract):
    pass


def git_token(forge):
    return base64.b64decode(forge.git_authorization().removeprefix("Basic ")).decode().partition(":")[2]


def test_each_token_is_narrowed_to_the_repository_and_to_its_job(site, github):
    github.app_permissions["workflows"] = "write"
    forge = site.new_forge()
    forge.comment(forge.propose(site.proposal()).number, "Recovered")

    assert github.tokens[git_token(forge)].permissions == {"contents": "read"}
    assert [(grant.repositories, grant.permissions) for grant in github.tokens.values()] == [
        (["shop"], {"contents": "read", "pull_requests": "read"}),
        (["shop"], {"contents": "write"}),
        (["shop"], {"contents": "read", "pull_requests": "write"}),
        (["shop"], {"contents": "read"}),
    ]


def test_a_token_is_kept_until_it_nears_expiry(github):
    forge = github.forge()
    github.token_lifetime = timedelta(minutes=5)
    nearly_expired = git_token(forge)
    github.token_lifetime = timedelta(hours=1)

    assert nearly_expired != git_token(forge) == git_token(forge)


def test_a_token_that_stops_working_is_replaced_even_after_a_reinstall(site, github):
    forge = site.new_forge()
    pull = forge.propose(site.proposal())
    github.installation_id += 1
    for grant in github.tokens.values():
        grant.expires_at = datetime.now(UTC)

    assert forge.pull_request(pull.number) == pull


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (lambda: {"private_key": pem(rsa_key("other"))}, r"401 .* check forge\.app_id"),
        (lambda: {"app_id": "1"}, r"401 .* check forge\.app_id"),
        (lambda: {"repository": "platform/other"}, "not installed on platform/other"),
    ],
    ids=["key", "app", "repository"],
)
def test_a_wrong_setting_is_named(github, changes, cause):
    with pytest.raises(ForgeError, match=cause):
        github.forge(**changes()).pull_request(1)


def test_a_missing_permission_is_named(site, github):
    github.app_permissions["contents"] = "read"

    with pytest.raises(ForgeError, match=r"lacks a permission .* Contents and Pull requests"):
        site.new_forge().propose(site.proposal())


def test_a_forks_pull_request_from_a_branch_of_the_same_name_is_not_ours(site, github):
    github.pulls[1] = Pull(1, "From a fork", "", head=BRANCH, base="main", from_fork=True)

    assert site.new_forge().propose(site.proposal()).number == 2


def test_a_plan_without_drafts_gets_no_ordinary_pull_request(site, github):
    github.refuse_drafts()

    with pytest.raises(ForgeError, match="needs a draft"):
        site.new_forge().propose(site.proposal(is_draft=True))

    assert github.pulls == {}


def test_statuses_are_read_with_a_token_that_can_do_nothing_else(site, github):
    assert site.new_forge().rehearsal(site.base_commit) is None
    assert [grant.permissions for grant in github.tokens.values()] == [{"statuses": "read"}]


def test_an_app_without_statuses_or_members_still_opens_pull_requests(site, github):
    del github.app_permissions["statuses"], github.app_permissions["members"]
    forge = site.new_forge()

    pull = forge.propose(site.proposal(reviewer=site.team()))

    assert "could not request a review" in site.texts(pull)[2]
    with pytest.raises(ForgeError, match="Commit statuses"):
        forge.rehearsal(pull.head)


def test_pygithub_neither_sleeps_nor_resends(site, monkeypatch):
    monkeypatch.delattr("github.Requester.time")  # any sleep of PyGithub's own now raises
    number = site.new_forge().propose(site.proposal()).number
    an_hour = {"Retry-After": "3600"}
    cases = [
        (
            json_response(403, {"message": "You have exceeded a secondary rate limit"}, an_hour),
            "try again later",
        ),
        (json_response(403, {"message": "API rate limit exceeded for installation"}), "try again later"),
        (json_response(429, {"message": "Too many requests"}, an_hour), "try again later"),
        (json_response(503, {"message": "Unavailable"}, an_hour), "check its health"),
        (json_response(202, {}), "redirected or deferred"),
        (json_response(301, {}, {"Location": f"{site.github.url}/moved"}), "redirected or deferred"),
    ]
    for answer, cause in cases:
        (forge := site.new_forge()).pull_request(number)
        site.proxy.requests.clear()
        site.proxy.fail_once("GET", f"pulls/{number}", answer)
        with pytest.raises(ForgeError, match=cause):
            forge.pull_request(number)
        assert len(site.proxy.requests) == 1


def test_a_create_that_times_out_is_looked_up(site, monkeypatch):
    released = threading.Event()

    def stall(request):
        released.wait()

    forge = site.new_forge()
    # Only the stalled request gets the short timeout, so that a slow machine can't fail the others.
    send = forge._send_as

    def send_impatiently(auth, request):
        with monkeypatch.context() as patch:
            if request.method == "POST" and request.path.endswith("/pulls"):
                patch.setattr(call_lock, "REQUEST_SECONDS", 1)
            return send(auth, request)

    monkeypatch.setattr(forge, "_send_as", send_impatiently)
    site.proxy.fail_once("POST", "pulls", stall, delivered=True)
    try:
        assert forge.propose(site.proposal()).number == 1
    finally:
        released.set()
    assert len(site.proxy.posts("pulls")) == 1


def test_polling_what_has_not_changed_costs_nothing_and_misses_no_change(site, github):
    forge = site.new_forge()
    pull = forge.propose(site.proposal())
    site.post_status(pull.head, "pending", "Rehearsing")

    def poll():
        return forge.pull_request(1).state, forge.rehearsal(pull.head)

    assert poll() == ("open", None)
    allowance = github.allowance
    assert [poll() for _ in range(5)] == [("open", None)] * 5
    assert github.allowance == allowance

    site.post_status(pull.head, "success", "healed: ready")
    site.merge(1)
    state, check = poll()
    assert (state, check.verdict) == ("merged", "healed")


def test_a_head_that_a_person_changed_is_compared_once(site, github):
    pull = (forge := site.new_forge()).propose(site.proposal())
    site.git("checkout", "--detach", site.fetch(BRANCH))
    site.push(BRANCH, {"README.md": b"Mine.\n"})
    changed = forge.pull_request(1)
    assert not forge.is_only_updated(changed, pull.head)

    site.proxy.requests.clear()
    assert not forge.is_only_updated(changed, pull.head)
    assert site.proxy.requests == []


@pytest.mark.parametrize("left", [0, 1], ids=["by another client", "by itself"])
def test_once_the_allowance_is_used_up_nothing_is_sent_until_it_is_renewed(site, github, monkeypatch, left):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, time=lambda: 1000 + clock.now)
    monkeypatch.setattr("warden.forge.rate_limits.time", clock)
    pull = (forge := site.new_forge()).propose(site.proposal())
    github.allowance, github.allowance_renewed = left, 1900
    with suppress(ForgeError):
        forge.pull_request(1)

    site.proxy.requests.clear()
    clock.now = 898
    with pytest.raises(ForgeError, match="rate limit, and sends it nothing for 2 more seconds"):
        forge.pull_request(1)
    assert site.proxy.requests == []
    assert git_token(forge)  # an investigation can still fetch

    clock.now, github.allowance = 900, 5000
    assert forge.pull_request(1) == pull
