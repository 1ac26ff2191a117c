"""The order of a container's variables.

Kubernetes expands `$(NAME)` only from the variables that are listed earlier, so order is a setting. A keyed
`env` is a dict in list order, and `==` on dicts ignores order. Everything that must notice it asks here.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from warden.domain.objects import FieldPath, Object, at, mapping_at, template_path

CONTAINER_GROUPS = ("initContainers", "containers")
_EXPANSION = re.compile(r"\$\$|\$\(([^)]+)\)")  # `$$` is an escaped dollar

Pair = tuple[str, str]


def envs_of(kind: str, obj: Object | None) -> dict[FieldPath, Object]:
    """Each container's variables, by their path."""
    spec = (*template_path(kind), "spec")
    return {
        (*spec, group, name, "env"): mapping_at(container, "env")
        for group in CONTAINER_GROUPS
        for name, container in mapping_at(obj, *spec, group).items()
    }


def reordered(
    kind: str, old: Object | None, new: Object | None
) -> Iterator[tuple[FieldPath, Object, Object]]:
    """Each `env` whose variables moved, whether or not that matters, with both of its versions."""
    after = envs_of(kind, new)
    for path, was in envs_of(kind, old).items():
        now = after.get(path, {})
        if [name for name in was if name in now] != [name for name in now if name in was]:
            yield path, was, now


def is_identical(kind: str, old: Object | None, new: Object | None) -> bool:
    """Equality as the API server sees it, for which any move of a variable is a new template."""
    return old is new or (old == new and not any(reordered(kind, old, new)))


def references(env: Object) -> set[Pair]:
    """Each variable that another's value names, paired with that other."""
    return {
        (used, user)
        for user, variable in env.items()
        for used in _EXPANSION.findall(str(at(variable, "value") or ""))
        if used in env and used != user
    }


def crossed(old: Object, new: Object) -> set[str]:
    """The variables at either end of a reference that resolves in one order and not in the other.

    A reference in either version counts. Where a commit both drops a reference and moves the variable,
    restoring the value alone would leave it unexpanded.
    """
    shared = old.keys() & new.keys()
    pairs = (pair for pair in references(old) | references(new) if shared.issuperset(pair))
    return {name for pair in pairs if _precedes(pair, [*old]) != _precedes(pair, [*new]) for name in pair}


def follows(env: Object, names: Sequence[str]) -> bool:
    """Whether the references among these variables resolve as they would in this order."""
    present = [name for name in names if name in env]
    pairs = [pair for pair in references(env) if set(present).issuperset(pair)] or list(pairwise(present))
    return bool(pairs) and all(_precedes(pair, [*env]) == _precedes(pair, names) for pair in pairs)


def in_order(env: Object, names: Sequence[str]) -> Object:
    """With these variables in this order, and every other reference resolving as it did."""
    return _arranged(env, list(pairwise(name for name in names if name in env)))


def with_variable_placed(env: Object, name: str) -> Object:
    """A variable that is added goes after those that it names, and before those that name it."""
    return _arranged(env, sorted(pair for pair in references(env) if name in pair))


def _arranged(env: Object, required: list[Pair]) -> Object:
    """A depth-first topological sort, which moves a variable up only when another needs it there."""
    listed = list(env)
    resolved = sorted(pair for pair in references(env) if _precedes(pair, listed))
    unresolved = [(user, used) for used, user in sorted(references(env).difference(resolved))]
    earlier: dict[str, list[str]] = {name: [] for name in env}
    for first, second in (*required, *resolved, *unresolved):
        if second not in _with_predecessors([first], earlier):  # in a cycle, the first rule wins
            earlier[second].append(first)
    return {name: env[name] for name in _with_predecessors(listed, earlier)}


def _with_predecessors(names: list[str], earlier: dict[str, list[str]]) -> dict[str, None]:
    placed: dict[str, None] = {}
    pending = names[::-1]
    while pending:
        if waiting := [name for name in earlier[pending[-1]] if name not in placed]:
            pending += reversed(waiting)
        else:
            placed[pending.pop()] = None
    return placed


def _precedes(pair: Pair, names: Sequence[str]) -> bool:
    return names.index(pair[0]) < names.index(pair[1])
