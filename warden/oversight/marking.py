"""Works out what a person means by `warden mark`, and writes the mark to the ledger.

A commit or a pull request is looked up first, so that a typo marks nothing. `re_evaluation.py` acts on the
mark at the next sweep.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Literal

from warden.domain.errors import BadInput, RepositoryError
from warden.domain.pull_requests import PullRequest
from warden.investigation.estate import Estate
from warden.ledger.actors import person
from warden.ledger.chain import Ledger
from warden.ledger.names import FACTS
from warden.redaction import redact_line
from warden.store.paging import every_incident
from warden.store.protocol import Store

_LONGEST = 500
_IMAGE = re.compile(r"[a-z0-9][\w.:/-]*?(:\w[\w.-]{0,127}|(@sha256:[0-9a-f]{64}))", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_NUMBER = re.compile(r"#(\d{1,9})|(\d{1,6})|\w+://\S+/pulls?/(\d{1,9})/?", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class MarkTarget:
    about: Literal["image", "change", "belief"]
    subject: str
    estates: tuple[str, ...] = ()
    commit: str | None = None
    branch: str | None = None


def enter(ledger: Ledger, what: MarkTarget, *, by: str, reason: str, is_lifted: bool = False) -> None:
    reason = redact_line(reason)
    if not 0 < len(reason) <= _LONGEST:
        raise BadInput(f"--reason takes 1 to {_LONGEST} characters. People will read it on pull requests.")
    body = asdict(what) | {"reason": reason, "lifted": is_lifted}
    ledger.append(FACTS, actor=person(by), kind="fact", body=body)


def image_named(text: str) -> MarkTarget:
    if len(text) > _LONGEST or not _IMAGE.fullmatch(text):
        raise BadInput("Name the image as its manifest does, with a tag or a digest: example.com/web:1.4.")
    return MarkTarget(about="image", subject=text)


def change_named(text: str, estates: Mapping[str, Estate], store: Store) -> MarkTarget:
    if number := _NUMBER.fullmatch(text):
        found = list(_pull_requests(int(number[1] or number[2] or number[3]), text, estates))
    elif _COMMIT.fullmatch(text := text.lower()):
        found = list(_commits(text, estates, store))
    else:
        raise BadInput(
            "Name a commit by at least 7 characters of its id, or a pull request by number or URL."
        )
    if not found:
        raise BadInput(
            f"No estate's repository has the change {text}. A pull request needs the `forge` settings, "
            "and a repository's first commit can't be marked."
        )
    if len({each.subject for each in found}) > 1:
        raise BadInput(f"{text} is a different change in several estates. Choose one with --estate.")
    return replace(found[0], estates=tuple(name for each in found for name in each.estates))


def _pull_requests(number: int, text: str, estates: Mapping[str, Estate]) -> Iterator[MarkTarget]:
    for estate in estates.values():
        pull_request = estate.forge.pull_request(number) if estate.forge else None
        if pull_request and ("://" not in text or pull_request.url == text.rstrip("/")):
            yield _of_pull_request(pull_request, estate)


def _commits(start: str, estates: Mapping[str, Estate], store: Store) -> Iterator[MarkTarget]:
    # After a squash, and before any merge, the base branch lacks Warden's own commit.
    wardens = {
        each.estate: each.pull_request.number
        for each in every_incident(store)
        if each.pull_request and each.offer and (each.offer.commit or "").startswith(start)
    }
    for estate in estates.values():
        if estate.forge and estate.name in wardens:
            yield _of_pull_request(estate.forge.pull_request(wardens[estate.name]), estate)
            continue
        repository = estate.gitops.repository
        repository.head()  # fetches, and raises if the repository is out of reach
        try:
            (revision,) = repository.between(f"{start}^", start, (), 1)
        except RepositoryError:
            continue
        if (sha := revision.commit.sha).startswith(start):  # and not a branch of that name
            yield MarkTarget(about="change", subject=sha, estates=(estate.name,), commit=sha)


def _of_pull_request(pull_request: PullRequest, estate: Estate) -> MarkTarget:
    return MarkTarget(
        about="change",
        subject=pull_request.url,
        estates=(estate.name,),
        commit=pull_request.merge_commit if pull_request.state == "merged" else None,
        branch=pull_request.branch,
    )
