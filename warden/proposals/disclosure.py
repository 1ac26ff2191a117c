"""The sentences in which a correction owns up to an earlier incident's mistake.

They always come in one order: the fact that arrived late, how the earlier incident relied on it, and what
follows. The last part says plainly what can't be taken back, such as requests that a bad image has served.
"""

from collections.abc import Iterator

from warden.domain.corrections import Correction

_CHANGES_SHOWN = 3


def disclosure_of(correction: Correction, *, is_withdrawn: bool) -> tuple[str, ...]:
    return (str(correction.fact), _how_it_was_relied_on(correction), *_what_follows(correction, is_withdrawn))


def _how_it_was_relied_on(correction: Correction) -> str:
    changes = "; ".join(f"{each.ref.name}: {each}" for each in correction.deltas[:_CHANGES_SHOWN])
    what = {
        "brought_in": f"proposed it ({changes})",
        "decided": "chose its fix because of that belief",
        "dismissed": "dismissed an alert as a duplicate because of that belief",
        "mentioned": "repeated that belief, though no decision rested on it",
    }
    return f"Incident {correction.incident} {what[correction.leaning]}."


def _what_follows(correction: Correction, is_withdrawn: bool) -> Iterator[str]:
    pull_request, affected = correction.pull_request, _affected(correction)
    if correction.leaning == "mentioned":
        yield "Disregard that part of what Warden said."
    elif correction.leaning == "dismissed":
        yield f"It can't be taken back that nobody investigated. Affected: {affected}."
        yield "If it still fails, the sweep opens a new incident."
    elif pull_request is None:
        yield f"Its patch was only shown. Don't apply it. If someone has, it affected: {affected}."
    elif is_withdrawn:
        yield f"Pull request {pull_request.number} is withdrawn. Nothing of it was merged."
    elif pull_request.state == "closed":
        yield f"Pull request {pull_request.number} was never merged. Don't reopen it."
    elif pull_request.state == "open":
        yield f"A person has pushed to pull request {pull_request.number}, so it stays open. Don't merge it."
    else:
        by = f" by {pull_request.merged_by}" if pull_request.merged_by else ""
        yield (
            f"Pull request {pull_request.number} was merged{by}. What was served or written with it "
            f"since can't be taken back. Affected: {affected}."
        )
        if correction.is_to_revert:
            turn = f", after {', '.join(correction.after)}" if correction.after else ""
            yield f"Warden looks for a revert that won't restore the fault{turn}."
        elif correction.is_touched:
            yield "A person added to it, so taking it back is for a person too."
        else:
            yield "That doesn't show the change to be bad, so it stays. Review it, and mark it if it is."


def _affected(correction: Correction) -> str:
    return ", ".join([*map(str, correction.affected), *correction.environments])
