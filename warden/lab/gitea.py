"""The lab's Gitea: its accounts and repositories, and what a person or CI does there.

Repositories get the branch rules that Warden's documentation asks for. So the bot really can't merge or push
to main, and tests can show it.
"""

import base64
import hashlib
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import httpx

from warden.domain.errors import LabError
from warden.domain.pull_requests import REHEARSAL_CHECK
from warden.lab import loopback, toolbox
from warden.lab.commands import Result, end
from warden.lab.daemon import Daemon
from warden.lab.git import as_person, git
from warden.lab.gitea_server import GiteaServer
from warden.lab.loopback import RESTART, successful
from warden.lab.progress import wait_until
from warden.lab.signals import termination_as_interrupt, uninterrupted

ORGANISATION = "platform"
_ADMIN, _HUMAN, _BOT, _CI = "lab-admin", "on-call", "warden-bot", "ci"
_BOT_PREFIX = "warden/"

MergeStyle = Literal["merge", "squash", "rebase"]
StatusState = Literal["pending", "success", "failure", "error"]


@dataclass(frozen=True)
class Account:
    name: str
    password: str = field(repr=False)
    token: str = field(repr=False)


@dataclass(frozen=True)
class Gitea:
    url: str
    admin: Account
    human: Account
    bot: Account

    @classmethod
    @contextmanager
    def temporary(cls) -> Iterator[Self]:
        """A Gitea of its own for the length of the block. It needs neither root nor the node."""
        toolbox.install(toolbox.GITEA)
        with termination_as_interrupt():
            cleanup = ExitStack()
            try:
                scratch = tempfile.TemporaryDirectory(prefix="temporary-", dir=toolbox.cache_folder())
                server = GiteaServer(Path(cleanup.enter_context(scratch)))
                password = _new_password()
                server.prepare(_ADMIN, password)
                with uninterrupted():
                    process = server.spawn("web")
                    cleanup.callback(end, process)
                server.wait_until_ready(lambda: process.poll() is None)
                yield cls._with_accounts(server.url, password)
            finally:
                with uninterrupted():
                    cleanup.close()

    @classmethod
    def start(cls, folder: Path, daemon: Daemon) -> Self:
        """A Gitea that runs until `daemon.stop()`, whichever process calls it."""
        server = GiteaServer(folder)
        password = _new_password()
        server.prepare(_ADMIN, password)
        daemon.start(lambda: server.spawn("web"))
        server.wait_until_ready(lambda: daemon.pid() is not None)
        return cls._with_accounts(server.url, password)

    @classmethod
    def _with_accounts(cls, url: str, admin_password: str) -> Self:
        def sign_in(name: str, password: str, scopes: list[str]) -> Account:
            body = {"name": "lab", "scopes": scopes}
            reply = _checked(_send(url, "POST", f"/users/{name}/tokens", (name, password), body))
            return Account(name, password, reply["sha1"])

        def create(name: str, scopes: list[str]) -> Account:
            password = _new_password()
            body = {"username": name, "password": password, "email": f"{name}@lab.test"}
            as_admin = (admin.name, admin.token)
            _checked(_send(url, "POST", "/admin/users", as_admin, {**body, "must_change_password": False}))
            return sign_in(name, password, scopes)

        admin = sign_in(_ADMIN, admin_password, ["all"])
        human = create(_HUMAN, ["all"])
        bot = create(_BOT, ["write:repository", "write:issue", "read:user"])
        gitea = cls(url, admin, human, bot)
        gitea.api(admin, "POST", "/orgs", {"username": ORGANISATION})
        return gitea

    @cached_property
    def ci(self) -> Account:
        """Made on first use. Its password follows from the administrator's, so any process can sign in."""
        password = hashlib.sha256(f"{_CI} {self.admin.password}".encode()).hexdigest()[:16]
        user = {"username": _CI, "password": password, "email": f"{_CI}@lab.test"}
        created = self.request(self.admin, "POST", "/admin/users", {**user, "must_change_password": False})
        if "already exists" not in created.text:
            _checked(created)
        token = {"name": f"lab-{secrets.token_hex(4)}", "scopes": ["write:repository"]}
        reply = _checked(_send(self.url, "POST", f"/users/{_CI}/tokens", (_CI, password), token))
        return Account(_CI, password, reply["sha1"])

    def request(self, account: Account, method: str, path: str, body: object = None) -> httpx.Response:
        """Call the API below /api/v1, and return whatever it answers."""
        return _send(self.url, method, path, (account.name, account.token), body)

    def api(self, account: Account, method: str, path: str, body: object = None) -> Any:
        """Call the API, and return the JSON of a successful answer."""
        return _checked(self.request(account, method, path, body))

    def create_repository(self, name: str, source: Path, *, private: bool = False) -> "Repository":
        """Publish the HEAD of the git repository at `source` as a protected main."""
        self.api(self.admin, "POST", f"/orgs/{ORGANISATION}/repos", {"name": name, "private": private})
        repository = Repository(self, name)
        for account in (self.human, self.bot):
            self.api(
                self.admin, "PUT", f"{repository.path}/collaborators/{account.name}", {"permission": "write"}
            )
        repository.push(source)
        people = [self.human.name]
        for priority, branches in enumerate(("main", all_branches_except(_BOT_PREFIX)), start=1):
            rule = {
                "rule_name": branches,
                "priority": priority,
                "enable_push": True,
                "enable_push_whitelist": True,
                "push_whitelist_usernames": people,
                # Without this list, the bot could merge as soon as a person had approved.
                "enable_merge_whitelist": True,
                "merge_whitelist_usernames": people,
                "enable_approvals_whitelist": True,
                "approvals_whitelist_username": people,
                "dismiss_stale_approvals": True,
            }
            self.api(self.admin, "POST", f"{repository.path}/branch_protections", rule)
        every_tag = {"name_pattern": "/.*/", "whitelist_usernames": people}
        self.api(self.admin, "POST", f"{repository.path}/tag_protections", every_tag)
        # Gitea takes note of a first push in the background. Until then, asking for a branch gets a 500.
        wait_until(
            "Waiting for Gitea to see the first push",
            lambda: not self.api(self.admin, "GET", repository.path)["empty"],
            seconds=60,
            remedy=RESTART,
            interval=0.05,
        )
        return repository


@dataclass(frozen=True)
class Repository:
    """Its actions are the human account's, unless told otherwise."""

    gitea: Gitea
    name: str

    @property
    def full_name(self) -> str:
        return f"{ORGANISATION}/{self.name}"

    @property
    def path(self) -> str:
        return f"/repos/{self.full_name}"

    @property
    def web_url(self) -> str:
        return f"{self.gitea.url}/{self.full_name}"

    @property
    def clone_url(self) -> str:
        return f"{self.web_url}.git"

    def push(
        self,
        source: Path,
        refspec: str = "HEAD:refs/heads/main",
        *,
        by: Account | None = None,
        check: bool = True,
    ) -> Result:
        login = _git_login(by or self.gitea.human)
        return git(source, "push", self.clone_url, refspec, env=login, check=check)

    def pull(self, checkout: Path) -> None:
        """Fast-forward a local checkout to main."""
        git(checkout, "pull", "--ff-only", self.clone_url, "main", env=_git_login(self.gitea.human))

    def pull_request(self, number: int) -> Any:
        return self.gitea.api(self.gitea.human, "GET", f"{self.path}/pulls/{number}")

    def approve(self, number: int) -> None:
        self.gitea.api(self.gitea.human, "POST", f"{self.path}/pulls/{number}/reviews", {"event": "APPROVED"})

    def close(self, number: int) -> None:
        self.gitea.api(self.gitea.human, "PATCH", f"{self.path}/pulls/{number}", {"state": "closed"})

    def mark_ready(self, number: int) -> None:
        title = self.pull_request(number)["title"].removeprefix("WIP:").strip()
        self.gitea.api(self.gitea.human, "PATCH", f"{self.path}/pulls/{number}", {"title": title})

    def push_files(self, branch: str, files: Mapping[str, bytes], message: str = "Change by hand") -> str:
        """Add a commit to the branch, and return it."""
        login = _git_login(self.gitea.human)
        with tempfile.TemporaryDirectory(prefix="warden-push-") as folder:
            checkout = Path(folder)
            git(checkout, "clone", f"--branch={branch}", self.clone_url, ".", env=login)
            for path, content in files.items():
                (checkout / path).parent.mkdir(parents=True, exist_ok=True)
                (checkout / path).write_bytes(content)
            git(checkout, "add", "--all")
            git(checkout, "commit", "--allow-empty", "--message", message, env=as_person(_HUMAN))
            self.push(checkout, f"HEAD:refs/heads/{branch}")
            return git(checkout, "rev-parse", "HEAD").stdout.strip()

    def post_status(
        self,
        commit: str,
        state: StatusState,
        description: str,
        *,
        url: str | None = None,
        context: str = REHEARSAL_CHECK,
        by: Account | None = None,
    ) -> None:
        """Post a commit status, as `ci` unless told otherwise."""
        status = {"state": state, "description": description, "target_url": url or "", "context": context}
        with nullcontext(by) if by else self.as_ci() as account:
            self.gitea.api(account, "POST", f"{self.path}/statuses/{commit}", status)

    @contextmanager
    def as_ci(self) -> Iterator[Account]:
        """Gitea has no permission for statuses alone, so `ci` may write only within the block."""
        gitea = self.gitea
        access = f"{self.path}/collaborators/{gitea.ci.name}"
        gitea.api(gitea.admin, "PUT", access, {"permission": "write"})
        try:
            yield gitea.ci
        finally:
            gitea.api(gitea.admin, "PUT", access, {"permission": "read"})

    def add_webhook(self, url: str, secret: str) -> None:
        """Have Gitea send signed events to `url`, which must be on loopback."""
        hook = {
            "type": "gitea",
            "active": True,
            "events": ["pull_request", "push", "status"],
            "config": {"url": url, "content_type": "json", "secret": secret},
        }
        self.gitea.api(self.gitea.admin, "POST", f"{self.path}/hooks", hook)

    def merge(self, number: int, style: MergeStyle = "merge") -> str:
        """Return the commit that main then points to."""

        def merged() -> bool:
            path = f"{self.path}/pulls/{number}/merge"
            reply = self.gitea.request(self.gitea.human, "POST", path, {"Do": style})
            # Gitea answers so while it looks for conflicts in the background, and when it has found one.
            if reply.status_code == 405 and "try again later" in reply.text:
                return False
            _checked(reply)
            return True

        remedy = f"look for conflicts at {self.web_url}/pulls/{number}"
        wait_until(f"Merging pull request {number}", merged, seconds=60, remedy=remedy)
        return str(self.pull_request(number)["merge_commit_sha"])

    def delete(self) -> None:
        self.gitea.api(self.gitea.admin, "DELETE", self.path)


def all_branches_except(prefix: str) -> str:
    """Gitea's patterns have no "not", so list each way in which a name can depart from the prefix.

    The prefix gets no rule of its own, because nobody can delete a branch that has one. The price is
    that Gitea lets the bot rename such a branch to any unused name.
    """
    departs = [f"{prefix[:index]}[!{letter}]**" for index, letter in enumerate(prefix)]
    stops_short = [prefix[:index] for index in range(1, len(prefix))]
    return "{" + ",".join(departs + stops_short) + "}"


def _new_password() -> str:
    return secrets.token_hex(8)


def _git_login(account: Account) -> dict[str, str]:
    """In the environment, the token is in neither the process list nor an error message."""
    basic = base64.b64encode(f"{account.name}:{account.token}".encode()).decode()
    return {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "http.extraHeader",
        "GIT_CONFIG_VALUE_0": f"Authorization: Basic {basic}",
    }


def _send(url: str, method: str, path: str, login: tuple[str, str], body: object) -> httpx.Response:
    try:
        return loopback.request(method, f"{url}/api/v1{path}", json=body, auth=login)
    except httpx.TransportError as error:
        raise LabError(f"Gitea at {url} did not answer ({error}): {RESTART}") from error


def _checked(reply: httpx.Response) -> Any:
    return reply.json() if successful(reply, "Gitea").content else None
