"""Turns a `Search` into the WHERE and ORDER BY clauses of a SQLite query, with their values."""

from warden.domain.incidents import Stage
from warden.store.search import NO_INCIDENT, OPEN, WAITING, Search

Condition = tuple[str, tuple[object, ...]]  # SQL, and the values of its placeholders
_INCIDENTS = "SELECT id FROM incidents INDEXED BY incidents_by_labels"


def incidents_clause(search: Search, before: str | None, limit: int) -> Condition:
    conditions = _in_common(search, "opened")
    conditions += [("instr(words, ?)", (word,)) for word in search.words]
    if search.workload:
        conditions.append(_named(search.workload))
    if search.outcome:
        conditions.append(_ended(search.outcome))
    if before:
        conditions.append(("(opened, id) < (SELECT opened, id FROM incidents WHERE id = ?)", (before,)))
    where, values = _where(conditions)
    order = "ORDER BY opened DESC, id DESC"
    return f"WHERE id IN ({_INCIDENTS} {where} {order} LIMIT ?) {order}", (*values, limit)


def alerts_clause(search: Search, before: str | None) -> Condition:
    conditions = _in_common(search, "time")
    conditions += [("(instr(words, ?) OR instr(lower(disposition), ?))", (w, w)) for w in search.words]
    if search.workload:
        named, values = _named(search.workload)
        conditions.append((f"({named} OR incident IN ({_INCIDENTS} WHERE {named}))", values * 2))
    if search.outcome == WAITING:
        conditions.append(("disposition IS NULL", ()))
    elif search.outcome == NO_INCIDENT:
        conditions.append(("disposition IS NOT NULL AND incident IS NULL", ()))
    elif search.outcome:
        ended, values = _ended(search.outcome)
        conditions.append((f"incident IN ({_INCIDENTS} WHERE {ended})", values))
    if search.incident:
        conditions.append(("incident = ?", (search.incident,)))
    if before:
        conditions.append(("number < (SELECT number FROM alerts WHERE id = ?)", (before,)))
    where, values = _where(conditions)
    return f"{where} ORDER BY number DESC", values


def _in_common(search: Search, time: str) -> list[Condition]:
    given = {
        "estate = ?": search.estate,
        f"{time} >= ?": search.since.timestamp() if search.since else None,
        f"{time} < ?": search.until.timestamp() if search.until else None,
    }
    return [(condition, (value,)) for condition, value in given.items() if value is not None]


def _named(workload: str) -> Condition:
    return "instr(names, ?)", (f" {workload} ",)


def _ended(outcome: str) -> Condition:
    return ("stage != ?", (Stage.CLOSED,)) if outcome == OPEN else ("outcome = ?", (outcome,))


def _where(conditions: list[Condition]) -> Condition:
    where = "WHERE " + " AND ".join(sql for sql, _ in conditions) if conditions else ""
    return where, tuple(value for _, values in conditions for value in values)
