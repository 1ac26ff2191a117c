"""The store in Firestore. Each record is JSON, and the fields beside it are what queries need.

Most writes define a `change` that reads and then commits on condition that nothing has changed, and hand it
to `retry_on_conflict`. No document is written by every request, since Firestore takes few writes a second to
each one.
"""

import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import islice

from pydantic import TypeAdapter

from warden.domain.errors import LeaseLost
from warden.domain.incidents import Incident, Stage
from warden.store.calls import sort_key_at
from warden.store.caps import cap_reached, reservation_of
from warden.store.firestore.documents import (
    PAGE,
    Bound,
    Document,
    Documents,
    Write,
    WriteConflict,
    id_of,
    in_commits,
)
from warden.store.firestore.payloads import packed, unpacked
from warden.store.firestore.queries import Collection, Query
from warden.store.firestore.search import Searcher
from warden.store.records import (
    Cap,
    Caps,
    IncidentSummary,
    Lease,
    Notice,
    ReceivedAlert,
    Spending,
    Tick,
    incident_lease,
    summary_of,
)
from warden.store.search import EVERYTHING, Search, alert_labels, incident_labels

_ALERT, _INCIDENT, _NOTICE = TypeAdapter(ReceivedAlert), TypeAdapter(Incident), TypeAdapter(Notice)
_MOST_ALTERNATIVES = 30  # in one filter
_INDEXED_CHARACTERS = 300  # an index keeps a text's first 1,500 bytes


class FirestoreStore:
    name = "firestore"

    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._find, self._commit = documents.find, documents.commit

    def receive(self, alerts: Sequence[ReceivedAlert]) -> None:
        """A large delivery takes several commits. If one fails, sending it again stores the rest."""
        arrival, names, writes = time.time_ns(), {}, []
        for position, each in enumerate(alerts):
            if (identity := id_of(each.id)) in names:
                continue
            names[identity] = each.id
            fields = {
                "order": f"{sort_key_at(each.time)} {arrival} {position:06} {identity[:8]}",
                "estate": each.estate,
                "holds_alert": each.alert is not None,
                "is_waiting": each.disposition is None,
                "disposition": each.disposition,
                "incident": each.incident,
                "record": packed(f"Alert {each.id}", _ALERT.dump_json(each)),
                **alert_labels(each)._asdict(),
            }
            writes.append(Write(Collection.ALERTS, identity, fields, "absent"))

        def add_missing(commit: list[Write]) -> None:
            stored = self._documents.get_all(Collection.ALERTS, [names[w.id] for w in commit], ["order"])
            self._commit(*(write for write, found in zip(commit, stored, strict=True) if not found))

        for commit in in_commits(writes):
            try:
                self._commit(*commit)
            except WriteConflict:  # a redelivery
                self._documents.retry_on_conflict(partial(add_missing, commit))

    def unrouted(self, estate: str | None, limit: int) -> list[ReceivedAlert]:
        if estate is None:
            return list(map(_received, self._find(Query.ALERTS_BY_STATE, True, limit=limit)))
        return list(map(_received, self._find(Query.ALERTS_OF_ESTATE, True, estate, limit=limit)))

    def dispose(self, alert_ids: Sequence[str], disposition: str, incident_id: str | None = None) -> None:
        def change(names: list[str]) -> None:
            stored = self._documents.get_all(Collection.ALERTS, names, ["is_waiting"])
            said = {"is_waiting": False, "disposition": disposition, "incident": incident_id}
            waiting = (each for each in stored if each and each["is_waiting"])
            self._documents.commit_groups([[each.changed(**said)] for each in waiting])

        unique = list(dict.fromkeys(alert_ids))
        for start in range(0, len(unique), PAGE):
            self._documents.retry_on_conflict(partial(change, unique[start : start + PAGE]))

    def alerts(
        self, limit: int, before: str | None = None, search: Search = EVERYTHING
    ) -> list[ReceivedAlert]:
        return list(map(_received, self._page(Query.ALERTS, limit, before, search)))

    def alerts_of(self, incident_id: str, limit: int) -> list[ReceivedAlert]:
        # Sorted here, so that the query needs no composite index.
        found = self._find(Query.ALERTS_OF_INCIDENT, incident_id, limit=limit)
        return list(map(_received, sorted(found, key=lambda each: each["order"])))

    def alert_count(self) -> int:
        return self._documents.count(Query.ALERTS_BY_CONTENT, True)

    def latest(self, key: str) -> Incident | None:
        found = self._documents.get(Collection.LATEST, key)
        return self.incident(found["incident"]) if found else None

    def open(self, incident: Incident, key: str, *, after: str | None) -> bool:
        def change() -> bool:
            latest = self._documents.get(Collection.LATEST, key)
            if latest.fields.get("incident") != after:
                return False
            self._commit(latest.changed(incident=incident.id), _put_incident(incident, incident.opened))
            return True

        return self._documents.retry_on_conflict(change)

    def save(
        self, incident: Incident, lease: Lease, *, due: datetime, notices: Sequence[Notice] = ()
    ) -> None:
        writes = [_put_incident(incident, due), *map(_put_notice, {n.id: n for n in notices}.values())]

        def change() -> None:
            held = self._held(replace(lease, name=incident_lease(incident.id)))
            # Writing the lease makes the commit fail if another has claimed it since.
            self._commit(held.changed(token=lease.token), *writes)

        self._documents.retry_on_conflict(change)

    def hasten(self, incident_id: str, due: datetime) -> None:
        def change() -> None:
            (found,) = self._documents.get_all(Collection.INCIDENTS, [incident_id], ["due"])
            if found and found["due"] and due < found["due"]:
                self._commit(found.changed(due=due))

        self._documents.retry_on_conflict(change)

    def due(self, estate: str, now: datetime, limit: int) -> list[str]:
        found = self._find(Query.DUE_INCIDENTS, estate, bounds=[("<=", now)], limit=limit, only=["id"])
        return [each["id"] for each in found]

    def due_at(self, incident_id: str) -> datetime | None:
        (found,) = self._documents.get_all(Collection.INCIDENTS, [incident_id], ["due"])
        return found.fields.get("due")

    def incident(self, incident_id: str) -> Incident | None:
        found = self._documents.get(Collection.INCIDENTS, incident_id)
        return _incident(found) if found else None

    def incidents(self, limit: int, before: str | None = None, search: Search = EVERYTHING) -> list[Incident]:
        return list(map(_incident, self._page(Query.INCIDENTS, limit, before, search)))

    def open_incidents(self) -> list[Incident]:
        return list(map(_incident, self._find(Query.INCIDENTS_BY_STATE, True)))

    def spending(self, since: datetime) -> Spending:
        found = self._find(Query.INCIDENTS, bounds=[(">=", sort_key_at(since))], only=["tokens", "usd"])
        return Spending(tokens=sum(each["tokens"] for each in found), usd=sum(each["usd"] for each in found))

    def digests(self, since: datetime) -> list[IncidentSummary]:
        found = self._find(Query.INCIDENTS, bounds=[(">=", sort_key_at(since))], only=IncidentSummary._fields)
        return [IncidentSummary(**each.fields) for each in found]

    def reserve_pull_request(self, incident: Incident, cause: str, now: datetime, caps: Caps) -> Cap | None:
        digest = id_of(cause)
        place = id_of(f"{digest} {incident.id}")
        fields = {"cause": digest, "incident": incident.id, "estate": incident.estate, "time": now}

        def change() -> Cap | None:
            # An estate's reservations take turns. The caps keep them too few to crowd this document.
            turn = self._documents.get(Collection.TURNS, incident.estate)
            offers = self._find(Query.OFFERS_OF_ESTATE, incident.estate)
            owners = self._documents.get_all(Collection.INCIDENTS, [o["incident"] for o in offers], ["stage"])
            earlier = (
                reservation_of(offer["cause"], offer["time"], owner.fields.get("stage"), now)
                for offer, owner in zip(offers, owners, strict=True)
            )
            cap = cap_reached(earlier, digest, now, caps)
            if not cap and all(offer.id != place for offer in offers):
                self._commit(
                    turn.changed(taken=secrets.token_hex(8)), Write(Collection.OFFERS, place, fields)
                )
            return cap

        return self._documents.retry_on_conflict(change)

    def incidents_of_cause(self, cause: str) -> list[Incident]:
        names = sorted(offer["incident"] for offer in self._find(Query.OFFERS_OF_CAUSE, id_of(cause)))
        return [_incident(each) for each in self._documents.get_all(Collection.INCIDENTS, names) if each]

    def claim(self, name: str, term: timedelta) -> Lease | None:
        def change() -> Lease | None:
            found = self._documents.get(Collection.LEASES, name)
            if _is_current(found):
                return None
            lease = Lease(name=name, token=secrets.token_hex(8))
            self._commit(found.changed(token=lease.token, expires=found.read + term))
            return lease

        return self._documents.retry_on_conflict(change)

    def renew(self, lease: Lease, term: timedelta) -> None:
        def change() -> None:
            held = self._held(lease)
            self._commit(held.changed(expires=held.read + term))

        self._documents.retry_on_conflict(change)

    def release(self, lease: Lease) -> None:
        with suppress(LeaseLost):
            self._documents.retry_on_conflict(lambda: self._commit(self._held(lease).removed()))

    def is_held(self, name: str) -> bool:
        return _is_current(self._documents.get(Collection.LEASES, name))

    def put_notice(self, notice: Notice) -> None:
        self._documents.write(_put_notice(notice))

    def notice(self, notice_id: str) -> Notice | None:
        found = self._documents.get(Collection.NOTICES, notice_id)
        return unpacked(_NOTICE.validate_json, found["record"]) if found else None

    def due_notices(self, now: datetime, limit: int) -> list[Notice]:
        found = self._find(Query.DUE_NOTICES, bounds=[("<=", now)], limit=limit)
        return [unpacked(_NOTICE.validate_json, each["record"]) for each in found]

    def drop_notice(self, notice_id: str) -> None:
        self._documents.write(Write(Collection.NOTICES, id_of(notice_id), None))

    def mark(self, name: str) -> str | None:
        found = self._documents.get(Collection.MARKS, name)
        return unpacked(str, found["record"]) if found else None

    def marks(self, prefix: str) -> dict[str, str]:
        start = prefix[:_INDEXED_CHARACTERS]
        found = self._find(Query.MARKS, bounds=[(">=", start), ("<", f"{start}\U0010ffff")])
        return {m["name"]: unpacked(str, m["record"]) for m in found if m["name"].startswith(prefix)}

    def set_mark(self, name: str, text: str | None) -> None:
        fields = None if text is None else {"name": name, "record": packed("A mark", text.encode())}
        self._documents.write(Write(Collection.MARKS, id_of(name), fields))

    def tick(self) -> Tick:
        return Tick(self.name, self._documents.get(Collection.FORMAT, "format").read.timestamp())

    def prune(self, before: datetime) -> int:
        older: list[Bound] = [("<", sort_key_at(before))]

        def leases() -> None:
            found = self._find(Query.LEASES, limit=PAGE)
            self._commit(*(each.removed() for each in found if not _is_current(each)))

        def alerts() -> int:
            found = self._find(Query.ALERTS_BY_STATE, False, bounds=older, limit=PAGE, only=["order"])
            self._documents.commit_groups([[each.removed()] for each in found])
            return len(found)

        def incidents() -> int:
            query = Query.INCIDENTS_BY_STATE
            found = self._find(query, False, bounds=older, limit=_MOST_ALTERNATIVES, only=["id"])
            if ids := [each["id"] for each in found]:
                referring = self._find(Query.LATEST_OF_INCIDENT, ids) + self._find(
                    Query.OFFERS_OF_INCIDENT, ids
                )
                groups = {each["id"]: [each.removed()] for each in found}
                for each in referring:
                    groups[each["incident"]].append(each.removed())
                self._documents.commit_groups(list(groups.values()))
            return len(found)

        self._documents.retry_on_conflict(leases)
        total = 0
        for page in (alerts, incidents):
            while removed := self._documents.retry_on_conflict(page):
                total += removed
        return total

    def _page(self, query: Query, limit: int, before: str | None, search: Search) -> list[Document]:
        bounds: list[Bound] = []
        if before is not None:
            (last,) = self._documents.get_all(query.value.collection, [before], ["order"])
            if not last:
                return []
            bounds.append(("<", last["order"]))
        if search == EVERYTHING:
            return self._find(query, bounds=bounds, limit=limit)
        searcher = Searcher(
            self._documents,
            search,
            incident=lambda found: incident_labels(_incident(found)),
            alert=lambda found: alert_labels(_received(found)),
        )
        matches = searcher.alerts(bounds) if query is Query.ALERTS else searcher.incidents(bounds)
        return self._documents.whole(list(islice(matches, limit)))

    def _held(self, lease: Lease) -> Document:
        found = self._documents.get(Collection.LEASES, lease.name)
        if not _is_current(found) or found["token"] != lease.token:
            raise LeaseLost(lease.name)
        return found


def _is_current(lease: Document) -> bool:
    return bool(lease and lease["expires"] > lease.read)


def _received(found: Document) -> ReceivedAlert:
    alert = unpacked(_ALERT.validate_json, found["record"])
    return replace(alert, disposition=found["disposition"], incident=found["incident"])


def _incident(found: Document) -> Incident:
    return unpacked(_INCIDENT.validate_json, found["record"])


def _put_incident(incident: Incident, due: datetime) -> Write:
    is_open = incident.stage is not Stage.CLOSED
    fields = {
        **summary_of(incident)._asdict(),
        **incident_labels(incident)._asdict(),
        "order": f"{sort_key_at(incident.opened)} {incident.id}",
        "estate": incident.estate,
        "stage": incident.stage.value,
        "is_open": is_open,
        "due": due if is_open else None,
        "record": packed(f"Incident {incident.id}", _INCIDENT.dump_json(incident)),
    }
    return Write(Collection.INCIDENTS, id_of(incident.id), fields)


def _put_notice(notice: Notice) -> Write:
    record = packed(f"A message about {notice.incident}", _NOTICE.dump_json(notice))
    return Write(Collection.NOTICES, id_of(notice.id), {"due": notice.due, "record": record})
