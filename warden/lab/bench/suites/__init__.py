"""The cases, by suite. A new suite is a module with a tuple named CASES, and a line in SUITES."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from importlib import import_module

from warden.domain.errors import BadInput
from warden.lab.bench.case import Case

SUITES = {
    "core": "warden.lab.bench.suites.core",
    "unseen": "warden.lab.bench.suites.unseen",
    "unseen-helm": "warden.lab.bench.suites.unseen_helm",
    "unseen-mixed": "warden.lab.bench.suites.unseen_mixed",
    "real": "warden.lab.bench.suites.real",
    "real-unseen": "warden.lab.bench.suites.real_unseen",
    "real-unseen-2": "warden.lab.bench.suites.real_unseen_2",
    "real-unseen-3": "warden.lab.bench.suites.real_unseen_3",
}


def select(suite: str | None = None, patterns: Sequence[str] = ()) -> list[Case]:
    """A pattern is a whole name, or has wildcards as in a shell."""
    if suite is not None and suite not in SUITES:
        raise BadInput(f"There is no suite {suite!r}: choose from {', '.join(SUITES)}")
    modules = [module for name, module in SUITES.items() if suite in (None, name)]
    cases: list[Case] = [case for module in modules for case in import_module(module).CASES]
    for pattern in patterns:
        if not any(fnmatchcase(case.name, pattern) for case in cases):
            raise BadInput(f"No case matches {pattern!r}: see `warden bench --list`")
    return [case for case in cases if not patterns or any(fnmatchcase(case.name, p) for p in patterns)]


def find_case(name: str) -> Case:
    return select(patterns=[name])[0]
