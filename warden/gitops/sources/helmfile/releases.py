"""The releases that an environment of a helmfile installs, each as a chart with its layers of values."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from warden.domain.errors import Declined
from warden.domain.objects import Object, at, list_at, mapping_at
from warden.domain.sources import Folder
from warden.gitops.git.tree import Tree
from warden.gitops.sources.go_templates.evaluation import UNKNOWN_TEXT
from warden.gitops.sources.go_templates.functions import printed
from warden.gitops.sources.go_templates.parsing import TemplateError
from warden.gitops.sources.helmfile.charts import chart_folder
from warden.gitops.sources.helmfile.inputs import Inputs, mapping_in
from warden.gitops.sources.helmfile.states import Loader, State, template_data, template_failure, values_text
from warden.redaction import MASK

_MAX_INHERITED = 8
# These rewrite what helm prints, or add to it.
_REWRITING = ("postRenderer", "jsonPatches", "strategicMergePatches", "transformers", "dependencies")


@dataclass(frozen=True)
class Release:
    """One entry of `releases`, with what it inherits and with its name filled in."""

    state: State
    spec: Object
    shared: Inputs  # what the helmfile itself read

    @property
    def name(self) -> str:
        return str(self.spec["name"])

    @property
    def namespace(self) -> str:
        name = str(self.state.spec.get("namespace") or self.spec.get("namespace") or "")
        return "" if UNKNOWN_TEXT in name else name

    def folder(self) -> Folder:
        inputs = Inputs(self.shared.tree, is_partial=bool(self.shared.unread))
        try:
            folder = _with_values(chart_folder(self.state, self.spec, inputs), self, inputs)
        except TemplateError as error:
            raise template_failure(self.state.path, self.state.environment, error) from error
        doubt = folder.doubt
        if self.shared.unread:
            doubt = f"{self.state.path} depends on {self.shared.unread[0]}, which Warden can't read or run."
        return replace(
            folder,
            release=self.name,
            namespace=self.namespace,
            shaped_by=tuple(sorted(self.shared.paths | inputs.paths)),
            doubt=doubt,
        )


def releases_of(path: str, environment: str, tree: Tree) -> Iterator[Release]:
    inputs = Inputs(tree)
    for state in list(Loader(inputs, environment).states(path)):
        for entry in list_at(state.spec, "releases"):
            try:
                spec = _named(_inheriting(mapping_at(entry), state, 0), state, inputs)
                is_installed = _is_installed(spec, state, inputs)
            except TemplateError as error:
                raise template_failure(state.path, environment, error) from error
            if is_installed and spec["name"]:
                yield Release(state, spec, inputs)


def _inheriting(spec: Object, state: State, depth: int) -> Object:
    """Applies a release's `inherit`. Lists are joined, and for other fields a template's value wins."""
    if depth > _MAX_INHERITED:
        raise Declined(f"The templates in {state.path} inherit from each other. Correct it and commit.")
    parents = list_at(spec, "inherit")
    if not depth:
        named = [at(parent, "template") for parent in parents]
        usual = state.spec.get("defaultInherit") or []
        names = usual if isinstance(usual, list) else [usual]
        parents = [*({"template": name} for name in names if name not in named), *parents]
    layers = []
    for parent in parents[:_MAX_INHERITED]:
        template = mapping_at(state.spec, "templates", str(at(parent, "template")))
        inherited = _inheriting(template, state, depth + 1)
        layers.append(
            {key: value for key, value in inherited.items() if key not in list_at(parent, "except")}
        )
    whole: Object = {}
    for key, value in (pair for layer in (*layers, spec) for pair in layer.items()):
        if isinstance(value, list) and isinstance(whole.get(key), list):
            whole[key] = whole[key] + value
        elif isinstance(value, dict) and isinstance(whole.get(key), dict):
            whole[key] = value | whole[key]
        elif whole.get(key) in (None, ""):
            whole[key] = value
    return whole


def _data(spec: Object, state: State) -> Object:
    release = {key.title(): spec.get(key) or "" for key in ("name", "namespace", "chart")}
    release["Labels"] = mapping_at(spec, "labels") | mapping_at(state.spec, "commonLabels")
    release |= {"KubeContext": spec.get("kubeContext") or "", "ChartVersion": spec.get("version") or ""}
    return template_data(state.environment, state.values) | {"Release": release}


def _named(spec: Object, state: State, inputs: Inputs) -> Object:
    """Fills in the name, namespace, chart and version, repeatedly since they may refer to each other."""
    texts = {key: printed(spec.get(key) or "") for key in ("name", "namespace", "chart", "version")}
    filled = spec | texts
    for _ in texts:
        if not any("{{" in filled[key] for key in texts):
            break
        data = _data(filled, state)
        filled = spec | {key: inputs.filled(text, state.folder, data).strip() for key, text in texts.items()}
    return filled


def _is_installed(spec: Object, state: State, inputs: Inputs) -> bool:
    """False only if the release is surely off. In doubt it counts, since the cluster will show."""

    def setting(key: str) -> str:
        if template := spec.get(f"{key}Template"):
            return inputs.filled(printed(template), state.folder, _data(spec, state)).strip()
        return printed(spec.get(key, True))

    condition = setting("condition")
    if condition.endswith(".enabled"):
        is_on = at(state.values, *condition.split("."))
        condition = printed(bool(inputs.unread) if is_on is None else is_on is True)
    return "false" not in (setting("installed").lower(), condition.lower())


def _with_values(folder: Folder, release: Release, inputs: Inputs) -> Folder:
    spec, state = release.spec, release.state
    data = _data(spec, state)

    def fill(value: Any) -> Any:
        if isinstance(value, dict):
            return {fill(key): fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(fill, value))
        return inputs.filled(value, state.folder, data) if isinstance(value, str) else value

    files: list[str] = []
    layers: list[str] = []
    own = [fill(entry) if isinstance(entry, str) else entry for entry in list_at(spec, "values")]
    for entry in (*fill(list_at(spec, "valuesTemplate")), *own):
        if isinstance(entry, dict):
            layers.append(json.dumps(entry, ensure_ascii=False))
            continue
        if UNKNOWN_TEXT in str(entry):
            inputs.unread.append("a file whose name isn't in git")
        for path in inputs.files(state.folder, f"{spec.get('valuesPathPrefix') or ''}{entry}"):
            # Files lie under all inline layers, so one that comes after such a layer is passed as text.
            if layers or path.endswith(".gotmpl"):
                text = values_text(inputs, path, data)
                layers.append(json.dumps(mapping_in(text, path)) if UNKNOWN_TEXT in text else text)
            else:
                files.append(path)
    settings = (*list_at(spec, "set"), *fill(list_at(spec, "setTemplate")))
    parameters = [
        *(parameter for each in settings for parameter in _parameter(each, inputs, is_text=False)),
        *(p for each in list_at(spec, "setString") for p in _parameter(each, inputs, is_text=True)),
    ]
    if list_at(spec, "secrets"):
        inputs.unread.append("an encrypted file")
    if list_at(spec, "env"):
        inputs.unread.append("an environment variable")
    written = "".join([*layers, *(value for _, value, _ in parameters)])
    if "ref+" in written:
        inputs.unread.append("a `ref+` address")
    if UNKNOWN_TEXT in written:
        inputs.unread += release.shared.unread
    return replace(
        folder,
        value_files=tuple(files),
        values=tuple(layer.replace(UNKNOWN_TEXT, MASK) for layer in layers),
        parameters=tuple((name, value.replace(UNKNOWN_TEXT, MASK), text) for name, value, text in parameters),
        unrendered=_why_unrendered(release, inputs),
    )


def _parameter(setting: Any, inputs: Inputs, *, is_text: bool) -> Iterator[tuple[str, str, bool]]:
    name, value = str(at(setting, "name")), at(setting, "value")
    if value not in (None, ""):
        yield name, printed(value), is_text
    elif file := at(setting, "file"):
        inputs.unread.append(str(file))
    elif items := list_at(setting, "values"):
        yield name, f"{{{','.join(map(printed, items))}}}", is_text


def _why_unrendered(release: Release, inputs: Inputs) -> str | None:
    settings = mapping_at(release.state.spec, "helmDefaults") | release.spec
    if key := next((key for key in _REWRITING if settings.get(key)), None):
        return f"Release {release.name} has `{key}`, which Warden doesn't apply."
    if inputs.unread:
        return f"Some of its values come from {inputs.unread[0]}, which Warden can't read from git."
    return None
