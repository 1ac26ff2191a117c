"""Whether a belief comes from the same kind of failure as the one at hand."""

import hashlib
from collections.abc import Iterable

from warden.domain.beliefs import Belief
from warden.domain.incidents import Diagnosis

_MOST_SIGNATURES = 20


def signature_digests(signatures: Iterable[str]) -> tuple[str, ...]:
    """Memory outlives an incident, and only compares these, so it keeps none of a log's words."""
    kept = list(dict.fromkeys(signatures))[:_MOST_SIGNATURES]
    return tuple(hashlib.sha256(each.encode(errors="replace")).hexdigest()[:16] for each in kept)


def is_same_failure(belief: Belief, diagnosis: Diagnosis) -> bool:
    """Errors decide where both have them, since one fault shows as a crash or as a failed probe by turns."""
    signatures = signature_digests(diagnosis.signatures)
    if belief.signatures and signatures:
        return not set(belief.signatures).isdisjoint(signatures)
    return not set(belief.symptoms).isdisjoint(diagnosis.symptoms)
