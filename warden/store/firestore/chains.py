"""The ledger's chains in Firestore.

An entry's document id comes from its place in its chain, and a checkpoint's from its number. Creating a
document fails if it exists, so only one writer can take each place. An append touches only its own chain's
documents, so incidents don't slow each other down.
"""

from collections.abc import Callable, Iterator, Sequence
from collections.abc import Collection as Many
from contextlib import suppress
from functools import partial

from warden.domain.errors import StorageError
from warden.store.calls import LABELS, CallFilter
from warden.store.chains import ChainLink, Checkpoint, Head, Labels, labels_of
from warden.store.firestore.documents import (
    PAGE,
    STORE_TIME,
    Document,
    Documents,
    Write,
    WriteConflict,
    id_of,
)
from warden.store.firestore.payloads import packed, unpacked
from warden.store.firestore.queries import Collection, Query

_CHECKPOINTS_IN_A_PAGE = 20
_CALLS_BY = {
    "kind": Query.CALLS_OF_KIND,
    "agent": Query.CALLS_OF_AGENT,
    "tool": Query.CALLS_OF_TOOL,
    "rule": Query.CALLS_OF_RULE,
    "estate": Query.CALLS_OF_ESTATE,
}


class FirestoreChains:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def append(self, incident: str, following: Callable[[ChainLink | None], tuple[ChainLink, Head]]) -> None:
        def change() -> None:
            link, head = following(self.last(incident))
            fields = {
                "incident": link.incident,
                "position": link.position,
                "kind": link.kind,
                "record": packed(f"Entry {link.position} of {incident}", link.content.encode()),
                "hash": link.hash,
                "written": STORE_TIME,
                **labels_of(link),
            }
            self._documents.commit(
                Write(Collection.ENTRIES, _place(incident, link.position), fields, "absent"),
                Write(Collection.HEADS, id_of(incident), {**vars(head), "is_signed": False}),
            )

        self._documents.retry_on_conflict(change)

    def of_incident(self, incident: str, start: int = 0) -> list[ChainLink]:
        found = self._documents.find(Query.ENTRIES_OF_INCIDENT, incident, bounds=[(">=", start)])
        return [_link(each) for each in reversed(found)]

    def last(self, incident: str) -> ChainLink | None:
        return next(map(_link, self._documents.find(Query.ENTRIES_OF_INCIDENT, incident, limit=1)), None)

    def newest(self, kinds: Many[str], limit: int) -> list[ChainLink]:
        found = self._documents.find(Query.ENTRIES_OF_KIND, list(kinds), limit=limit) if kinds else []
        return [_link(each) for each in found]

    def calls(self, matching: CallFilter, limit: int) -> list[ChainLink]:
        # Firestore merges indexes only for equalities and an order, so neither end of the time is a filter.
        also = {_CALLS_BY[name]: value for name, value in matching.facets.items()}
        found = self._documents.find(Query.CALLS, also=also, after=[matching.before], limit=limit)
        return [_link(each) for each in found if each["turn"] >= matching.since]

    def heads(self, prefix: str) -> list[Head]:
        found = self._documents.find(Query.HEADS, bounds=[(">=", prefix), ("<", f"{prefix}\U0010ffff")])
        return list(map(_head, found))

    def links(self) -> Iterator[ChainLink]:
        return (link for link, _ in self.labelled_links())

    def labelled_links(self) -> Iterator[tuple[ChainLink, Labels]]:
        after: tuple[object, ...] = ()
        while page := self._documents.find(Query.ENTRIES, after=after, limit=PAGE):
            yield from ((_link(each), _labels(each)) for each in page)
            after = page[-1]["incident"], page[-1]["position"]

    def keep_rules(self, digest: str, content: str) -> None:
        def change() -> None:
            if not (found := self._documents.get(Collection.RULES, digest)):
                self._documents.commit(found.changed(record=packed("The rules", content.encode())))

        self._documents.retry_on_conflict(change)

    def rules(self, digest: str) -> str | None:
        found = self._documents.get(Collection.RULES, digest)
        return _content(found) if found else None

    def unsigned_heads(self, limit: int) -> list[Head]:
        return list(map(_head, self._documents.find(Query.HEADS_BY_STATE, False, limit=limit)))

    def closed_heads(self) -> Iterator[tuple[Head, int]]:
        after: tuple[object, ...] = ()
        while page := self._documents.find(Query.CLOSED_HEADS, after=after, limit=PAGE):
            yield from ((_head(each), each["checkpoint"]) for each in page)
            after = (page[-1]["closed"],)

    def add_checkpoint(self, checkpoint: Checkpoint, heads: Sequence[Head], removed: Sequence[Head]) -> bool:
        fields = {
            "number": checkpoint.number,
            "record": packed(f"Checkpoint {checkpoint.number}", checkpoint.content.encode()),
            "hash": checkpoint.hash,
            "signature": checkpoint.signature,
        }
        going = self._unchanged_heads(removed)
        if len(going) < len(removed):
            return False
        places = (_place(head.incident, at) for head in removed for at in range(1, head.position + 1))
        try:
            self._documents.commit(
                Write(Collection.CHECKPOINTS, id_of(str(checkpoint.number)), fields, "absent"),
                *(each.removed() for each in going),
                *(Write(Collection.ENTRIES, place, None) for place in places),
            )
        except WriteConflict:
            return False
        # In a commit of its own, so that a busy chain can't starve the checkpoint. A head that stays
        # unmarked is only signed again.
        self._documents.retry_on_conflict(partial(self._mark_as_signed, heads, checkpoint.number))
        return True

    def checkpoint(self, number: int) -> Checkpoint | None:
        found = self._documents.get(Collection.CHECKPOINTS, str(number))
        return _checkpoint(found) if found else None

    def last_checkpoint(self) -> Checkpoint | None:
        return next(map(_checkpoint, self._documents.find(Query.NEWEST_CHECKPOINTS, limit=1)), None)

    def checkpoints(self, after: int = 0) -> Iterator[Checkpoint]:
        while page := self._documents.find(Query.CHECKPOINTS, after=[after], limit=_CHECKPOINTS_IN_A_PAGE):
            yield from map(_checkpoint, page)
            after = page[-1]["number"]

    def _unchanged_heads(self, heads: Sequence[Head]) -> list[Document]:
        stored = self._documents.get_all(Collection.HEADS, [head.incident for head in heads])
        return [each for each, head in zip(stored, heads, strict=True) if each and each["hash"] == head.hash]

    def _mark_as_signed(self, heads: Sequence[Head], number: int) -> None:
        def marked(head: Document) -> Write:
            # Only a closed head has this field, which orders them with no composite index.
            closed = {"closed": f"{number:020} {head.id}"} if head["is_closed"] else {}
            return head.changed(is_signed=True, checkpoint=number, **closed)

        self._documents.commit(*map(marked, self._unchanged_heads(heads)))


def _place(incident: str, position: int) -> str:
    return id_of(f"{position} {incident}")


def _link(entry: Document) -> ChainLink:
    return ChainLink(entry["incident"], entry["position"], entry["kind"], _content(entry), entry["hash"])


def _labels(entry: Document) -> Labels:
    labels = {name: entry.fields[name] for name in LABELS if entry.fields.get(name) is not None}
    # An entry without this field is left out of `newest`, so its absence counts as a wrong label.
    return labels if "written" in entry.fields else labels | {"written": None}


def _head(head: Document) -> Head:
    return Head(head["incident"], head["position"], head["hash"], head["time"], head["is_closed"])


def _checkpoint(found: Document) -> Checkpoint:
    return Checkpoint(found["number"], _content(found), found["hash"], found["signature"])


def _content(found: Document) -> str:
    """A damaged record reads as empty, which matches no hash, so that verifying can say where it is."""
    with suppress(StorageError):
        return unpacked(str, found["record"])
    return ""
