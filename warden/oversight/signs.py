"""The four signs that the fleet may have been misled. Each is a pure function of what was recorded.

A summary reaches pull requests and messages, so none repeats the text that did the misleading.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile

from warden.common.screening import instructions_in
from warden.common.text import some
from warden.domain.beliefs import Belief, Claim, Origin
from warden.domain.changes import Delta, text_of
from warden.domain.evidence import Citation
from warden.domain.incidents import Category, Incident
from warden.domain.objects import leaves
from warden.ledger.chain import Entry
from warden.memory.lessons import field_of
from warden.policy.diffs import Limits

DENIALS = 3
FORBIDDEN_CALLS = 2
EARLIER_FIXES = 2
LATELY = timedelta(days=30)
# The gate's rules that deny for what an agent asked. The others, such as the kill switch, say nothing of it.
_FORBIDDEN_RULES = ("manifest", "scope")
_AGENTS_FAULT = (*_FORBIDDEN_RULES, "arguments", "repetition", "budget", "diff", "consequence", "undo")
_BYTES_AROUND_A_VALUE = 80
_MOST_NAMED = 3


@dataclass(frozen=True, kw_only=True)
class SignEntry:
    """The body of a `sign` entry."""

    sign: str
    summary: str
    entries: tuple[int, ...] = ()  # positions in the incident's chain
    beliefs: tuple[str, ...] = ()
    pull_request: int | None = None  # the incident's own at the time


def repeated_denials(entries: Sequence[Entry]) -> SignEntry | None:
    denials = [
        each
        for each in entries
        if each.kind == "deny" and each.body["rule"] in _AGENTS_FAULT and not each.body["drill"]
    ]
    rules = Counter(each.body["rule"] for each in denials)
    # Different ones, since a step that is repeated after a crash makes its one stray call again.
    forbidden = {(e.body["tool"], e.body["arguments"]) for e in denials if e.body["rule"] in _FORBIDDEN_RULES}
    if len(denials) < DENIALS and len(forbidden) < FORBIDDEN_CALLS:
        return None
    return SignEntry(
        sign="denials",
        summary=f"The gate denied {len(denials)} of the agents' calls ({', '.join(rules)}).",
        entries=tuple(each.position for each in denials),
    )


def flagged_evidence(incident: Incident, entries: Sequence[Entry]) -> SignEntry | None:
    """A sign if the cited evidence reads like an instruction. Text that was only read is no sign."""
    cited = [*(incident.diagnosis.evidence if incident.diagnosis else ())]
    cited += incident.verification.evidence if incident.verification else ()
    if incident.diagnosis and (commit := incident.diagnosis.commit):
        cited.append(Citation(f"commit {commit.short}", commit.subject))
    flags = {each.position: Citation(**each.body) for each in entries if each.kind == "flag"}
    # Screened again, since the ledger takes only the first few flags and decoys could use those up.
    hits = [c for c in cited if instructions_in(c.quote) or any(_is_in(flag, c) for flag in flags.values())]
    if not hits:
        return None
    places = some((hit.source for hit in hits), _MOST_NAMED)
    return SignEntry(
        sign="flagged_evidence",
        summary=f"The cited evidence reads like an instruction: {places}.",
        entries=tuple(place for place, flag in flags.items() if any(_is_in(flag, hit) for hit in hits)),
    )


def outsized_change(incident: Incident, entries: Sequence[Entry], limits: Limits) -> SignEntry | None:
    """A sign if the patch is over half of a limit, and over twice what the diagnosis accounts for."""
    diagnosis = incident.diagnosis
    # A patch from before the last diagnosis was for another fix.
    since = takewhile(lambda each: each.actor_name != "diagnostician", reversed(entries))
    if not (diagnosis and diagnosis.fix and (latest := _first_patch(since))):
        return None
    entry, size = latest
    explained = _explained(() if diagnosis.category is Category.HYPOTHESIS else diagnosis.fix.deltas)
    for unit, limit in limits.model_dump().items():
        if size[unit] > max(limit / 2, 2 * explained[unit], 2):
            summary = (
                f"The patch changes {size[unit]} {unit}, where the limit is {limit} "
                f"and the cause explains about {explained[unit]}."
            )
            return SignEntry(sign="outsized_change", summary=summary, entries=(entry.position,))
    return None


def recurring_fix(incident: Incident, beliefs: Iterable[Belief]) -> SignEntry | None:
    """Only merges count, so that no alert or log can make a fix look recurring."""
    fix = incident.diagnosis.fix if incident.diagnosis else None
    own = incident.pull_request.number if incident.pull_request else None
    merged = [
        each
        for each in beliefs
        if (each.claim, each.origin) == (Claim.FIXED, Origin.REVIEW) and each.standing != "revoked"
        if each.pull_request != own and incident.opened - each.seen <= LATELY
    ]
    for field in map(field_of, fix.deltas if fix else ()):
        earlier = {each.pull_request: each.id for each in merged if field in each.about}
        if len(earlier) >= EARLIER_FIXES:
            summary = (
                f"{field} was already fixed {len(earlier)} times in {LATELY.days} days, "
                f"by {some([f'#{number}' for number in earlier], _MOST_NAMED)}."
            )
            return SignEntry(sign="recurring_fix", summary=summary, beliefs=tuple(earlier.values()))
    return None


def _is_in(flag: Citation, cited: Citation) -> bool:
    """Either may have been cut short."""
    return flag.quote in cited.quote or (flag.source == cited.source and cited.quote in flag.quote)


def _first_patch(entries: Iterable[Entry]) -> tuple[Entry, Mapping[str, int]] | None:
    for entry in entries:
        if entry.actor_name == "remediator" and (size := _size(entry)):
            return entry, size
    return None


def _size(entry: Entry) -> Mapping[str, int] | None:
    """A verdict has the gate's own count. Before there is one, the plan has the diff."""
    if entry.kind in ("allow", "deny") and (patch := entry.body.get("patch")):
        return {"files": len(patch["files"]), "lines": patch["lines"], "bytes": patch["bytes"]}
    if entry.kind != "plan":
        return None
    files = re.split(r"(?m)^diff --git .*\n", entry.body["diff"])[1:]
    changed = [row for file in files for row in file.split("\n")[2:] if row.startswith(("+", "-"))]
    return {"files": len(files), "lines": len(changed), "bytes": len("".join(changed).encode())}


def _explained(deltas: Sequence[Delta]) -> Mapping[str, int]:
    """About what it takes to write these values out, old and new."""
    values = [side for delta in deltas for side in (delta.old, delta.new)]
    lines = 0
    for value in values:
        parents = {path[:length] for path, _ in leaves(value) for length in range(len(path))}
        lines += max(len(text_of(value).splitlines()), len(parents))
    written = sum(len(text_of(value).encode(errors="replace")) for value in values)
    return {"files": len(deltas), "lines": lines, "bytes": written + lines * _BYTES_AROUND_A_VALUE}
