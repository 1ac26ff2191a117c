"""Firestore can't search text, so a search reads the labels page by page and judges them here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from warden.domain.incidents import Stage
from warden.store.calls import sort_key_at
from warden.store.firestore.documents import PAGE, Bound, Document, Documents
from warden.store.firestore.queries import Collection, Query
from warden.store.search import NO_INCIDENT, OPEN, WAITING, Search, SearchLabels

_INCIDENT_FIELDS = ("order", "estate", "outcome", "stage", *SearchLabels._fields)
_ALERT_FIELDS = ("order", "estate", "disposition", "incident", *SearchLabels._fields)

Labeller = Callable[[Document], SearchLabels]


class Searcher:
    """It yields the documents that match, newest first, without their records."""

    def __init__(self, documents: Documents, search: Search, *, incident: Labeller, alert: Labeller) -> None:
        self._documents, self._search = documents, search
        self._labellers = {Collection.INCIDENTS: incident, Collection.ALERTS: alert}

    def incidents(self, bounds: Sequence[Bound]) -> Iterator[Document]:
        for page in self._pages(Query.INCIDENTS, bounds, _INCIDENT_FIELDS):
            for each in page:
                if self._has_words(each["words"]) and self._is_named(each) and self._has_ended(each):
                    yield each

    def alerts(self, bounds: Sequence[Bound]) -> Iterator[Document]:
        for page in self._pages(Query.ALERTS, bounds, _ALERT_FIELDS):
            found = [each for each in page if self._has_words(each["words"], each["disposition"] or "")]
            incidents = self._incidents_of(found)
            yield from (each for each in found if self._fits(each, incidents.get(each["incident"])))

    def _fits(self, alert: Document, incident: Document | None) -> bool:
        search = self._search
        if search.incident and alert["incident"] != search.incident:
            return False
        if not (self._is_named(alert) or (incident and self._is_named(incident))):
            return False
        if search.outcome == WAITING:
            return alert["disposition"] is None
        if search.outcome == NO_INCIDENT:
            return alert["disposition"] is not None and alert["incident"] is None
        return self._has_ended(incident) if incident else search.outcome is None

    def _has_words(self, *texts: str) -> bool:
        text = " ".join(texts).casefold()
        return all(word in text for word in self._search.words)

    def _is_named(self, found: Document) -> bool:
        return self._search.workload is None or f" {self._search.workload} " in found["names"]

    def _has_ended(self, incident: Document) -> bool:
        if self._search.outcome == OPEN:
            return bool(incident["stage"] != Stage.CLOSED)
        return self._search.outcome in (None, incident["outcome"])

    def _incidents_of(self, alerts: list[Document]) -> dict[str, Document]:
        if not (self._search.workload or self._search.outcome):
            return {}
        ids = list({each["incident"] for each in alerts if each["incident"]})
        found = self._documents.get_all(Collection.INCIDENTS, ids, _INCIDENT_FIELDS)
        return dict(zip(ids, self._labelled(found), strict=True))

    def _pages(self, query: Query, bounds: Sequence[Bound], only: Sequence[str]) -> Iterator[list[Document]]:
        search, within = self._search, list(bounds)
        if search.since:
            within.append((">=", sort_key_at(search.since)))
        if search.until:
            within.append(("<", sort_key_at(search.until)))
        after: list[object] = []
        while page := self._documents.find(query, bounds=within, after=after, limit=PAGE, only=only):
            yield self._labelled([each for each in page if search.estate in (None, each["estate"])])
            after = [page[-1]["order"]]

    def _labelled(self, found: list[Document]) -> list[Document]:
        """Release 0.1.0 stored no labels, so those of its documents come from their records."""
        older = self._documents.whole([each for each in found if each and "words" not in each.fields])
        labels = {each.id: self._labellers[each.collection](each) for each in older}
        gone = SearchLabels("", "")  # retention has removed it just now
        return [
            replace(each, fields={**labels.get(each.id, gone)._asdict(), **each.fields}) for each in found
        ]
