"""GitHub, as a GitHub App.

PyGithub authenticates and sends the requests. Its object layer is not used: that fetches attributes
lazily, outside any deadline, and its installation tokens can't be narrowed to one repository.
"""

import base64
import logging
import math
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from types import MappingProxyType
from urllib.parse import quote

import jwt
import requests
from cachetools import LRUCache
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from github import Auth, Github
from pydantic import AwareDatetime, BaseModel, RootModel, SecretStr
from urllib3.util import Retry

from warden.domain.errors import BadInput, ForgeError
from warden.domain.pull_requests import Proposal, PullRequest
from warden.forge.credentials import Credential, rotating
from warden.forge.proposing import Commit, Conflict
from warden.forge.protocol import PERSONAL_TOKEN_PREFIXES, PERSONAL_TOKEN_REFUSAL
from warden.forge.rate_limits import RateLimit
from warden.forge.rest import (
    Account,
    Answer,
    Comment,
    GitObject,
    Request,
    RestForge,
    TreeEntry,
    basic_authorization,
)
from warden.forge.statuses import Status
from warden.forge.trees import Entry

API_VERSION = "2022-11-28"
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": API_VERSION}

Permissions = tuple[tuple[str, str], ...]
_FETCH: Permissions = (("contents", "read"),)
_READ: Permissions = (("contents", "read"), ("pull_requests", "read"))
_WRITE_GIT: Permissions = (("contents", "write"),)
_WRITE_PULLS: Permissions = (("contents", "read"), ("pull_requests", "write"))
_READ_STATUSES: Permissions = (("statuses", "read"),)
# Without Members, GitHub answers that it can't resolve the team.
_ASK_TEAM: Permissions = (*_WRITE_PULLS, ("members", "read"))

# A token handed to git has to outlast the fetch.
_TOKEN_MARGIN = timedelta(minutes=10)

_CHARACTERS_KEPT = 16 * 2**20  # of earlier answers, for conditional requests. A pull request has some 20,000

# By default PyGithub resends POSTs and sleeps out rate limits. Whatever its settings, it polls a 202
# without end and resends after a 301, so those two are turned into errors before it sees them.
_SEND_ONCE = Retry(
    total=0, status_forcelist=(202, 301), allowed_methods=None, respect_retry_after_header=False
)


class _Numbered(BaseModel):
    id: int


class _Installation(_Numbered):
    app_slug: str
    permissions: dict[str, str]


class _Token(BaseModel):
    token: SecretStr
    expires_at: AwareDatetime


class _Reference(BaseModel):
    object: GitObject


class _Commit(BaseModel):
    tree: GitObject
    parents: list[GitObject]


class _Comparison(BaseModel):
    ahead_by: int


class _Tree(BaseModel):
    tree: list[TreeEntry]
    truncated: bool


class _ListedPull(BaseModel):
    class Side(BaseModel):
        ref: str
        repo: _Numbered | None

    number: int
    head: Side
    base: Side


class _Team(BaseModel):
    slug: str


class _Requested(BaseModel):
    requested_reviewers: list[Account] | None = None
    requested_teams: list[_Team] | None = None


class _Event(BaseModel):
    event: str
    requested_reviewer: Account | None = None
    requested_team: _Team | None = None


class GitHubForge(RestForge):
    kind = "github"

    _name = "GitHub"
    _credential_remedy = "check forge.app_id, forge.private_key and this machine's clock"
    _permission_remedy = (
        "give the App read and write permission on Contents and Pull requests, "
        "and read permission on Commit statuses and, for a team's review, on Members"
    )
    _page_size = MappingProxyType({"per_page": "100"})

    def __init__(self, *, api_url: str, repository: str, app_id: str, private_key: Credential) -> None:
        key = rotating(private_key, _load_key)
        if not re.fullmatch(r"\d+|Iv[\w.]+", app_id):
            raise BadInput("forge.app_id is not an App ID or a client ID: copy one from the App's settings")
        super().__init__(url=api_url, repository=repository)
        # Given the text, PyGithub would parse and check the key again for each signature, at 40 ms a time.
        self._app = Auth.AppAuth(app_id, sign_func=lambda claims: jwt.encode(claims, key(), "RS256"))
        self._tokens: dict[Permissions, _Token] = {}
        # Requests that the App signs itself, for tokens, don't count against the installation's allowance.
        self._app_rate_limit = RateLimit(self._name)
        self._answers: LRUCache[tuple[object, ...], Answer] = LRUCache(_CHARACTERS_KEPT, _weight)
        self._answers_lock = threading.Lock()
        logging.getLogger("github.Requester").addFilter(_holds_no_token)

    def git_authorization(self) -> str:
        with self._call_lock.held():
            return basic_authorization("x-access-token", self._token(_FETCH))

    def permissions(self) -> dict[str, str]:
        """All that the App holds, which is what its key could ask for."""
        with self._call_lock.held():
            return self._installation().permissions

    @cached_property
    def _bot(self) -> str:
        return f"{self._installation().app_slug}[bot]"

    def _head(self, branch: str) -> str | None:
        reference = self._find(_Reference, f"git/ref/heads/{quote(branch)}")
        return reference.object.sha if reference else None

    def _commit(self, sha: str) -> Commit | None:
        commit = self._find(_Commit, f"git/commits/{sha}")
        if commit is None:
            return None
        return Commit(tree=commit.tree.sha, parents=tuple(parent.sha for parent in commit.parents))

    def _contains(self, tip: str, ancestor: str) -> bool:
        comparison = self._find(_Comparison, f"compare/{tip}...{ancestor}", per_page="1")
        return comparison is not None and comparison.ahead_by == 0

    def _tree(self, sha: str) -> Mapping[str, Entry]:
        listing = self._get(_Tree, f"git/trees/{sha}")
        if listing.truncated:
            raise ForgeError(f"A folder in {self._repository} is too large for GitHub to list: split it")
        return {item.path: item.entry() for item in listing.tree}

    def _publish(self, proposal: Proposal, base: Commit, entries: Mapping[str, Entry]) -> str:
        changes = []
        for path, entry in entries.items():
            content = base64.b64encode(proposal.files[path]).decode()
            blob = self._post(GitObject, "git/blobs", content=content, encoding="base64")
            changes.append({"path": path, "mode": entry.mode, "type": "blob", "sha": blob.sha})
        tree = self._post(GitObject, "git/trees", base_tree=base.tree, tree=changes)
        # With no author given, GitHub attributes the commit to the App and signs it.
        commit = self._post(
            GitObject,
            "git/commits",
            message=proposal.commit_message,
            tree=tree.sha,
            parents=[proposal.base_commit],
        )
        self._post(_Reference, "git/refs", ref=f"refs/heads/{proposal.branch}", sha=commit.sha)
        return commit.sha

    def _find_pull(self, branch: str, base_branch: str) -> PullRequest | None:
        # GitHub ignores a `head` without its owner, and with one it still matches the owner's forks.
        head = f"{self._repository.partition('/')[0]}:{branch}"
        newest_first = self._get(
            RootModel[list[_ListedPull]], "pulls", head=head, state="all", per_page="100"
        )
        for pull in newest_first.root:
            if pull.head.ref == branch and pull.head.repo == pull.base.repo:
                return self._existing_pull(pull.number)  # the listing doesn't say who merged
        return None

    def _open(self, proposal: Proposal, head: str) -> PullRequest:
        try:
            return self._create_pull(proposal, title=proposal.title, draft=proposal.is_draft)
        except Conflict as refusal:
            if "draft pull requests are not supported" not in str(refusal).lower():
                raise
            raise ForgeError(
                f"This change needs a draft, and {self._repository}'s GitHub plan has none: "
                f"review the branch {proposal.branch} and open it by hand, or change the plan"
            ) from refusal

    def _comments(self, number: int) -> Iterator[Comment]:
        return self._pages(Comment, f"issues/{number}/comments")

    def _request_review(self, number: int, reviewer: str) -> None:
        pull = self._post(_Requested, f"pulls/{number}/requested_reviewers", **self._reviewers(reviewer))
        asked = [*(pull.requested_reviewers or ()), *(pull.requested_teams or ())]
        if not any(self._is_reviewer(each, reviewer) for each in asked):
            raise ForgeError(f"GitHub ignored the request: give {reviewer} access to {self._repository}")

    def _was_requested(self, number: int, reviewer: str) -> bool:
        return any(
            self._is_reviewer(event.requested_reviewer or event.requested_team, reviewer)
            for event in self._pages(_Event, f"issues/{number}/events")
            if event.event == "review_requested"
        )

    def _is_reviewer(self, asked: Account | _Team | None, reviewer: str) -> bool:
        if asked is None:
            return False
        owner = self._repository.partition("/")[0]
        name = asked.login if isinstance(asked, Account) else f"{owner}/{asked.slug}"
        return name.casefold() == reviewer.casefold()

    def _statuses(self, commit: str) -> Iterator[Status]:
        # The combined status would not say who posted each.
        return self._statuses_at(f"commits/{commit}/statuses")

    def _branch_of(self, *, ref: str, label: str) -> str:
        return ref

    def _send_looking(self, request: Request, token: str | None) -> Answer:
        return self._send_as(Auth.Token(token or self._token(_FETCH)), request)

    def _send(self, request: Request) -> Answer:
        if request.method == "GET":
            is_status = request.path.startswith(f"/repos/{self._repository}/commits/")
            permissions = _READ_STATUSES if is_status else _READ
        elif "team_reviewers" in (request.body or {}):
            permissions = _ASK_TEAM
        elif request.path.startswith(f"/repos/{self._repository}/git/"):
            permissions = _WRITE_GIT
        else:
            permissions = _WRITE_PULLS
        answer = self._send_conditionally(permissions, request)
        if answer.status == 401:
            # Revoked early. GitHub did nothing with the request, so this is no second write.
            self._tokens.clear()
            answer = self._send_conditionally(permissions, request)
        return answer

    def _send_conditionally(self, permissions: Permissions, request: Request) -> Answer:
        """A read that GitHub answers with 304 Not Modified doesn't count against the rate limit."""
        auth = Auth.Token(self._token(permissions))
        if request.method != "GET":
            return self._send_as(auth, request)
        key = (request.path, *sorted(request.query.items()))
        with self._answers_lock:
            earlier = self._answers.get(key)
        if earlier:
            request = replace(request, headers={"If-None-Match": earlier.headers["etag"]})
        answer = self._send_as(auth, request)
        if earlier and answer.status == 304:
            return earlier
        if answer.status == 200 and "etag" in answer.headers:
            with self._answers_lock, suppress(ValueError):  # too large to keep
                self._answers[key] = answer
        return answer

    def _token(self, permissions: Permissions) -> str:
        token = self._tokens.get(permissions)
        if token is None or token.expires_at - _TOKEN_MARGIN <= datetime.now(UTC):
            token = self._tokens[permissions] = self._new_token(permissions)
        return token.token.get_secret_value()

    def _installation(self) -> _Installation:
        request = Request(method="GET", path=f"/repos/{self._repository}/installation")
        answer = self._send_as(Auth.AppAuthToken(self._app.create_jwt()), request)
        if answer.status == 404:
            raise ForgeError(
                f"The GitHub App is not installed on {self._repository}: "
                "install it there, or correct forge.repository or forge.url"
            )
        return self._read(_Installation, request, answer)

    def _new_token(self, permissions: Permissions) -> _Token:
        installation = self._installation()  # each time, because reinstalling the App changes it
        request = Request(
            method="POST",
            path=f"/app/installations/{installation.id}/access_tokens",
            body={"repositories": [self._repository.partition("/")[2]], "permissions": dict(permissions)},
        )
        answer = self._send_as(Auth.AppAuthToken(self._app.create_jwt()), request)
        if answer.status == 422:
            raise ForgeError(
                f"The GitHub App lacks a permission on {self._repository}: {self._permission_remedy}"
            )
        return self._read(_Token, request, answer)

    def _send_as(self, auth: Auth.Auth, request: Request) -> Answer:
        rate_limit = self._app_rate_limit if isinstance(auth, Auth.AppAuthToken) else self._rate_limit
        rate_limit.check()
        # A client of its own for each request: a client fixes its timeout, and threads can't share one.
        with Github(
            auth=auth,
            base_url=self._url,
            user_agent="warden",
            timeout=math.ceil(self._call_lock.timeout()),
            retry=_SEND_ONCE,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ) as client:
            try:
                status, headers, text = client.requester.requestJson(
                    request.method,
                    request.path,
                    parameters=dict(request.query),
                    headers={**_HEADERS, **request.headers},
                    input=request.body,
                )
            except requests.exceptions.RetryError:
                raise ForgeError(
                    f"GitHub redirected or deferred {request}: "
                    "if the repository has moved, correct forge.repository or forge.url"
                ) from None
            except requests.RequestException as error:
                raise self._unanswered(request, error) from None
        rate_limit.record(status, text, headers)
        return Answer(status=status, text=text.replace(auth.token, "[redacted]"), headers=headers)


def _weight(answer: Answer) -> int:
    return 2000 + len(answer.text)  # the headers and the key take room too


def _load_key(private_key: str) -> RSAPrivateKey:
    text = private_key.strip()
    # Before 2021, personal tokens were forty hexadecimal digits.
    if text.startswith(PERSONAL_TOKEN_PREFIXES) or re.fullmatch(r"[0-9a-f]{40}", text):
        raise BadInput(PERSONAL_TOKEN_REFUSAL)
    try:
        key = load_pem_private_key(text.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise BadInput(
            "forge.private_key holds no unencrypted RSA private key: "
            "use the .pem file that the GitHub App's settings page generates"
        )
    return key


def _holds_no_token(record: logging.LogRecord) -> bool:
    """PyGithub's debug log masks request headers, but prints the answer that holds a new token."""
    return "/access_tokens" not in record.getMessage()
