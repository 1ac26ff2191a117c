"""Reads a YAML file of settings into a model, and says in one line what is wrong with it.

`warden.yaml` and the manifests are edited by hand, so this accepts what editors really save, and refuses a
repeated or unknown key that would otherwise be ignored.
"""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from warden.common.text import decode
from warden.domain.errors import BadInput

MAX_BYTES = 2**20


class _Loader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win in silence, which could drop a limit."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Checks the keys as they were written, before `<<` merges in others that they may override."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"`{key.value}` is given twice", problem_mark=key.start_mark
                )
            seen.add(key.value)
        return node


def read_mapping(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise BadInput(f"{path} is over the limit of 1 MiB. Check that it is the right file.")
        # A no-break space comes from pasting, looks like any other, and means nothing to YAML.
        text = "\n".join(row.rstrip() for row in decode(content).replace("\xa0", " ").splitlines())
        loaded = yaml.load(text, _Loader)
    except OSError as error:
        raise BadInput(f"Can't read {path}: {error.strerror}. Check the path.") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or "unreadable"
        if "'\\t'" in problem:
            problem = "it has a tab where only spaces may be"
        where = f"{path} line {mark.line + 1}" if mark else str(path)
        raise BadInput(f"{where} is not YAML: {problem}. Correct it.") from error
    if loaded is not None and not (isinstance(loaded, dict) and all(isinstance(key, str) for key in loaded)):
        raise BadInput(f"{path} must hold `key: value` lines. Correct it.")
    return loaded or {}


def first_problem(error: ValidationError, model: type[BaseModel], where: str) -> BadInput:
    """One line on what is wrong, an unknown key first. It never quotes a value, which may be a secret."""
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        near = get_close_matches(str(problem["loc"][-1]).lower(), _keys(model), n=1)
        return BadInput(
            f"{where}: `{key}` is not a setting. " + (f"Did you mean `{near[0]}`?" if near else "Remove it.")
        )
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    place = f"{where}: `{key}`" if key else where
    # Warden's own validators raise value errors, whose messages already say what to do.
    advice = "" if problem["type"] == "value_error" else " Correct it."
    return BadInput(f"{place}: {message}.{advice}")


def _keys(annotation: Any) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        return [*fields, *(key for field in fields.values() for key in _keys(field.annotation))]
    return [key for inner in get_args(annotation) for key in _keys(inner)]
