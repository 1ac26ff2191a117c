"""What the branch checks of every forge share."""

from collections.abc import Iterator, Sequence

from warden.domain.pull_requests import BRANCH_PREFIX
from warden.forge.name_patterns import Pattern, exactly, examples, gitea_glob
from warden.setup.doctor.checks import Finding

CHECKS = ("forge.bot", "forge.base", "forge.approvals", "forge.branches", "forge.tags")
OWN_EXAMPLE = f"{BRANCH_PREFIX}incident"

RuleChecks = tuple[
    Iterator[Finding], Iterator[Finding], Iterator[Finding], Iterator[Finding], Iterator[Finding]
]  # in the order of CHECKS


def foreign_names(patterns: Sequence[Pattern], base: str) -> list[str]:
    """Example names of branches that are neither Warden's nor the base.

    There is one for each way in which the rules' patterns can treat such a branch, so checking these checks
    all.
    """
    names = examples([*patterns, gitea_glob(f"{BRANCH_PREFIX}**"), exactly(base)])
    return [name for name in names if name != base and not name.startswith(BRANCH_PREFIX)]
