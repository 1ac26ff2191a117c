"""What the branch checks of every forge share."""

from collections.abc import Sequence

from warden.domain.pull_requests import BRANCH_PREFIX
from warden.forge.name_patterns import Pattern, exactly, examples, gitea_glob
from warden.setup.doctor.checks import Findings

CHECKS = ("forge.bot", "forge.base", "forge.approvals", "forge.branches", "forge.tags")
OWN_EXAMPLE = f"{BRANCH_PREFIX}incident"

RuleChecks = tuple[Findings, Findings, Findings, Findings, Findings]  # in the order of CHECKS


def foreign_names(patterns: Sequence[Pattern], base: str) -> list[str]:
    """One for each way in which the rules can treat a branch that is neither Warden's nor the base."""
    names = examples([*patterns, gitea_glob(f"{BRANCH_PREFIX}**"), exactly(base)])
    return [name for name in names if name != base and not name.startswith(BRANCH_PREFIX)]
