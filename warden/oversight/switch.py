"""Sets and lifts the kill switch.

A halt is written to both the store and the ledger, and either is enough to stop Warden. So whatever fails on
the way, Warden is left stopped. `halt` takes the two as functions, since even opening one may fail.
"""

from collections.abc import Callable
from datetime import datetime

from warden.common.text import printable
from warden.domain.errors import HaltUnseen, StorageError
from warden.ledger.actors import person
from warden.ledger.chain import Ledger, Overtaken
from warden.ledger.halts import Halts, entered_halts, joined
from warden.ledger.names import KILL_SWITCH
from warden.redaction import redact_text
from warden.store.marks import Halt, mark_halt, marked_halts
from warden.store.protocol import Store

LONGEST_REASON = 500


def halt(
    store: Callable[[], Store], ledger: Callable[[], Ledger], *, by: str, reason: str, now: datetime
) -> Halts:
    """Adds to any earlier halt, and replaces none. Saying the same again adds nothing."""
    new = Halt(by=by, reason=redact_text(printable(reason))[:LONGEST_REASON], time=now)
    marked, entered, failures = [], [], {}
    try:
        marked = _halt_in_store(store(), new)
    except StorageError as error:
        failures["store"] = error
    try:
        entered = _halt_in_ledger(ledger(), new)
    except StorageError as error:
        failures["ledger"] = error
    if not (halts := joined(marked, entered)):
        raise StorageError(f"The halt could not be stored, so stop Warden's process. {failures['store']}")
    for place, failure in failures.items():
        raise StorageError(f"Warden is halted, but the {place} doesn't say so. {failure}")
    return halts


def resume(store: Store, ledger: Ledger, *, by: str, seen: str | None) -> Halts | None:
    """Returns what it lifted, or None if Warden wasn't halted.

    `seen` is the id of the halts that the person was shown. Without it, only their own is lifted.
    """
    while True:
        marked = marked_halts(store)
        entered, position = entered_halts(ledger)
        if not (halts := joined(marked.values(), entered)):
            return None
        is_own = len(halts.every) == 1 and halts.first.by == by
        if not (is_own if seen is None else seen == halts.id):
            raise HaltUnseen(f"Nothing was resumed. Warden was halted {halts}.", halts.id)
        lifted = [{"by": h.by, "reason": h.reason, "time": h.time.isoformat()} for h in halts.every]
        body = {"halted": False, "lifted": lifted}
        try:
            ledger.append(KILL_SWITCH, actor=person(by), kind="switch", body=body, after=position)
        except Overtaken:
            continue  # somebody halted or resumed meanwhile
        for name in marked:  # only those that were read, so that a halt that has just come stays
            store.set_mark(name, None)
        return halts


def _halt_in_store(store: Store, new: Halt) -> list[Halt]:
    earlier = list(marked_halts(store).values())
    if any(map(new.repeats, earlier)):
        return earlier
    mark_halt(store, new, is_first=not earlier)
    return [*earlier, new]


def _halt_in_ledger(ledger: Ledger, new: Halt) -> list[Halt]:
    earlier, _ = entered_halts(ledger)
    if any(map(new.repeats, earlier)):
        return earlier
    body = {"halted": True, "reason": new.reason}
    ledger.append(KILL_SWITCH, actor=person(new.by), kind="switch", body=body)
    return [*earlier, new]
