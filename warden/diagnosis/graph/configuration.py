"""Lists the text that configures a container: its variables, its arguments and the ConfigMaps that it mounts.

A setting can reach a container in many ways (`env`, `envFrom`, a volume, a projected volume). They are all
flattened into `Setting`s here, each with the object and the field where it is written, so that other code can
search them alike and knows what to patch.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from warden.domain.objects import (
    FieldPath,
    Object,
    Ref,
    at,
    container_path,
    containers,
    leaves,
    list_at,
    mapping_at,
    pod_spec,
    ref_of,
    without_content_hash,
)

Objects = Mapping[Ref, Object]
_VARIABLE = re.compile(r"\$\((\w+)\)|\$\{(\w+)(?::?[-?=][^}]*)?\}|\$(\w+)")


@dataclass(frozen=True, kw_only=True)
class Setting:
    container: str
    name: str
    text: str
    ref: Ref  # where the text is written
    path: FieldPath
    is_variable: bool = False


@dataclass(frozen=True, kw_only=True)
class ConfigUse:
    """A container's use of a ConfigMap or a Secret: one key of it, or all."""

    container: str
    name: str
    name_path: FieldPath
    key: str | None = None
    key_path: FieldPath = ()
    # The variable's name, or the prefix for `envFrom`. None where it is mounted as files.
    variable: str | None = None
    is_optional: bool = False


def config_ref(workload: Object, name: str) -> Ref:
    """The ConfigMap under the name that git knows, without the hash that kustomize appends."""
    return Ref(ref_of(workload).namespace, "ConfigMap", without_content_hash(name))


def config_uses(workload: Object, kind: Literal["configMap", "secret"] = "configMap") -> Iterator[ConfigUse]:
    for name, container in containers(workload).items():
        top = container_path(workload, name)
        for index, source in enumerate(list_at(container, "envFrom")):
            path = (*top, "envFrom", str(index), f"{kind}Ref")
            yield from _uses(workload, name, path, [None], source.get("prefix", ""))
        for variable in mapping_at(container, "env"):
            path = (*top, "env", variable, "valueFrom", f"{kind}KeyRef")
            yield from _uses(workload, name, path, [(*path, "key")], variable)
        for volume in {mount.get("name") for mount in mapping_at(container, "volumeMounts").values()}:
            base = (*top[:-2], "volumes", str(volume))
            projected = range(len(list_at(workload, *base, "projected", "sources")))
            for path in [
                (*base, kind),
                *((*base, "projected", "sources", str(n), kind) for n in projected),
            ]:
                items = range(len(list_at(workload, *path, "items")))
                yield from _uses(
                    workload, name, path, [(*path, "items", str(n), "key") for n in items] or [None], None
                )


def _uses(
    workload: Object, container: str, path: FieldPath, key_paths: list[FieldPath | None], variable: str | None
) -> Iterator[ConfigUse]:
    field = "secretName" if at(workload, *path, "secretName") else "name"
    if not at(workload, *path, field):
        return
    for key_path in key_paths:
        yield ConfigUse(
            container=container,
            name=str(at(workload, *path, field)),
            name_path=(*path, field),
            key=str(at(workload, *key_path)) if key_path else None,
            key_path=key_path or (),
            variable=variable,
            is_optional=bool(at(workload, *path, "optional")),
        )


def settings_of(workload: Object, objects: Objects) -> list[Setting]:
    """The settings of all its containers.

    Of two variables with one name, only the one that wins is listed.
    """
    found: dict[tuple[str, bool, str], Setting] = {}

    def add(container: str, name: str, text: object, ref: Ref, path: FieldPath, *, is_variable: bool) -> None:
        setting = Setting(
            container=container, name=name, text=str(text), ref=ref, path=path, is_variable=is_variable
        )
        found[container, is_variable, name] = setting

    for use in config_uses(workload):
        ref = config_ref(workload, use.name)
        for key, text in mapping_at(objects.get(ref), "data").items():
            if use.key in (None, key):
                name = use.variable if use.key and use.variable else f"{use.variable or ''}{key}"
                add(use.container, name, text, ref, ("data", key), is_variable=use.variable is not None)
    for container, spec in containers(workload).items():
        top = container_path(workload, container)
        for name, variable in mapping_at(spec, "env").items():
            if "valueFrom" not in variable:
                path = (*top, "env", name, "value")
                add(container, name, variable.get("value", ""), ref_of(workload), path, is_variable=True)
        for field in ("command", "args"):
            for index, text in enumerate(list_at(spec, field)):
                path = (*top, field, str(index))
                add(container, f"{field}[{index}]", text, ref_of(workload), path, is_variable=False)
    return list(found.values())


def expanded(text: str, variables: Mapping[str, str]) -> str:
    """The text with `$(NAME)`, `${NAME}` and `$NAME` replaced, where the variable is known."""
    return _VARIABLE.sub(lambda match: variables.get(match[1] or match[2] or match[3], match[0]), text)


def uses_secrets(workload: Object) -> bool:
    return names_a_secret(pod_spec(workload))


def names_a_secret(value: object, path: FieldPath = ()) -> bool:
    return any({"secret", "secretRef", "secretKeyRef"} & {*steps} for steps, _ in leaves(value, path))
