"""Whether a belief comes from the same kind of failure as the incident at hand."""

import hashlib
from collections.abc import Iterable

from warden.domain.beliefs import Belief
from warden.domain.incidents import Diagnosis

_MOST_SIGNATURES = 20


def signature_digests(signatures: Iterable[str]) -> tuple[str, ...]:
    """Hashes of the errors' patterns. Memory outlives an incident, so it keeps none of a log's words."""
    kept = list(dict.fromkeys(signatures))[:_MOST_SIGNATURES]
    return tuple(hashlib.sha256(each.encode(errors="replace")).hexdigest()[:16] for each in kept)


def is_same_failure(belief: Belief, diagnosis: Diagnosis) -> bool:
    """Compares the errors in the logs where both sides have some, and otherwise the symptoms.

    Symptoms are the weaker test, since one fault may show as a crash now and as a failed probe later.
    """
    signatures = signature_digests(diagnosis.signatures)
    if belief.signatures and signatures:
        return not set(belief.signatures).isdisjoint(signatures)
    return not set(belief.symptoms).isdisjoint(diagnosis.symptoms)
