"""The parameters that an ApplicationSet's generators give its template.

Git holds those of list and git generators. A cluster's name or a pull request's number is known only to a
live Argo CD, so a marker stands for it until the live Application, or the files that exist, show what it is.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from warden.domain.errors import Declined
from warden.domain.objects import Object, at, leaves, list_at, mapping_at, nested
from warden.gitops.git.tree import Tree, joined, name_of, parent_of
from warden.gitops.render.documents import first_in, read_first
from warden.gitops.render.values import merged
from warden.gitops.sources.go_templates.evaluation import UNKNOWN_TEXT, Evaluator
from warden.gitops.sources.go_templates.functions import printed
from warden.gitops.sources.operators.repositories import is_this_repository

MARKER = re.compile(r"\$\{set:([^}]*)\}")
_PLACEHOLDER = re.compile(r"\{\{\s*([\w./\[\]-]+)\s*\}\}")
_ACTION = re.compile(r"\{\{(.*?)\}\}")
_GO_REFERENCE = re.compile(r"""(?<![\w)])\$?\.(\w+(?:\.\w+)*)(?: \\*"([^"\\]+)\\*")?""")
_OF_A_CLUSTER = re.compile(r"name|nameNormalized|server|project|metadata\.(labels|annotations)\..+")


def marker(key: str) -> str:
    return f"${{set:{key}}}"


@dataclass(frozen=True)
class Element:
    parameters: Object
    files: tuple[str, ...] = ()  # that they were read from
    template: Any = None  # its generator's own, which is laid over the set's


class Generators:
    def __init__(self, spec: Object, tree: Tree, known: Mapping[str, str]) -> None:
        """`known` are the values of markers."""
        self._spec = spec
        self._tree = tree
        self._known = known
        self._is_go = spec.get("goTemplate") is True

    def elements(self) -> Iterator[Element]:
        for generator in list_at(self._spec, "generators"):
            yield from self._generate(generator)

    def fill(self, template: Any, parameters: Object) -> Any:
        if isinstance(template, dict):
            return {self.fill(key, parameters): self.fill(item, parameters) for key, item in template.items()}
        if isinstance(template, list):
            return [self.fill(item, parameters) for item in template]
        if not isinstance(template, str) or "{{" not in template:
            return template
        if not self._is_go:
            return _PLACEHOLDER.sub(lambda match: printed(parameters.get(match[1], match[0])), template)
        evaluator = Evaluator({"normalize": _normalized}, missing=lambda key: None)
        return evaluator.fill(template, parameters).replace(UNKNOWN_TEXT, marker(""))

    def _generate(self, generator: Any) -> Iterator[Element]:
        kind = next((key for key in mapping_at(generator) if key != "selector"), None)
        if kind is None:
            raise Declined("It has an empty generator. Correct it and commit.")
        body = mapping_at(generator, kind)
        readers = {"list": self._listed, "git": self._from_git, "matrix": self._matrix, "merge": self._merge}
        elements = readers[kind](body) if kind in readers else self._outside_git(kind)
        for element in elements:
            values = {"values": self.fill(mapping_at(body, "values"), element.parameters)}
            parameters = (
                merged(element.parameters, self._shaped(values)) if values["values"] else element.parameters
            )
            if is_selected(mapping_at(generator, "selector"), _flat(parameters)):
                yield replace(element, parameters=parameters, template=body.get("template"))

    def _listed(self, body: Object) -> Iterator[Element]:
        more = read_first(str(body.get("elementsYaml") or ""), "elementsYaml")
        for item in (*list_at(body, "elements"), *list_at(more)):
            yield Element(self._shaped(mapping_at(item)))

    def _from_git(self, body: Object) -> Iterator[Element]:
        if not is_this_repository(body.get("repoURL"), self._tree):
            yield from self._outside_git("git")
            return
        prefix = str(body.get("pathParamPrefix") or "")
        for path in _matches(body, "directories", self._tree):
            yield Element(self._path_parameters(path, prefix, {}))
        for path in _matches(body, "files", self._tree):
            content, name = first_in(self._tree, path), name_of(path)
            names = {"filename": name, "filenameNormalized": _normalized(name)}
            own = self._path_parameters(parent_of(path), prefix, names)
            for item in content if isinstance(content, list) else [content]:
                yield Element(self._shaped(mapping_at(item)) | own, (path,))

    def _path_parameters(self, path: str, prefix: str, more: Object) -> Object:
        steps = path.split("/")
        fields = {"basename": steps[-1], "basenameNormalized": _normalized(steps[-1]), **more}
        if self._is_go:
            found = {"path": {"path": path, "segments": steps, **fields}}
            return {prefix: found} if prefix else found
        flat = {"path": path, **_flat({"path": fields}), **{f"path[{n}]": s for n, s in enumerate(steps)}}
        return {f"{prefix}.{key}": value for key, value in flat.items()} if prefix else flat

    def _matrix(self, body: Object) -> Iterator[Element]:
        if len(pair := list_at(body, "generators")) != 2:
            raise Declined("Its matrix doesn't have two generators. Correct it and commit.")
        for first in self._generate(pair[0]):
            # A generator's `values` are filled in later, with its own parameters.
            inner = {
                kind: {
                    key: item if key == "values" else self.fill(item, first.parameters)
                    for key, item in part.items()
                }
                for kind, part in mapping_at(pair[1]).items()
                if isinstance(part, dict)
            }
            for second in self._generate(inner):
                yield Element(_over(second.parameters, first.parameters), first.files + second.files)

    def _merge(self, body: Object) -> Iterator[Element]:
        """Where a base's key is unknown, each override may be meant for it, or none."""
        keys, generators = list(map(str, list_at(body, "mergeKeys"))), list_at(body, "generators")
        found = [element for generator in generators[:1] for element in self._generate(generator)]
        for generator in generators[1:]:
            overrides = [(each, _flat(each.parameters)) for each in self._generate(generator)]
            bases, found = found, []
            for base in bases:
                own = _flat(base.parameters)
                is_overridden = False
                for override, theirs in overrides:
                    pairs = [(own.get(key, ""), theirs.get(key, "")) for key in keys]
                    if all(one == other or MARKER.search(one + other) for one, other in pairs):
                        parameters = _over(base.parameters, override.parameters)
                        found.append(Element(parameters, base.files + override.files))
                        is_overridden |= not any(MARKER.search(one + other) for one, other in pairs)
                if not is_overridden:
                    found.append(base)
        return iter(found)

    def _outside_git(self, kind: str) -> Iterator[Element]:
        """One element stands for all that it would give, with a marker for each parameter that is used."""
        parameters: Object = {}
        for path in sorted(self._references(), key=len):
            key = ".".join(path)
            is_its_own = _OF_A_CLUSTER.fullmatch(key) if kind == "clusters" else not key.startswith("values.")
            if is_its_own:
                value = self._known.get(key, marker(key))
                parameters = merged(parameters, nested(path, value) if self._is_go else {key: value})
        yield Element(parameters)

    def _references(self) -> set[tuple[str, ...]]:
        text = json.dumps(self._spec)
        if not self._is_go:
            return {(key,) for key in _PLACEHOLDER.findall(text)}
        found = (match for action in _ACTION.findall(text) for match in _GO_REFERENCE.findall(action))
        return {(*path.split("."), *filter(None, [key])) for path, key in found}

    def _shaped(self, parameters: Object) -> Object:
        return parameters if self._is_go else _flat(parameters)


def is_selected(selector: Object, labels: Mapping[str, Any]) -> bool:
    """A Kubernetes label selector. A value that is still a marker may be anything."""
    rules = [{"key": key, "values": [value]} for key, value in mapping_at(selector, "matchLabels").items()]
    for rule in (*rules, *list_at(selector, "matchExpressions")):
        value, operator = labels.get(str(at(rule, "key"))), at(rule, "operator") or "In"
        is_listed = any(value == printed(each) for each in list_at(rule, "values"))
        holds = {"In": is_listed, "NotIn": not is_listed, "Exists": value is not None}
        if not (holds.get(operator, value is None) or MARKER.search(str(value))):
            return False
    return True


def _over(base: Any, override: Any) -> Any:
    """A marker never replaces a value."""
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {key: _over(base.get(key), value) for key, value in override.items()}
    return base if base is not None and MARKER.fullmatch(str(override)) else override


def _matches(git: Object, key: str, tree: Tree) -> list[str]:
    included: dict[str, None] = {}
    excluded: set[str] = set()
    for entry in list_at(git, key):
        paths = tree.glob(joined("", MARKER.sub("*", str(at(entry, "path")))))
        if at(entry, "exclude"):
            excluded.update(paths)
        else:
            included |= dict.fromkeys(paths)
    is_wanted = tree.is_file if key == "files" else tree.is_folder
    return [path for path in included if path not in excluded and is_wanted(path) and "/." not in f"/{path}"]


def _flat(element: Any) -> dict[str, str]:
    return {".".join(path): printed(value) for path, value in leaves(element)}


def _normalized(name: str) -> str:
    return name if MARKER.search(name) else re.sub(r"[^a-z0-9.-]", "-", name.lower()).strip("-.")
