"""What merging a patch would do, and whether that can be taken back.

The policy gives each patch a tier, and the ruling says what follows: an ordinary pull request, a draft for an
approver, or no pull request.
"""

from dataclasses import dataclass
from enum import StrEnum

from warden.domain.restarts import Restart


class Tier(StrEnum):
    REVERSIBLE = "T0"  # a revert undoes it
    LASTING = "T1"  # undone, with lasting effects
    SHARED = "T2"  # others will have acted on it
    IRREVERSIBLE = "T3"  # no way back, or no way to tell


class Ruling(StrEnum):
    ALLOW = "ALLOW"  # an ordinary pull request
    GATE = "GATE"  # a draft, for the estate's approver
    BLOCK = "BLOCK"  # an escalation


@dataclass(frozen=True, kw_only=True)
class Consequence:
    tier: Tier
    ruling: Ruling
    reasons: tuple[str, ...] = ()  # a sentence each, gravest first. None for ALLOW
    environments: tuple[str, ...] = ()  # the other environments whose render changes
    restarts: tuple[Restart, ...] = ()  # the workloads whose pods must be replaced for it to take effect
