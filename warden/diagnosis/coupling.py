"""Finds the changes of one commit that only work together, and so must be judged and undone as one.

A commit that moves a program to port 9090 also changes its probe and its Service's `targetPort`. Undoing only
one of them would make a new fault. Each small rule here knows one such pair. The file also has the helpers
that compare the numbers in a change.
"""

import re
from decimal import Decimal

from warden.comparison.objects import likeness
from warden.diagnosis.images import is_image_field
from warden.diagnosis.logs.wording import as_words, shape
from warden.domain.changes import Delta, text_of
from warden.domain.objects import COLLECTIONS

PROBE_TIMING = {"initialDelaySeconds": 0, "periodSeconds": 10, "timeoutSeconds": 1, "failureThreshold": 3}
_ALTERNATIVES = {"httpGet", "tcpSocket", "exec", "grpc", "value", "valueFrom"}
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?)(?:(ms|min|h|[kmg])(?:i?b?)\b)?", re.IGNORECASE)
_UNITS: dict[str, Decimal | int] = {
    "": 1,
    "ms": Decimal("0.001"),
    "min": 60,
    "h": 3600,
    "k": 2**10,
    "m": 2**20,
    "g": 2**30,
}


def number_swap(delta: Delta) -> tuple[str, str] | None:
    """The one number that a change replaces, and its replacement."""
    old, new = (set(re.findall(r"\d+", text_of(side))) for side in (delta.old, delta.new))
    return (min(old - new), min(new - old)) if len(old - new) == len(new - old) == 1 else None


def amounts(delta: Delta) -> tuple[Decimal, Decimal] | None:
    """The one amount that a change replaces, and its replacement, in bytes or seconds where it has a unit."""
    old, new = (
        {Decimal(number) * _UNITS[unit.lower()] for number, unit in _AMOUNT.findall(text_of(side))}
        for side in (delta.old, delta.new)
    )
    return (min(old - new), min(new - old)) if len(old - new) == len(new - old) == 1 else None


def is_tuning(delta: Delta) -> bool:
    """True if only a number changed, and by a factor of four at most, as from 20 workers to 30."""
    pair = amounts(delta)
    return (
        pair is not None
        and shape(text_of(delta.old)) == shape(text_of(delta.new))
        and max(pair) <= 4 * min(pair)
    )


def are_halves(one: Delta, other: Delta) -> bool:
    """True for the two halves of a rename, or of a switch such as from `httpGet` to `tcpSocket`."""
    if one.ref != other.ref or len(one.path) < 2 or one.path[:-1] != other.path[:-1]:
        return False
    if one.path[-2] == "selector":
        return True
    removed, added = (one, other) if one.new is None else (other, one)
    if removed.new is not None or added.old is not None:
        return False
    if one.path[-2] in COLLECTIONS:
        old, new = _nameless(removed.old), _nameless(added.new)
        return old == new or (len(text_of(old)) > 40 and likeness(old, new) >= 0.8)
    return {one.path[-1], other.path[-1]} <= _ALTERNATIVES or one.path[-3:-2] == ("volumes",)


def are_coupled(one: Delta, other: Delta) -> bool:
    if are_halves(one, other) or _move_one_port(one, other):
        return True
    if one.ref != other.ref:
        return False
    rules = (
        _ask_one_probe,
        _bound_one_resource,
        _mount_one_volume,
        _set_one_image,
        _make_one_address,
        _use_one_name,
    )
    return any(rule(one, other) for rule in rules)


def _ask_one_probe(one: Delta, other: Delta) -> bool:
    """Two parts of one probe's request, such as its port and its path."""

    def probe(delta: Delta) -> tuple[str, ...] | None:
        for index, step in enumerate(delta.path[:-1]):
            if step.endswith("Probe"):
                return delta.path[: index + 1] if delta.path[index + 1] in _ALTERNATIVES else None
        return None

    return probe(one) is not None and probe(one) == probe(other)


def _bound_one_resource(one: Delta, other: Delta) -> bool:
    """A request and its limit, where both were added or where they must be equal, as for a GPU."""
    if {one.path[-2:-1], other.path[-2:-1]} != {("requests",), ("limits",)}:
        return False
    is_same = (one.path[:-2], one.path[-1]) == (other.path[:-2], other.path[-1])
    return is_same and ((one.old is None and other.old is None) or "/" in one.path[-1])


def _mount_one_volume(one: Delta, other: Delta) -> bool:
    kinds = {one.path[-2:-1], other.path[-2:-1]}
    return kinds == {("volumes",), ("volumeMounts",)} and one.path[-1].rstrip("+") == other.path[-1].rstrip(
        "+"
    )


def _set_one_image(one: Delta, other: Delta) -> bool:
    """One image in two containers, as when an init container runs the application's migrations."""
    is_image = is_image_field(one.path) and is_image_field(other.path)
    return is_image and (one.old, one.new) == (other.old, other.new)


def _make_one_address(one: Delta, other: Delta) -> bool:
    """Two settings that make one address, such as DB_HOST and DB_PORT."""
    *stem, last = as_words(one.field).split() or [""]
    *other_stem, other_last = as_words(other.field).split() or [""]
    return stem == other_stem and {last, other_last} == {"host", "port"}


def _use_one_name(one: Delta, other: Delta) -> bool:
    """A container's port that came or went, and a probe that asks for it by name."""
    for item, user in ((one, other), (other, one)):
        if item.path[-2:-1] == ("ports",) and user.path[-1:] == ("port",):
            return item.path[-1] in (user.old, user.new)
    return False


def _move_one_port(one: Delta, other: Delta) -> bool:
    """The port that a program listens on, and those that its probes and its Service expect."""

    def is_port(delta: Delta) -> bool:
        return delta.path[-1:] in (("containerPort",), ("targetPort",)) or (
            delta.path[-1:] == ("port",) and delta.ref.kind != "Service"
        )

    if not (is_port(one) or is_port(other)) or not (swap := number_swap(one)) or swap != number_swap(other):
        return False
    kinds = {one.ref.kind, other.ref.kind}
    is_served = "Service" in kinds and ("targetPort",) in (one.path[-1:], other.path[-1:])
    return (
        (one.ref == other.ref and "Service" not in kinds)
        or "ConfigMap" in kinds
        or (is_served and len(kinds) > 1)
    )


def _nameless(value: object) -> object:
    return {key: item for key, item in value.items() if key != "name"} if isinstance(value, dict) else value
