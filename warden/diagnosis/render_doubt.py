"""Adds a warning, and makes the fix a draft, where Warden may not be rendering what is really deployed.

That happens when a pipeline passes a chart some values that git doesn't record.
"""

from collections.abc import Sequence
from dataclasses import replace

from warden.diagnosis.drift import Drift
from warden.diagnosis.findings import Findings
from warden.domain.incidents import Diagnosis
from warden.domain.sources import Source


def with_render_doubt(diagnosis: Diagnosis, findings: Findings, sources: Sequence[Source]) -> Diagnosis:
    """A render that agrees with the cluster settles the doubt, unless its values were chosen to agree."""
    if not (findings.history and findings.history.doubt):
        return diagnosis
    differing = [
        change.delta
        for change in findings.changes
        if isinstance(change, Drift) and change.known_by == "unknown" and change.delta.old is not None
    ]
    if not differing and not any(source.has_guessed_values for source in sources):
        return diagnosis
    doubt = f"Warden isn't sure that it renders what is deployed. {findings.history.doubt}"
    warning = doubt
    for delta in differing[:1]:
        where = f"{delta.ref.kind} {delta.ref.name}"
        warning += (
            f" Its render differs from {where} ({delta})." if delta.path else f" It also renders {where}."
        )
    warning += " List the source and its values under `sources`, as `warden init` does."
    fix = diagnosis.fix and replace(diagnosis.fix, doubt=diagnosis.fix.doubt or doubt)
    return replace(diagnosis, fix=fix, warnings=(warning, *diagnosis.warnings))
