"""Go's built-in functions, and those of Sprig that declarations commonly use. All of them only compute."""

import base64
import copy
import hashlib
import json
import math
import operator
import posixpath
import re
from collections.abc import Callable
from typing import Any

import yaml

from warden.gitops.git.blobs import MAX_FILE_BYTES
from warden.gitops.render.documents import read_first
from warden.gitops.sources.go_templates.parsing import TemplateError
from warden.redaction import redact_text

_VERB = re.compile(r"%(%|[-0]?\d{0,3}(?:\.\d{1,2})?[a-z])")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def choose_scalar_style(self) -> str:
        style: str = super().choose_scalar_style()
        return '"' if style == "'" else style


# Helm reads these as true and false, unless they are quoted.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("[yYnN]$"), list("yYnN"))


def printed(value: Any) -> str:
    """As Go's `%v` prints it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list):
        return f"[{' '.join(map(printed, value))}]"
    if isinstance(value, dict):
        return f"map[{' '.join(f'{key}:{printed(value[key])}' for key in sorted(value))}]"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "<nil>" if value is None else str(value)


def to_yaml(value: Any) -> str:
    text = yaml.dump(value, Dumper=_Dumper, allow_unicode=True, width=math.inf)
    return text.removesuffix("...\n")


def _printf(layout: str, *values: Any) -> str:
    left = list(values)

    def fill(match: re.Match[str]) -> str:
        if match[1] == "%":
            return "%"
        value, verb = left.pop(0), match[1][-1]
        if verb in "dfx":
            return str(match[0] % value)
        return f"%{match[1][:-1]}s" % (_quoted(value) if verb == "q" else printed(value))

    return _VERB.sub(fill, layout)


def _print(*values: Any) -> str:
    """A space goes between two operands where neither is text."""
    text = ""
    for index, value in enumerate(values):
        if index and not isinstance(value, str) and not isinstance(values[index - 1], str):
            text += " "
        text += printed(value)
    return text


def _quoted(value: Any) -> str:
    return json.dumps(printed(value), ensure_ascii=False)


def _index(value: Any, *keys: Any) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else value[key]
    return value


def _dig(*arguments: Any) -> Any:
    *keys, fallback, value = arguments
    for key in keys:
        if key not in value:
            return fallback
        value = value[key]
    return value


def _merge(target: dict[str, Any], *others: dict[str, Any], overwrite: bool = False) -> dict[str, Any]:
    for other in others:
        for key, value in other.items():
            if isinstance(value, dict) and isinstance(target.get(key), dict):
                _merge(target[key], value, overwrite=overwrite)
            elif overwrite or not target.get(key):
                target[key] = copy.deepcopy(value)
    return target


def _set(target: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    target[key] = value
    return target


def _unset(target: dict[str, Any], key: str) -> dict[str, Any]:
    target.pop(key, None)
    return target


def _fail(message: str) -> None:
    raise TemplateError(redact_text(message)[:200])


def _required(message: str, value: Any) -> Any:
    if value in (None, ""):
        _fail(message)
    return value


def _replace(old: str, new: str, text: str) -> str:
    if text.count(old) * len(new) > MAX_FILE_BYTES:
        raise TemplateError("it makes a text of over 8 MiB")
    return text.replace(old, new)


def _indent(width: int, text: str) -> str:
    margin = " " * min(width, 1000)
    return margin + _replace("\n", f"\n{margin}", text)


def _join(separator: str, items: list[Any]) -> str:
    if len(items) * len(separator) > MAX_FILE_BYTES:
        raise TemplateError("it makes a text of over 8 MiB")
    return separator.join(map(printed, items))


def _integer(value: Any) -> int:
    """Sprig takes what is no number for zero."""
    try:
        return int(value) if abs(int(value)) < 2**63 else 0
    except (TypeError, ValueError):
        return 0


def _kind(value: Any) -> str:
    kinds = {dict: "map", list: "slice", str: "string", bool: "bool", int: "int", float: "float64"}
    return kinds.get(type(value), "invalid")


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "not": operator.not_,
    "eq": lambda first, *others: first in others,
    **{name: getattr(operator, name) for name in ("ne", "lt", "le", "gt", "ge")},
    "len": len,
    "index": _index,
    "print": _print,
    "printf": _printf,
    "fail": _fail,
    "required": _required,
    "default": lambda fallback, value=None: value or fallback,
    "empty": operator.not_,
    "coalesce": lambda *values: next(filter(None, values), None),
    "ternary": lambda yes, no, condition: yes if condition else no,
    "kindIs": lambda kind, value: _kind(value) == kind,
    "kindOf": _kind,
    # Text
    "toString": printed,
    "quote": lambda *values: " ".join(_quoted(value) for value in values if value is not None),
    "squote": lambda *values: " ".join(f"'{printed(value)}'" for value in values if value is not None),
    "cat": lambda *values: " ".join(printed(value) for value in values if value is not None),
    "lower": str.lower,
    "upper": str.upper,
    "trim": str.strip,
    "trimAll": lambda characters, text: text.strip(characters),
    "trimPrefix": lambda prefix, text: text.removeprefix(prefix),
    "trimSuffix": lambda suffix, text: text.removesuffix(suffix),
    "trunc": lambda count, text: text[:count] if count >= 0 else text[count:],
    "replace": _replace,
    "contains": lambda part, text: part in text,
    "hasPrefix": lambda prefix, text: text.startswith(prefix),
    "hasSuffix": lambda suffix, text: text.endswith(suffix),
    "indent": _indent,
    "nindent": lambda width, text: "\n" + _indent(width, text),
    "join": _join,
    "splitList": lambda separator, text: text.split(separator),
    "split": lambda separator, text: {f"_{index}": part for index, part in enumerate(text.split(separator))},
    "base": lambda path: posixpath.basename(path.rstrip("/")),
    "dir": lambda path: posixpath.dirname(path) or ".",
    "b64enc": lambda text: base64.b64encode(text.encode()).decode(),
    "b64dec": lambda text: base64.b64decode(text).decode(),
    "sha256sum": lambda text: hashlib.sha256(text.encode()).hexdigest(),
    "toYaml": lambda value: to_yaml(value).removesuffix("\n"),
    "toJson": lambda value: json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False),
    "fromYaml": lambda text: read_first(text, "A text given to fromYaml"),
    "fromJson": json.loads,
    # Numbers
    **dict.fromkeys(("int", "int64", "atoi"), _integer),
    "add": lambda *values: sum(map(_integer, values)),
    "add1": lambda value: _integer(value) + 1,
    "sub": lambda one, other: _integer(one) - _integer(other),
    "mul": lambda *values: math.prod(map(_integer, values)),
    "div": lambda one, other: math.trunc(_integer(one) / _integer(other)),
    "max": lambda *values: max(map(_integer, values)),
    "min": lambda *values: min(map(_integer, values)),
    # Lists
    "list": lambda *items: list(items),
    "until": lambda count: list(range(min(count, MAX_FILE_BYTES // 8))),
    "has": lambda item, items: item in (items or ()),
    "first": lambda items: items[0] if items else None,
    "last": lambda items: items[-1] if items else None,
    "append": lambda items, item: [*items, item],
    "concat": lambda *lists: [item for items in lists for item in items],
    "without": lambda items, *unwanted: [item for item in items if item not in unwanted],
    "compact": lambda items: list(filter(None, items)),
    "sortAlpha": lambda items: sorted(map(printed, items)),
    # Maps
    "dict": lambda *items: dict(zip(map(printed, items[::2]), [*items[1::2], ""], strict=False)),
    "get": lambda values, key: values.get(key, ""),
    "hasKey": lambda values, key: key in (values or ()),
    "keys": lambda *maps: [key for values in maps for key in values],
    "dig": _dig,
    "set": _set,
    "unset": _unset,
    "pick": lambda values, *keys: {key: value for key, value in values.items() if key in keys},
    "omit": lambda values, *keys: {key: value for key, value in values.items() if key not in keys},
    "merge": _merge,
    "mergeOverwrite": lambda *maps: _merge(*maps, overwrite=True),
    "deepCopy": copy.deepcopy,
}
