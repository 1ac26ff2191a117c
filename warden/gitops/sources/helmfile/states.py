"""Loads a helmfile for one environment: its parts, its bases, its values and the helmfiles that it lists."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

from warden.domain.errors import Declined, OverLimit, RenderError
from warden.domain.objects import Object, at, list_at, mapping_at
from warden.gitops.git.tree import Tree, parent_of
from warden.gitops.render.values import merged
from warden.gitops.sources.go_templates.parsing import TemplateError
from warden.gitops.sources.helmfile.inputs import Inputs, mapping_in

DEFAULT_ENVIRONMENT = "default"
_MAX_NESTING = 8
_MAX_LOADED = 1000
_SETS_VALUES = re.compile(r"(?m)^(environments|values|bases):")


@dataclass(frozen=True, kw_only=True)
class State:
    """One helmfile after its templates and bases are applied. helmfile calls this a state."""

    path: str
    spec: Object
    environment: str
    values: Object

    @property
    def folder(self) -> str:
        return parent_of(self.path)


def template_data(environment: str, values: Object) -> Object:
    own = {"Name": environment, "Values": values, "KubeContext": ""}
    return {"Environment": own, "Values": values, "StateValues": values, "Namespace": ""}


def outline_of(path: str, tree: Tree) -> tuple[list[str], set[str]]:
    """A helmfile's environments, and the files that it builds on."""
    loader = Loader(Inputs(tree, is_partial=True), DEFAULT_ENVIRONMENT)
    try:
        list(loader.states(path))
    except RenderError:
        if not loader.environments:  # or else it only needs one of them to be chosen
            raise
    return list(loader.environments) or [DEFAULT_ENVIRONMENT], loader.inputs.paths - {path}


@dataclass(frozen=True)
class _Values:
    """A helmfile's own `values` are weakest, then the environment's, then those that its parent passes."""

    defaults: Object
    own: Object
    passed: Object

    def whole(self) -> Object:
        result: Object = reduce(merged, (self.defaults, self.own, self.passed))
        return result


class Loader:
    def __init__(self, inputs: Inputs, environment: str) -> None:
        self.inputs = inputs
        self.environments: dict[str, None] = {}  # all that were seen
        self._environment = environment
        self._loaded = 0

    def states(self, path: str, passed: Object | None = None, depth: int = 0) -> Iterator[State]:
        spec, values = self._file(path, parent_of(path), _Values({}, {}, passed or {}), depth)
        declared = mapping_at(spec, "environments")
        if declared and self._environment not in (DEFAULT_ENVIRONMENT, *declared):
            return
        for entry in list_at(spec, "helmfiles"):
            name = entry if isinstance(entry, str) else str(at(entry, "path"))
            given = self._values(list_at(entry, "values"), parent_of(path), {})
            for child in self.inputs.files(parent_of(path), name):
                yield from self.states(child, given, depth + 1)
        yield State(path=path, spec=spec, environment=self._environment, values=values.whole())

    def _file(self, path: str, folder: str, values: _Values, depth: int) -> tuple[Object, _Values]:
        """Each part is filled in with the values of those before it. A base's paths start at `folder` too."""
        self._loaded += 1
        if depth > _MAX_NESTING or self._loaded > _MAX_LOADED:
            raise OverLimit(
                f"{path} passes the limit of {_MAX_LOADED} helmfiles, {_MAX_NESTING} deep. Simplify it."
            )
        whole: Object = {}
        for text in self.inputs.text(path).split("\n---\n"):
            part = self._part(text, path, folder, values)
            layers = [
                self._file(base, folder, values, depth + 1)[0]
                for name in list_at(part, "bases")
                for base in self.inputs.files(folder, str(name))
            ]
            part = reduce(_appended, [*layers, part])
            self.environments |= dict.fromkeys(mapping_at(part, "environments"))
            values = self._with_values(values, part, folder)
            whole = merged(whole, {key: value for key, value in part.items() if value})
        return whole, values

    def _part(self, text: str, path: str, folder: str, values: _Values) -> Object:
        """Before version 1, helmfile filled in every file, twice: first to learn the part's own values."""
        if "{{" in text and _SETS_VALUES.search(text):
            first = Loader(Inputs(self.inputs.tree, is_partial=True), self._environment)
            with suppress(RenderError):
                draft = first._filled(text, path, folder, values.whole())
                bases = [
                    base for name in list_at(draft, "bases") for base in first.inputs.files(folder, name)
                ]
                layers = [first._file(base, folder, values, _MAX_NESTING)[0] for base in bases]
                values = self._with_values(values, reduce(_appended, [*layers, draft]), folder)
        try:
            return self._filled(text, path, folder, values.whole())
        except TemplateError as error:
            # Since version 1 only .gotmpl files are templates, and others keep their braces for later.
            if not path.endswith(".gotmpl") and (".Release." in text or not _has_logic(text)):
                with suppress(RenderError):
                    return mapping_in(text, path)
            raise template_failure(path, self._environment, error) from error

    def _filled(self, text: str, path: str, folder: str, values: Object) -> Object:
        return mapping_in(self.inputs.filled(text, folder, template_data(self._environment, values)), path)

    def _with_values(self, values: _Values, part: Object, folder: str) -> _Values:
        environment = mapping_at(part, "environments", self._environment)
        self.inputs.unread += [f"the secrets in {name}" for name in list_at(environment, "secrets")]
        entries = list_at(environment, "values")
        if environment.get("mergeStrategy") == "fallback":
            entries = entries[::-1]
        return _Values(
            merged(values.defaults, self._values(list_at(part, "values"), folder, values.whole())),
            merged(values.own, self._values(entries, folder, values.whole())),
            values.passed,
        )

    def _values(self, entries: list[Any], folder: str, known: Object) -> Object:
        layers = []
        for entry in entries:
            if isinstance(entry, dict):
                layers.append(entry)
                continue
            for path in self.inputs.files(folder, str(entry)):
                if path.endswith(".hcl"):
                    self.inputs.unread.append(path)
                    continue
                text = values_text(self.inputs, path, template_data(self._environment, known))
                layers.append(mapping_in(text, path))
        return reduce(merged, layers, {})


def values_text(inputs: Inputs, path: str, data: Object) -> str:
    text = inputs.text(path)
    try:
        return inputs.filled(text, parent_of(path), data) if path.endswith(".gotmpl") else text
    except TemplateError as error:
        raise template_failure(path, data["Environment"]["Name"], error) from error


def template_failure(path: str, environment: str, error: TemplateError) -> Declined:
    """Declines, and doesn't call the file broken, since a command line may give it the missing values."""
    return Declined(
        f"Warden can't fill in {path} for environment {environment}: {error}. "
        "If a command line gives it values, name the chart and its values files in `sources`."
    )


def _has_logic(text: str) -> bool:
    return bool(re.search(r"(?m)^\s*\{\{-?\s*(if|range|with)\b|\.Environment\.", text))


def _appended(under: Any, over: Any) -> Any:
    """How a helmfile is laid over its bases."""
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _appended(under.get(key), value) for key, value in over.items()}
    if isinstance(under, list) and isinstance(over, list):
        return under + over
    return under if over is None else over
