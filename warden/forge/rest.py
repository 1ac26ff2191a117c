"""What the GitHub and Gitea adapters share: requests, paging, and turning a refusal into advice.

A `Request` can only be a GET, a POST, or a PATCH of a pull request's state. GitHub merges with PUT, so a
merge there can't even be expressed.
"""

import base64
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import AliasChoices, BaseModel, Field, RootModel, ValidationError

from warden.domain.errors import BadInput, ForgeError
from warden.domain.pull_requests import Proposal, PullRequest
from warden.forge.proposing import Conflict, ProposingForge, Unanswered
from warden.forge.rate_limits import RateLimit, is_rate_limit
from warden.forge.statuses import Status
from warden.forge.trees import Entry

Shape = TypeVar("Shape", bound=BaseModel)

_MAX_PAGES = 20


@dataclass(frozen=True, kw_only=True)
class Request:
    method: Literal["GET", "POST", "PATCH"]
    path: str
    query: Mapping[str, str] = field(default_factory=dict)
    body: Mapping[str, object] | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


@dataclass(frozen=True, kw_only=True)
class Answer:
    status: int
    text: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)  # names in lower case

    @property
    def is_rate_limit(self) -> bool:
        return is_rate_limit(self.status, self.text, self.headers)


class GitObject(BaseModel):
    sha: str


class TreeEntry(GitObject):
    path: str
    mode: str

    def entry(self) -> Entry:
        return Entry(mode=self.mode, sha=self.sha)


class Account(BaseModel):
    login: str


class Pull(BaseModel):
    number: int
    html_url: str
    state: Literal["open", "closed"]
    draft: bool = False
    body: str | None
    user: Account | None
    merged: bool
    merged_by: Account | None
    merge_commit_sha: str | None

    class Side(BaseModel):
        ref: str
        label: str
        sha: str

    head: Side
    base: Side


class Comment(BaseModel):
    body: str = ""
    user: Account | None


class _Blob(BaseModel):
    content: str | None  # in Base64. Gitea leaves it out for a large file


class _ListedCommit(GitObject):
    parents: list[GitObject] | None


class _Status(BaseModel):
    id: int
    context: str
    state: str = Field(validation_alias=AliasChoices("state", "status"))  # GitHub's name, and Gitea's
    description: str | None
    target_url: str | None
    creator: Account | None


class _ErrorBody(BaseModel):
    class Detail(BaseModel):
        message: str = ""

    message: str
    errors: list[Detail | str] | None = None


class RestForge(ProposingForge):
    _name: str
    _credential_remedy: str
    _permission_remedy: str
    _page_size: Mapping[str, str]

    def __init__(self, *, url: str, repository: str) -> None:
        if not re.fullmatch(r"\w[\w.-]*/(?!\.+$)[\w.-]+", repository, re.ASCII):
            raise BadInput("forge.repository is not a repository's name: write it as OWNER/NAME")
        super().__init__(repository)
        self._url = _checked_url(url)
        self._rate_limit = RateLimit(self._name)

    @property
    def repository(self) -> str:
        return self._repository

    def look(self, shape: type[Shape], path: str, *, token: str | None = None, **query: str) -> Shape | None:
        """Reads any path of the API, as the bot or with another token.

        None means absent, or hidden from it.
        """
        request = Request(method="GET", path=path, query=query)
        with self._call_lock.held():
            answer = self._send_looking(request, token)
        if answer.status == 404 or (answer.status == 403 and not answer.is_rate_limit):
            return None
        if token and answer.status == 401:
            raise ForgeError(f"{self._name} rejected the administrator's token: give a current one")
        return self._read(shape, request, answer)

    def look_through(self, shape: type[Shape], path: str) -> list[Shape] | None:
        """Every page of a listing, as the bot."""
        found: list[Shape] = []
        listing = RootModel[list[shape] | None]  # type: ignore[valid-type]
        for number in range(1, _MAX_PAGES + 1):
            if (page := self.look(listing, path, token=None, page=str(number), **self._page_size)) is None:
                return None
            if not page.root:
                return found
            found += page.root
        raise ForgeError(f"{path} has {_MAX_PAGES} pages or more: look at it by hand")

    @abstractmethod
    def _send_looking(self, request: Request, token: str | None) -> Answer: ...

    @abstractmethod
    def _send(self, request: Request) -> Answer:
        """Send it once, with credentials. The answer's text must not repeat them."""

    @abstractmethod
    def _branch_of(self, *, ref: str, label: str) -> str: ...

    @abstractmethod
    def _comments(self, number: int) -> Iterator[Comment]: ...

    def _pull(self, number: int) -> PullRequest | None:
        pull = self._find(Pull, f"pulls/{number}")
        return self._pull_request(pull) if pull else None

    def _create_pull(self, proposal: Proposal, **fields: object) -> PullRequest:
        pull = self._post(
            Pull, "pulls", body=proposal.body, head=proposal.branch, base=proposal.base_branch, **fields
        )
        return self._pull_request(pull)

    def _pull_request(self, pull: Pull) -> PullRequest:
        return PullRequest(
            number=pull.number,
            url=pull.html_url,
            branch=self._branch_of(ref=pull.head.ref, label=pull.head.label),
            state="merged" if pull.merged else pull.state,
            merged_by=pull.merged_by.login if pull.merged_by else None,
            # Until the merge, GitHub reports a trial merge here.
            merge_commit=pull.merge_commit_sha if pull.merged else None,
            head=pull.head.sha or None,
            draft=pull.draft,
        )

    def _blob(self, sha: str) -> bytes:
        return base64.b64decode(self._get(_Blob, f"git/blobs/{sha}").content or "")

    def _commits_of(self, pull: PullRequest) -> Mapping[str, Sequence[str]]:
        # One page. A branch with more commits than that is a person's work.
        commits = self._list(_ListedCommit, f"pulls/{pull.number}/commits", **self._page_size)
        return {commit.sha: [parent.sha for parent in commit.parents or ()] for commit in commits}

    def _comment(self, number: int, text: str) -> None:
        self._post(Comment, f"issues/{number}/comments", body=text)

    def _own_comments(self, number: int) -> Iterator[str]:
        return (comment.body for comment in self._comments(number) if self._is_bot(comment.user))

    def _is_bot(self, account: Account | None) -> bool:
        return account is not None and account.login.casefold() == self._bot.casefold()

    def _close(self, number: int) -> None:
        path = f"/repos/{self._repository}/pulls/{number}"
        request = Request(method="PATCH", path=path, body={"state": "closed"})
        self._read(Pull, request, self._send(request))

    def _reviewers(self, reviewer: str) -> dict[str, list[str]]:
        """The body of a review request. It names a team without its organisation."""
        organisation, _, team = reviewer.partition("/")
        if not team:
            return {"reviewers": [reviewer]}
        if organisation.casefold() != self._repository.partition("/")[0].casefold():
            raise ForgeError(f"{organisation} doesn't own {self._repository}: name one of its owner's teams")
        return {"team_reviewers": [team]}

    def _statuses_at(self, path: str, /, **query: str) -> Iterator[Status]:
        for status in self._pages(_Status, path, **query):
            yield Status(
                id=status.id,
                context=status.context,
                state=status.state,
                description=status.description or "",
                url=status.target_url,
                creator=status.creator.login if status.creator else None,
            )

    def _pages(self, shape: type[Shape], path: str, /, **query: str) -> Iterator[Shape]:
        # Until an empty page, because a server may be set to give shorter pages than were asked for.
        for page in range(1, _MAX_PAGES + 1):
            items = self._list(shape, path, page=str(page), **self._page_size, **query)
            if not items:
                return
            yield from items
        raise ForgeError(f"{path} in {self._repository} has {_MAX_PAGES} pages or more: look at it by hand")

    def _list(self, shape: type[Shape], path: str, /, **query: str) -> list[Shape]:
        # Gitea writes some empty lists as null.
        listing = self._get(RootModel[list[shape] | None], path, **query)  # type: ignore[valid-type]
        return listing.root or []

    def _get(self, shape: type[Shape], path: str, /, **query: str) -> Shape:
        request = Request(method="GET", path=f"/repos/{self._repository}/{path}", query=query)
        return self._read(shape, request, self._send(request))

    def _find(self, shape: type[Shape], path: str, /, **query: str) -> Shape | None:
        request = Request(method="GET", path=f"/repos/{self._repository}/{path}", query=query)
        answer = self._send(request)
        return None if answer.status == 404 else self._read(shape, request, answer)

    def _post(self, shape: type[Shape], path: str, /, **body: object) -> Shape:
        request = Request(method="POST", path=f"/repos/{self._repository}/{path}", body=body)
        return self._read(shape, request, self._send(request))

    def _read(self, shape: type[Shape], request: Request, answer: Answer) -> Shape:
        if answer.status not in (200, 201):
            raise self._refusal(request, answer)
        try:
            return shape.model_validate_json(answer.text)
        except ValidationError:
            # Not chained: pydantic quotes the answer, which may hold a token.
            raise ForgeError(
                f"The answer to {request} is not {self._name}'s: check that forge.url ({self._url}) is right"
            ) from None

    def _refusal(self, request: Request, answer: Answer) -> ForgeError:
        status = answer.status
        cause = f"{self._name} answered {status} to {request}{_reason_in(answer)}"
        if status >= 500:
            return Unanswered(f"{cause}: check its health, then try again")
        if answer.is_rate_limit:
            return ForgeError(f"{cause}: this is a rate limit, so try again later")
        if status == 401:
            return ForgeError(f"{cause}: {self._credential_remedy}")
        if status == 403:
            return ForgeError(f"{cause}: {self._permission_remedy}")
        if status in (409, 412, 422):
            if request.method == "PATCH" or request.path.endswith(("/comments", "/requested_reviewers")):
                return Conflict(f"{cause}: look at the pull request, and at who has access to it")
            return Conflict(f"{cause}: check that the branch rules let Warden create warden/* branches")
        return ForgeError(f"{cause}: check forge.url and forge.repository, and that Warden has access")

    def _unanswered(self, request: Request, error: Exception) -> Unanswered:
        return Unanswered(
            f"{self._name} at {self._url} didn't answer {request} ({type(error).__name__}): "
            "check forge.url and the network, then try again"
        )


def basic_authorization(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def _checked_url(url: str) -> str:
    """Errors quote the address, so it must hold no credential. These refusals don't quote it."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\x00-\x20@?#]", url):
        raise BadInput("forge.url is not usable: write it as https://HOST[/PATH], with no credentials in it")
    return url.rstrip("/")


def _reason_in(answer: Answer) -> str:
    try:
        body = _ErrorBody.model_validate_json(answer.text)
    except ValidationError:
        return ""  # a proxy's error page says no more than its status
    details = [error if isinstance(error, str) else error.message for error in body.errors or ()]
    words = "; ".join(filter(None, [body.message, *details])).split()
    return f" ({' '.join(filter(str.isprintable, words))[:300]})" if words else ""
