"""How values read on a page. Everything here returns plain text, which the templates escape."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from warden.domain.consequences import Ruling, Tier
from warden.domain.incidents import Category, Outcome, Stage, Standing
from warden.investigation.timeline_rows import ChangeRow

Tone = Literal["good", "info", "warn", "bad", "calm"]

OUTCOMES: dict[str, tuple[str, Tone]] = {
    Outcome.RECOVERED: ("Recovered", "good"),
    Outcome.PROPOSED: ("Fix proposed", "info"),
    Outcome.ESCALATED: ("Escalated", "warn"),
    Outcome.NOT_APPLIED: ("Not applied", "warn"),
    Outcome.AWAITING_RESTART: ("Awaiting restart", "warn"),
    Outcome.PARTLY_RECOVERED: ("Partly recovered", "warn"),
    Outcome.REVERT_PROPOSED: ("Revert proposed", "bad"),
    Outcome.FAILED: ("Failed", "bad"),
    Outcome.NO_ACTION: ("No action", "calm"),
    Outcome.DISMISSED: ("Dismissed", "calm"),
    Outcome.REJECTED: ("Rejected", "calm"),
    Outcome.WITHDRAWN: ("Withdrawn", "calm"),
    Outcome.REVERTED: ("Reverted", "calm"),
    Outcome.OVERTAKEN: ("Overtaken", "calm"),
    Outcome.EXPIRED: ("Expired", "calm"),
}
STANDINGS: dict[str, tuple[str, Tone]] = {
    Standing.SUSPECTED: ("Suspected", "warn"),
    Standing.RULED_OUT: ("Ruled out", "good"),
    Standing.NOT_IMPLICATED: ("Not implicated", "calm"),
}
MILESTONES: dict[str, tuple[str, Tone]] = {
    "last_good": ("Last good", "good"),
    "onset": ("Failing by", "bad"),
    "alert": ("Alert", "bad"),
    "opened": ("Incident opened", "info"),
    "received": ("Alert", "warn"),
    "resolved": ("Resolved", "good"),
    "merge": ("Fix merged", "info"),
    "revert_merge": ("Revert merged", "info"),
    "recovery": ("Recovery", "good"),
}
TABLES: dict[str, Any] = {
    "OUTCOMES": OUTCOMES,
    "STAGES": {
        Stage.TRIAGE: "In triage",
        Stage.DIAGNOSE: "Diagnosing",
        Stage.REMEDIATE: "Patching",
        Stage.CORRECT: "Correcting",
        Stage.REVERT: "Reverting",
        Stage.AWAIT_MERGE: "In review",
        Stage.VERIFY: "Verifying",
        Stage.CLOSED: "Closed",
    },
    "NEEDS": {
        "review": ("Review the fix", "info"),
        "revert": ("Review the revert", "bad"),
        "apply": ("Apply the merge", "warn"),
        "restart": ("Restart the pods", "warn"),
        "held_up": ("Held up", "bad"),
        "escalation": ("Investigate", "warn"),
        "patch": ("Apply the patch", "info"),
        "rejected": ("Closed, still failing", "warn"),
    },
    "STANDINGS": STANDINGS,
    "MILESTONES": MILESTONES,
    "CATEGORIES": {
        Category.COMMIT: "A commit",
        Category.HYPOTHESIS: "A model's hypothesis",
        Category.OUTGROWN: "Outgrew its memory limit",
        Category.NEEDS_PERSON: "For a person to decide",
        Category.AMBIGUOUS: "Not certain",
        Category.DRIFT: "An edit by hand",
        Category.UNAPPLIED: "A fix that isn't deployed",
        Category.OUTSIDE: "An outside outage",
        Category.NODE: "A node",
        Category.SECRET: "A Secret or credential",
        Category.LEAK: "A memory leak",
        Category.PERMISSIONS: "Warden was denied a read",
        Category.STUCK: "Something is stuck",
        Category.LATE_FACT: "A correction",
        Category.UNKNOWN: "Not found",
        Category.ROLLING_OUT: "Still rolling out",
        Category.HEALTHY: "Nothing is wrong",
    },
    "HEALTHS": {
        "failing": ("Failing", "bad"),
        "well": ("No failure", "good"),
        "unknown": ("Not known", "calm"),
    },
    "RELATIONS": {
        "calls": "calls",
        "routes_to": "routes to",
        "selects": "is served by",
        "called_by": "is called by",
        "shares_dependency": "shares a dependency with",
        "reached_through": "is reached through",
    },
    "SORTS": {
        "against": ("Against", "good"),
        "proof": ("For: proof", "warn"),
        "contrast": ("For: contrast", "warn"),
        "hint": ("For: hint", "warn"),
    },
    "REHEARSALS": {
        "healed": ("It healed the failure", "good"),
        "not_healed": ("It didn't heal the failure", "bad"),
        "inconclusive": ("Inconclusive", "warn"),
    },
    "TIERS": {
        Tier.REVERSIBLE: ("A revert undoes it", "good"),
        Tier.LASTING: ("Can be undone, with lasting effects", "warn"),
        Tier.SHARED: ("Others will have acted on it", "warn"),
        Tier.IRREVERSIBLE: ("No way back, or no way to tell", "bad"),
    },
    "RULINGS": {
        Ruling.ALLOW: "Allowed as an ordinary pull request.",
        Ruling.GATE: "Allowed only as a draft, for the estate's approver.",
        Ruling.BLOCK: "Blocked, and escalated to a person.",
    },
}


def utc(time: datetime | str, form: str = "%-d %b %H:%M:%S") -> str:
    moment = _moment(time).astimezone(UTC)
    return moment.strftime(form.replace("%-d", str(moment.day)))


def last_minute(until: datetime) -> str:
    """The value for a form's "To" field. A search that ends before 09:31 is shown as 09:30."""
    earliest = datetime.min.replace(tzinfo=UTC) + timedelta.resolution
    return f"{max(until, earliest) - timedelta.resolution:%Y-%m-%dT%H:%M}"


def ago(time: datetime | str, now: datetime) -> str:
    seconds = (now - _moment(time)).total_seconds()
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:.1f} h"


def count(number: float) -> str:
    return f"{number:,.0f}"


def compact(number: float) -> str:
    for unit, size in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{unit}"
    return count(number)


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def arguments(text: str) -> list[tuple[str, str]]:
    """Names and values. The ledger cuts a long text short, and that is shown as it is."""
    try:
        given = json.loads(text)
    except ValueError:
        given = None
    if not isinstance(given, dict):
        return [("", text)]
    return [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in given.items()
    ]


def diff_files(diff: str) -> Iterator[tuple[str, list[str]]]:
    """Each file's path and hunks. A changed line that looks like a header stays a line."""
    for part in f"\n{diff}".split("\ndiff --git ")[1:]:
        head, mark, hunks = part.partition("\n@@")
        path = head.rpartition("\n+++ ")[2].strip('"').removeprefix("b/")
        yield path, (mark + hunks).strip("\n").split("\n")


def source_of(change: ChangeRow) -> str:
    if change.commit:
        return f"Commit {change.commit[:7]}"
    name = change.target.rpartition("/")[2]
    return f"Rollout of {name}" if change.kind == "rollout" else f"Edit of {name} by hand"


def _moment(time: datetime | str) -> datetime:
    return datetime.fromisoformat(time) if isinstance(time, str) else time


FILTERS: dict[str, Callable[..., object]] = {
    each.__name__: each for each in (utc, ago, duration, compact, dollars, plural, arguments, diff_files)
} | {"number": count, "source": source_of, "last_minute": last_minute}
