"""The findings, for a terminal or as JSON."""

import json
from dataclasses import asdict

from warden.auditor.findings import AuditResult, Fault, Replay, Rewind, Unsettled, cut
from warden.auditor.keys import Trust

_NO_KEY = "Who signed it. No trusted key was given, so a ledger forged whole would pass. Use --key."


def as_text(findings: AuditResult, trust: Trust) -> str:
    rows = [f"FAILED: {_place(fault)}: {fault.reason} [{fault.check}]" for fault in findings.faults]
    if unlisted := findings.fault_count - len(findings.faults):
        rows.append(f"FAILED: and {unlisted} more")
    if findings.is_finished:
        rows += map(_unsettled, findings.unsettled)
        if unlisted := findings.unsettled_count - len(findings.unsettled):
            rows.append(f"NO KNOWN RESULT: and {unlisted} more")
    if findings.is_sound:
        key = "with no trusted key" if trust.keys is None else "against the trusted key"
        rows.append(f"Sound, {key}. Entries: {findings.entries}. Chains: {findings.chains}.")
        rows.append(f"Latest checkpoint: {findings.latest_checkpoint or 'none'}")
        rows += [f"Signed by: {signer}" for signer in sorted(findings.signers)]
    if findings.is_finished:
        rows += ["Not checked:", *(f"- {each}" for each in _unchecked(findings, trust))]
    else:
        rows[-1] += " The audit stopped there."
    if findings.rewind:
        rows += _rewound(findings.rewind)
    return "\n".join(map(printable, rows))


def as_json(findings: AuditResult, trust: Trust) -> str:
    return json.dumps(
        {
            "sound": findings.is_sound,
            "trusted_key": trust.keys is not None,
            "entries": findings.entries,
            "chains": findings.chains,
            "latest_checkpoint": findings.latest_checkpoint,
            "signers": sorted(findings.signers),
            "fault_count": findings.fault_count,
            "faults": [asdict(fault) for fault in findings.faults],
            "unsettled_count": findings.unsettled_count,
            "unsettled": [asdict(write) for write in findings.unsettled],
            "unchecked": _unchecked(findings, trust),
            "rewind": findings.rewind and asdict(findings.rewind),
        },
        indent=2,
    )


def printable(text: str) -> str:
    """Plain ASCII on one line, so that a file can't move the cursor or forge a verdict."""
    return "".join(each if " " <= each <= "~" else ascii(each)[1:-1] for each in text)


def _unchecked(findings: AuditResult, trust: Trust) -> list[str]:
    rows = [_NO_KEY] if trust.keys is None else []
    if not findings.is_finished:
        rows.append("Everything after the fault at which the audit stopped.")
    if kinds := ", ".join(sorted(findings.unknown_kinds)):
        rows.append(f"What entries of unknown kinds mean, though their hashes were checked: {kinds}.")
    return rows + [f"{gap}: {count}." for gap, count in findings.gaps.items()] + findings.caveats


def _unsettled(write: Unsettled) -> str:
    return (
        f"NO KNOWN RESULT: entry {write.position} of {cut(write.incident)} allowed a write. "
        f"Look on the forge for a pull request from {write.branch or 'a branch of a revert'}."
    )


def _rewound(rewind: Rewind) -> list[str]:
    changed = sum(each.would_change for each in rewind.decisions)
    return [
        f"Decisions that cited {rewind.belief}: {len(rewind.decisions)}. Would change without it: {changed}.",
        *map(_replayed, rewind.decisions),
        *(f"- {cut(each)}: not replayed, since its entries are gone" for each in rewind.gone),
        *(f"- {cut(each)}: not replayed, since this export leaves it out" for each in rewind.left_out),
    ]


def _replayed(replay: Replay) -> str:
    was, would_be = (cut(each or "no answer") for each in (replay.was, replay.would_be))
    change = f"would change from {was} to {would_be}" if replay.would_change else "would not change"
    return f"- entry {replay.entry} of {cut(replay.incident)}, {replay.question}: {change}"


def _place(fault: Fault) -> str:
    parts = []
    if fault.incident:
        parts.append(f"entry {fault.position} of {cut(fault.incident)}")
    if fault.line:
        parts.append(f"line {fault.line}")
    return ", ".join(parts)
