"""What Warden remembers about each service, and a preview of what revoking a belief would change."""

from datetime import datetime
from functools import lru_cache

from pydantic import BaseModel

from warden.assembly.service import Service
from warden.domain.beliefs import Belief, Influence, Rank
from warden.domain.errors import DamagedMemory
from warden.ledger.names import MEMORY_PREFIX
from warden.memory.history import BeliefHistory
from warden.memory.memory import Memory
from warden.memory.rewind import Replay, rewind
from warden.web.views.paging import page_of

_GLIMPSE = 5


class Revoked(BaseModel):
    by: str
    reason: str
    time: datetime


class ShownBelief(BaseModel):
    belief: Belief
    headline: str
    reach: Influence | None  # the most that it may do now. None once it no longer stands
    can_confirm: bool
    citations: int
    revoked: Revoked | None
    row: str  # the first id of the earliest belief that it stands for, which a confirmation doesn't change
    repeats: list[Belief]  # on a page, others that say the same. The API lists each by itself


class ServiceMemory(BaseModel):
    """The highest rank comes first, and then the newest."""

    key: str
    estate: str | None
    workload: str | None
    damage: str | None
    beliefs: list[ShownBelief]
    total: int
    next: int | None  # pass it as `skip`


class Memories(BaseModel):
    services: list[ServiceMemory]
    next: int | None


class Replayed(BaseModel):
    replay: Replay
    sentence: str


class Preview(BaseModel):
    belief: ShownBelief
    decisions: list[Replayed]  # those that would change come first
    total: int
    would_change: int
    gone: list[str]
    next: int | None


def memories(service: Service, limit: int, skip: int = 0) -> Memories:
    """The services whose memory changed last, each with its first few beliefs."""
    page, following = page_of(service.fleet.memory.chains(), limit, skip)
    keys = (chain.removeprefix(MEMORY_PREFIX) for chain in page)
    return Memories(services=[remembered(service, key, _GLIMPSE) for key in keys], next=following)


def memories_by_name(service: Service, limit: int, skip: int = 0) -> Memories:
    """The services in order of name, for the dashboard.

    In order of last change, confirming a belief would move its row and put another button under the pointer.
    """
    memory = service.fleet.memory
    page, following = page_of(sorted(memory.chains(), key=lambda chain: _name(memory, chain)), limit, skip)
    keys = (chain.removeprefix(MEMORY_PREFIX) for chain in page)
    return Memories(
        services=[remembered(service, key, _GLIMPSE, folded=True) for key in keys], next=following
    )


def remembered(
    service: Service, key: str, limit: int, skip: int = 0, *, folded: bool = False
) -> ServiceMemory:
    """With `folded`, repeats share a row, and the rows go by their first mention, newest first."""
    memory, now = service.fleet.memory, service.fleet.clock()
    try:
        history, damage = memory.read(MEMORY_PREFIX + key), None
    except DamagedMemory as error:
        history, damage = None, str(error)
    beliefs = sorted(
        history.listed if history else (),
        key=lambda each: (each.standing != "held", -list(Rank).index(each.rank)),
    )
    rows = _folded(beliefs) if folded else [[each] for each in beliefs]
    page, following = page_of(rows, limit, skip)
    return ServiceMemory(
        key=key,
        estate=beliefs[0].estate if beliefs else None,
        workload=beliefs[0].workload if beliefs else None,
        damage=damage,
        beliefs=[_shown(history, each, now) for each in page if history],
        total=len(beliefs),
        next=following,
    )


def preview(service: Service, belief_id: str, limit: int = 100, skip: int = 0) -> Preview:
    """What revoking it would change. Raises BadInput if there is no such belief."""
    memory = service.fleet.memory
    history, found = memory.of_belief(belief_id), rewind(memory, belief_id)
    decisions = sorted(found.decisions, key=lambda each: not each.would_change)
    page, following = page_of(decisions, limit, skip)
    return Preview(
        belief=_shown(history, [history.current(belief_id)], service.fleet.clock()),
        decisions=[Replayed(replay=each, sentence=each.sentence) for each in page],
        total=len(decisions),
        would_change=sum(each.would_change for each in decisions),
        gone=found.gone,
        next=following,
    )


def _shown(history: BeliefHistory, alike: list[Belief], now: datetime) -> ShownBelief:
    belief, *repeats = alike
    is_held = belief.standing == "held"
    entry = next(
        (history.revocations[each] for each in history.ids_of(belief.id) if each in history.revocations), None
    )
    revoked = None
    if entry:
        time = datetime.fromisoformat(entry.time)
        revoked = Revoked(by=entry.actor_name, reason=entry.body["reason"], time=time)
    return ShownBelief(
        belief=belief,
        headline=belief.headline,
        reach=belief.reach(now) if is_held else None,
        can_confirm=is_held and belief.rank is not Rank.CONFIRMED,
        citations=len(history.cited_by(belief.id)),
        revoked=revoked,
        row=history.id_at(_first_position(alike)),
        repeats=repeats,
    )


def _folded(beliefs: list[Belief]) -> list[list[Belief]]:
    rows: dict[object, list[Belief]] = {}
    for each in beliefs:
        # A revoked one has a reason of its own to show.
        gist = each.id if each.standing == "revoked" else (each.claim, each.about, each.text)
        rows.setdefault(gist, []).append(each)
    return sorted(rows.values(), key=_first_position, reverse=True)


def _first_position(alike: list[Belief]) -> int:
    """Where the earliest of these beliefs stands in its chain. An id ends with that position."""
    return min(int(name.rpartition("-")[2]) for each in alike for name in (*each.earlier_ids, each.id))


def _name(memory: Memory, chain: str) -> tuple[str, ...]:
    try:
        return _name_once(memory, chain)
    except DamagedMemory:
        return ()  # so that it comes first


@lru_cache(maxsize=10_000)
def _name_once(memory: Memory, chain: str) -> tuple[str, ...]:
    first = next(iter(memory.read(chain).beliefs.values()), None)
    return (first.workload, first.estate) if first else ()
