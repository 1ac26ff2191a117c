"""Renders an application as its pipeline would, with none of Warden's own code."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml

from warden.common.go import BRIEF_GO_RUN
from warden.domain.errors import LabError
from warden.lab.bench.case import Application
from warden.lab.bench.edits import Files, on_disk
from warden.lab.commands import run

Object = dict[str, Any]
Fields = dict[str, object]

_GENERATOR_HASH = re.compile(r"-[245-9bcdfghkmt]{10}$")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def render(application: Application, files: Files, namespace: str, programs: str) -> list[Object]:
    """`programs` is a PATH that has kustomize and helm."""
    if application.renderer == "plain":
        texts = [text for name, text in sorted(files.items()) if name.startswith(f"{application.path}/")]
    else:
        command = ["kustomize", "build", application.path]
        if application.renderer == "helm":
            command = ["helm", "template", application.name, application.path, f"--namespace={namespace}"]
            command += [f"--values={values}" for values in application.values]
        texts = [_output(tuple(command), frozenset(files.items()), programs)]
    try:
        objects = [found for text in texts for found in yaml.load_all(text, _LOADER) if found]
    except yaml.YAMLError as error:
        raise LabError(f"the source isn't YAML ({' '.join(str(error).split())}): correct it") from error
    if not all(isinstance(found, dict) and {"kind", "metadata"} <= found.keys() for found in objects):
        raise LabError("the source holds something that isn't a Kubernetes object: correct it")
    return objects


@lru_cache(maxsize=64)  # a grade asks for some revisions several times
def _output(command: tuple[str, ...], files: frozenset[tuple[str, str]], programs: str) -> str:
    with on_disk(dict(files)) as folder:
        env = {"PATH": programs, "HOME": str(folder.parent), "KUBECONFIG": os.devnull, **BRIEF_GO_RUN}
        return run(command, env=env, cwd=folder, remedy="correct the source").stdout


def identity(found: Object) -> str:
    return f"{found['kind']}/{found['metadata']['name']}"


def fields(objects: list[Object]) -> Fields:
    """Every value by its path, without the hashes and checksums that only follow other values."""
    leaves = (leaf for found in objects for leaf in _leaves(_unhashed(identity(found)), found))
    return {path: value for path, value in leaves if ".annotations.checksum/" not in path}


def differences(one: Fields, other: Fields) -> list[str]:
    return sorted(path for path in one.keys() | other.keys() if one.get(path) != other.get(path))


def _unhashed(name: str) -> str:
    return _GENERATOR_HASH.sub("", name)


def _leaves(path: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _leaves(f"{path}.{key}", inner)
    elif isinstance(value, list):  # to Kubernetes an empty one is the same as none
        seen: Counter[object] = Counter()
        for index, item in enumerate(value):
            name = item.get("name", index) if isinstance(item, dict) else index
            yield from _leaves(f"{path}[{name}{'+' * seen[name]}]", item)
            seen[name] += 1
    elif isinstance(value, str) and "\n" in value and ".data." in path:
        # A file in a ConfigMap can hold one bad line among good ones.
        yield from _leaves(path, value.splitlines())
    else:
        yield path, _unhashed(value) if isinstance(value, str) else value
