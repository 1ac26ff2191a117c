"""Everything that a verdict depends on, apart from the call itself.

Each verdict in the ledger carries the hash of these rules, so an auditor can tell which were in force.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from warden.ledger.hashing import hash_of
from warden.policy.diffs import Limits
from warden.policy.entries import rules_record
from warden.policy.manifests import Manifest


@dataclass(frozen=True)
class Rules:
    manifests: Mapping[str, Manifest]
    limits: Limits

    @cached_property
    def text(self) -> str:
        """What the ledger keeps: the manifests, the limits and a digest of this package's code."""
        code = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
        return rules_record(self.manifests, self.limits, hashlib.sha256(b"\0".join(code)).hexdigest())

    @property
    def hash(self) -> str:
        return hash_of(self.text)
