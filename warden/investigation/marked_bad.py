"""The images and commits that people have marked as bad, which Warden must never propose.

A mark is an entry in the ledger and is stored nowhere else, so the present marks are found by replaying those
entries. `refuse_marked` runs just before each write, so a mark also stops an incident that is already under
way.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from warden.comparison.objects import compare
from warden.domain.changes import Delta
from warden.domain.corrections import LateFact
from warden.domain.errors import Declined, RenderError, StorageError, Withheld
from warden.domain.incidents import Incident
from warden.domain.objects import at, leaves
from warden.domain.pull_requests import BRANCH_PREFIX
from warden.investigation.estate import Estate
from warden.ledger.chain import Ledger
from warden.ledger.names import FACTS

_logger = logging.getLogger(__name__)


class MarkedBad(Withheld, Declined):
    rule = "marked"


def marked(ledger: Ledger) -> list[LateFact]:
    """The marks in force, oldest first. Marking a thing twice keeps the first mark."""
    facts: dict[str, LateFact] = {}
    for entry in ledger.of_incident(FACTS):
        body = entry.body
        try:
            fact = LateFact(
                id=f"fact-{entry.position}",
                about=body["about"],
                subject=body["subject"],
                by=entry.actor_name,
                reason=body["reason"],
                time=datetime.fromisoformat(entry.time),
                estates=tuple(body["estates"]),
                commit=body["commit"],
                branch=body["branch"],
            )
            if body["lifted"]:
                facts.pop(fact.subject, None)
            else:
                facts.setdefault(fact.subject, fact)
        except (KeyError, TypeError, ValueError) as error:
            raise StorageError("The ledger holds a damaged fact. Run `warden ledger verify`.") from error
    return list(facts.values())


def refuse_marked(
    ledger: Ledger,
    estate: Estate,
    incident: Incident,
    deltas: Sequence[Delta],
    cause: Callable[[], str] | None = None,
) -> None:
    """Raises MarkedBad if a patch with these deltas, or for this cause, would bring a marked thing in."""
    if fact := mark_against(ledger, estate, incident, deltas, cause):
        raise MarkedBad(f"Warden won't propose the change that it found, since {fact}")


def mark_against(
    ledger: Ledger,
    estate: Estate,
    incident: Incident,
    deltas: Sequence[Delta],
    cause: Callable[[], str] | None = None,
) -> LateFact | None:
    fetch_once = cache(lambda: estate.gitops.repository.head())
    for fact in marked(ledger):
        if fact.commit and estate.name in fact.estates:
            fetch_once()  # the commit may be newer than the diagnosis
        branch = fact.branch if estate.name in fact.estates else None
        is_again = cause and branch and branch.startswith(f"{BRANCH_PREFIX}{cause()}")
        if is_again or brought_in(fact, estate, incident, deltas):
            return fact
    return None


def brought_in(fact: LateFact, estate: Estate, incident: Incident, deltas: Sequence[Delta]) -> list[Delta]:
    """Those deltas that set the marked image, or a value that the marked commit set."""
    if fact.about == "image":
        return [each for each in deltas if any(is_image(fact.subject, image) for image in _images(each))]
    made = _made_by(fact, estate, incident)
    return [delta for delta in deltas if any(_sets_the_same(delta, each) for each in made)]


def is_image(marked_image: str, image: str) -> bool:
    """Whether two references name one image: by digest if both have one, and otherwise by name and tag."""
    (name, tag, digest), (other_name, other_tag, other_digest) = _parts(marked_image), _parts(image)
    if digest and other_digest:
        return digest == other_digest
    return bool(tag) and (name, tag) == (other_name, other_tag)


def _parts(image: str) -> tuple[str, str | None, str]:
    """The name, tag and digest, with Docker Hub's defaults normalised: `nginx` has the tag `latest`."""
    tagged, _, digest = image.partition("@")
    name, _, tag = tagged.rpartition(":") if ":" in tagged.rpartition("/")[2] else (tagged, "", "")
    name = name.removeprefix("index.").removeprefix("docker.io/").removeprefix("library/")
    return name, tag or (None if digest else "latest"), digest


def _images(delta: Delta) -> Iterable[str]:
    return (str(value) for path, value in leaves(delta.new, delta.path) if path[-1:] == ("image",) and value)


def _made_by(fact: LateFact, estate: Estate, incident: Incident) -> list[Delta]:
    """What the marked commit changed in this incident's environment."""
    if not (fact.commit and estate.name in fact.estates and incident.diagnosis and incident.workload):
        return []
    gitops = estate.gitops
    environment = gitops.environment(incident.diagnosis.sources, incident.workload.namespace)
    (revision,) = gitops.repository.between(f"{fact.commit}^", fact.commit, (), 1)
    try:
        before, after = (environment.render(gitops.at(c)).objects for c in (revision.parents[0], fact.commit))
    except RenderError as error:  # as when the environment is younger than the commit
        _logger.warning(
            "%s isn't compared with %s, which doesn't render: %s", incident.id, fact.commit, error
        )
        return []
    return compare(before, after)


def _sets_the_same(one: Delta, other: Delta) -> bool:
    outer, inner = sorted((one, other), key=lambda delta: len(delta.path))
    if outer.ref != inner.ref or inner.path[: len(outer.path)] != outer.path:
        return False
    value: Any = at(outer.new, *inner.path[len(outer.path) :])
    # Two removals are alike only if they remove the same thing.
    return bool(value == inner.new and (value not in (None, []) or outer.old == inner.old))
