"""The Gitea adapter, which acts as a bot account with an access token.

Gitea's API resembles GitHub's, with traps: it makes a branch and its commit in two steps, marks a draft by
its title, and lets a race open two pull requests from one branch.
"""

import base64
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from types import MappingProxyType
from urllib.parse import quote

import httpx
from pydantic import BaseModel, RootModel

from warden.domain.errors import BadInput, ForgeError
from warden.domain.pull_requests import Proposal, PullRequest
from warden.forge.checks import MAX_TITLE_CHARACTERS
from warden.forge.credentials import Credential, rotating
from warden.forge.proposing import Commit, send_once
from warden.forge.protocol import PERSONAL_TOKEN_PREFIXES, PERSONAL_TOKEN_REFUSAL
from warden.forge.rest import (
    Account,
    Answer,
    Comment,
    GitObject,
    Pull,
    Request,
    RestForge,
    TreeEntry,
    basic_authorization,
)
from warden.forge.statuses import Status
from warden.forge.trees import Entry

_MAX_TREE_PAGES = 20
_DRAFT_PREFIX = "WIP: "
_DUPLICATE = re.compile(r"Duplicate of #(\d{1,9})\.")


class _Branch(BaseModel):
    class Tip(BaseModel):
        id: str

    commit: Tip


class _Commit(BaseModel):
    parents: list[GitObject]


class _Comparison(BaseModel):
    total_commits: int


class _TreePage(BaseModel):
    tree: list[TreeEntry] | None
    total_count: int


class _Change(BaseModel):
    commit: GitObject


class _Event(BaseModel):
    class Team(BaseModel):
        name: str

    type: str
    assignee: Account | None = None
    assignee_team: Team | None = None


class GiteaForge(RestForge):
    kind = "gitea"

    _name = "Gitea"
    _credential_remedy = "put a current access token of the bot's account in forge.token"
    _permission_remedy = (
        "give the bot write access, the right to push warden/* branches, "
        "and a token with the scopes write:repository, write:issue and read:user"
    )
    _page_size = MappingProxyType({"limit": "50"})

    def __init__(self, *, url: str, repository: str, token: Credential) -> None:
        self._token = rotating(token, _checked_token)
        super().__init__(url=url, repository=repository)
        self._tls = httpx.create_ssl_context()  # slow to load, so shared by the requests

    def git_authorization(self) -> str:
        return basic_authorization("warden", self._token())

    @cached_property
    def _bot(self) -> str:
        request = Request(method="GET", path="/user")
        return self._read(Account, request, self._send(request)).login

    def _head(self, branch: str) -> str | None:
        found = self._find(_Branch, f"branches/{quote(branch)}")
        return found.commit.id if found else None

    def _proposed_head(self, proposal: Proposal) -> str | None:
        # A branch still at the base commit is an attempt that stopped between the two steps of `_publish`.
        head = self._head(proposal.branch)
        return None if head == proposal.base_commit else head

    def _commit(self, sha: str) -> Commit | None:
        commit = self._find(_Commit, f"git/commits/{sha}", stat="false", files="false", verification="false")
        if commit is None:
            return None
        # Gitea lists a root tree by its commit's id.
        return Commit(tree=sha, parents=tuple(parent.sha for parent in commit.parents))

    def _contains(self, tip: str, ancestor: str) -> bool:
        comparison = self._find(_Comparison, f"compare/{tip}...{ancestor}", files="false")
        return comparison is not None and comparison.total_commits == 0

    def _tree(self, sha: str) -> Mapping[str, Entry]:
        entries: dict[str, Entry] = {}
        for number in range(1, _MAX_TREE_PAGES + 1):
            page = self._get(_TreePage, f"git/trees/{sha}", page=str(number))
            entries |= {item.path: item.entry() for item in page.tree or ()}
            if len(entries) >= page.total_count:
                return entries
        raise ForgeError(f"A folder in {self._repository} has over {len(entries):,} entries: split it")

    def _publish(self, proposal: Proposal, base: Commit, entries: Mapping[str, Entry]) -> str:
        # Gitea commits only onto a branch's tip, so the branch is made first, at the base commit.
        head = self._head(proposal.branch) or send_once(
            lambda: self._start_branch(proposal), look_up=lambda: self._head(proposal.branch)
        )
        if head != proposal.base_commit:
            return head
        files = [
            {
                "operation": "update" if entry.sha else "create",
                "path": path,
                "sha": entry.sha,  # Gitea refuses if someone has changed or created the file since
                "content": base64.b64encode(proposal.files[path]).decode(),
            }
            for path, entry in entries.items()
        ]
        change = self._post(
            _Change, "contents", branch=proposal.branch, message=proposal.commit_message, files=files
        )
        return change.commit.sha

    def _start_branch(self, proposal: Proposal) -> str:
        branch = self._post(
            _Branch, "branches", new_branch_name=proposal.branch, old_ref_name=proposal.base_commit
        )
        return branch.commit.id

    def _find_pull(self, branch: str, base_branch: str) -> PullRequest | None:
        # Gitea's listing ignores a `head` filter. This route also finds one whose branch is gone.
        pull = self._find(Pull, f"pulls/{quote(base_branch, safe='')}/{quote(branch)}")
        if pull is None:
            # A person may have moved it to another base.
            pull = next((each for each in self._own_pulls() if each.head.label == branch), None)
        if pull is None:
            return None
        # If a race opened several, this may be one that was closed as a duplicate. Follow it to the original.
        if pull.state == "closed" and not pull.merged:
            for text in (*self._own_comments(pull.number), pull.body or ""):
                duplicate = _DUPLICATE.fullmatch(text)
                original = self._pull(int(duplicate[1])) if duplicate else None
                if original and original.branch == branch:
                    return original
        return self._pull_request(pull)

    def _own_pulls(self) -> list[Pull]:
        """The bot's 50 newest."""
        newest = self._list(Pull, "pulls", state="all", poster=self._bot, **self._page_size)
        return [pull for pull in newest if self._is_bot(pull.user)]

    def _open(self, proposal: Proposal, head: str) -> PullRequest:
        # Gitea ignores `draft`: a draft is a pull request whose title has this prefix.
        title = _DRAFT_PREFIX + proposal.title if proposal.is_draft else proposal.title
        return self._create_pull(proposal, title=title[:MAX_TITLE_CHARACTERS])

    def _without_duplicates(self, proposal: Proposal, pull: PullRequest) -> PullRequest:
        # Gitea looks for an open pull request and then inserts one, with no lock. The lowest number wins.
        if pull.state != "open":
            return pull
        sides = (proposal.branch, proposal.base_branch)
        twins = [twin for twin in self._own_pulls() if (twin.head.label, twin.base.label) == sides]
        first = min([pull.number, *(twin.number for twin in twins)])
        for twin in twins:
            if twin.number != first and twin.state == "open":
                self._close_with(twin.number, f"Duplicate of #{first}.")
        return pull if pull.number == first else self._existing_pull(first)

    def _comments(self, number: int) -> Iterator[Comment]:
        return iter(self._list(Comment, f"issues/{number}/comments"))  # this route has no pages

    def _request_review(self, number: int, reviewer: str) -> None:
        self._post(RootModel[object], f"pulls/{number}/requested_reviewers", **self._reviewers(reviewer))
        if not self._was_requested(number, reviewer):
            raise ForgeError(f"Gitea ignored the request: give {reviewer} access to {self._repository}")

    def _was_requested(self, number: int, reviewer: str) -> bool:
        owner = self._repository.partition("/")[0]
        for event in self._pages(_Event, f"issues/{number}/timeline"):
            person, team = event.assignee, event.assignee_team
            asked = person.login if person else ""
            if team:
                asked = f"{owner}/{team.name}"
            if event.type == "review_request" and asked.casefold() == reviewer.casefold():
                return True
        return False

    def _statuses(self, commit: str) -> Iterator[Status]:
        # The default order is by the second, and ties could fall between two pages.
        return self._statuses_at(f"statuses/{commit}", sort="highestindex")

    def _branch_of(self, *, ref: str, label: str) -> str:
        return label  # `ref` turns into refs/pull/N/head when the branch is deleted

    def _send_looking(self, request: Request, token: str | None) -> Answer:
        return self._send_as(token or self._token(), request)

    def _send(self, request: Request) -> Answer:
        return self._send_as(self._token(), request)

    def _send_as(self, token: str, request: Request) -> Answer:
        self._rate_limit.check()  # Gitea has none, but a proxy in front of it may
        try:
            response = httpx.request(
                request.method,
                f"{self._url}/api/v1{request.path}",
                params=request.query,
                json=request.body,
                headers={"Authorization": f"token {token}", "User-Agent": "warden"},
                timeout=self._call_lock.timeout(),
                verify=self._tls,
            )
        except httpx.RequestError as error:
            raise self._unanswered(request, error) from None
        text = response.text if response.is_success else response.text.replace(token, "[redacted]")
        self._rate_limit.record(response.status_code, text, response.headers)
        return Answer(status=response.status_code, text=text, headers=response.headers)


def _checked_token(text: str) -> str:
    token = text.strip()
    if token.startswith(PERSONAL_TOKEN_PREFIXES):
        raise BadInput(PERSONAL_TOKEN_REFUSAL)
    if not re.fullmatch(r"[!-~]+", token):
        raise BadInput("forge.token holds no token: put the bot's access token there, and no more")
    return token
