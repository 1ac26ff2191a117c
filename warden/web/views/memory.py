from datetime import datetime

from pydantic import BaseModel

from warden.assembly.service import Service
from warden.domain.beliefs import Belief, Influence, Rank
from warden.domain.errors import DamagedMemory
from warden.ledger.names import MEMORY_PREFIX
from warden.memory.book import Book
from warden.memory.rewind import Replay, rewind
from warden.web.views.paging import page_of

_GLIMPSE = 5


class ShownBelief(BaseModel):
    belief: Belief
    headline: str
    reach: Influence | None  # the most that it may do now. None once it no longer stands
    can_confirm: bool
    citations: int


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


def remembered(service: Service, key: str, limit: int, skip: int = 0) -> ServiceMemory:
    memory, now = service.fleet.memory, service.fleet.clock()
    try:
        book, damage = memory.read(MEMORY_PREFIX + key), None
    except DamagedMemory as error:
        book, damage = None, str(error)
    beliefs = sorted(
        book.listed if book else (),
        key=lambda each: (each.standing != "held", -list(Rank).index(each.rank)),
    )
    page, following = page_of(beliefs, limit, skip)
    return ServiceMemory(
        key=key,
        estate=beliefs[0].estate if beliefs else None,
        workload=beliefs[0].workload if beliefs else None,
        damage=damage,
        beliefs=[_shown(book, each, now) for each in page if book],
        total=len(beliefs),
        next=following,
    )


def preview(service: Service, belief_id: str, limit: int = 100, skip: int = 0) -> Preview:
    """What revoking it would change. Raises BadInput if there is no such belief."""
    memory = service.fleet.memory
    book, found = memory.book_of(belief_id), rewind(memory, belief_id)
    decisions = sorted(found.decisions, key=lambda each: not each.would_change)
    page, following = page_of(decisions, limit, skip)
    return Preview(
        belief=_shown(book, book.current(belief_id), service.fleet.clock()),
        decisions=[Replayed(replay=each, sentence=each.sentence) for each in page],
        total=len(decisions),
        would_change=sum(each.would_change for each in decisions),
        gone=found.gone,
        next=following,
    )


def _shown(book: Book, belief: Belief, now: datetime) -> ShownBelief:
    is_held = belief.standing == "held"
    return ShownBelief(
        belief=belief,
        headline=belief.headline,
        reach=belief.reach(now) if is_held else None,
        can_confirm=is_held and belief.rank is not Rank.CONFIRMED,
        citations=len(book.cited_by(belief.id)),
    )
