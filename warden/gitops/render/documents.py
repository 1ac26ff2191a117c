"""Reads YAML as Kubernetes' own tools do, within limits.

PyYAML's loaders reject files that kustomize builds (an anchor name used twice, a bare `=`) and read dates
and `on` as other types. So this builds values from libyaml's events, and counts what aliases expand to.
"""

import hashlib
import re
import threading
from collections.abc import Iterator
from typing import Any

import yaml
from cachetools import LRUCache, cached

from warden.common.text import decode
from warden.domain.errors import OverLimit, RenderError
from warden.gitops.git.tree import Tree

MAX_NODES = 1_000_000
MAX_DEPTH = 100

_WORDS = dict.fromkeys(("", "~", "null", "Null", "NULL")) | {
    spelling: value
    for value in (True, False)
    for spelling in (str(value), str(value).lower(), str(value).upper())
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_OCTAL = re.compile(r"0o?[0-7]{1,30}")
_FLOAT = re.compile(r"[-+]?[0-9]{0,30}\.[0-9]+")
_ALIAS = re.compile(rb"[\s\[{,]\*[\w-]")


def read_documents(text: str, name: str) -> list[Any]:
    try:
        return list(_Reader(text, name).documents())
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{name} line {mark.line + 1}" if mark else name
        problem = getattr(error, "problem", None) or "a character that YAML forbids"
        raise RenderError(f"{where} is not YAML ({problem}). Correct it and commit.") from error


def read_first(text: str, name: str) -> Any:
    return next(iter(read_documents(text, name)), None)


def documents_in(tree: Tree, path: str) -> list[Any]:
    """A file's parsed documents. They are cached and shared, so callers must not change them."""
    return _documents_and_size(tree, path)[0]


@cached(LRUCache(4 * 2**20, lambda parsed: parsed[1] + 100), key=Tree.identity, lock=threading.Lock())
def _documents_and_size(tree: Tree, path: str) -> tuple[list[Any], int]:
    content = tree.read(path)
    return read_documents(decode(content), path), len(content)


def first_in(tree: Tree, path: str) -> Any:
    return next(iter(documents_in(tree, path)), None)


def keys_in(tree: Tree, path: str) -> set[str]:
    """The top-level keys of a values file. One that is absent or unreadable has none."""
    try:
        values = first_in(tree, path)
    except RenderError:
        return set()
    return set(values) if isinstance(values, dict) else set()


def refuse_alias_bomb(content: bytes, name: str) -> None:
    """Raises OverLimit for YAML whose aliases expand hugely, before helm or kustomize runs out of memory."""
    if b"&" not in content or not _ALIAS.search(content.replace(b"\0", b"")):
        return
    _expand(content, name)


@cached(LRUCache(10_000), key=lambda content, name: hashlib.sha256(content).digest(), lock=threading.Lock())
def _expand(content: bytes, name: str) -> None:
    """Raises past the limits. A chart's values are checked for every render, so a pass is remembered."""
    try:
        read_documents(decode(content), name)
    except OverLimit:
        raise
    except RenderError:
        return  # a template, or a mistake that the renderer will name


def plain_scalar(text: str) -> Any:
    """What unquoted text means."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _OCTAL.fullmatch(text):
        return int(text.replace("o", ""), 8)
    return float(text) if _FLOAT.fullmatch(text) else text


class _Reader:
    def __init__(self, text: str, name: str) -> None:
        self._events = yaml.parse(text, Loader=yaml.CSafeLoader)
        self._name = name
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # each with its size and height
        self._nodes = 0
        self._deepest = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._node(event, 0)) is not None:
                yield value

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise RenderError(
                    f"{self._name} uses *{event.anchor} before its anchor. Correct it and commit."
                )
            value, size, height = self._anchors[event.anchor]
            self._count(size, depth + height)
            return value
        if not event.anchor:
            return self._value(event, depth)
        nodes, deepest, self._deepest = self._nodes, self._deepest, depth
        value = self._value(event, depth)
        self._anchors[event.anchor] = (value, self._nodes - nodes, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            self._count(1 + len(event.value) // 64, depth)
            return plain_scalar(event.value) if not event.style and event.implicit[0] else event.value
        self._count(1, depth)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._node(item, depth + 1) for item in self._members()]
        return self._mapping(depth + 1)

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._members():
            parsed = self._node(event, depth)
            key = event.value if isinstance(event, yaml.ScalarEvent) else str(parsed)
            value = self._node(next(self._events), depth)
            if key != "<<":
                own[key] = value
                continue
            others = value if isinstance(value, list) else [value]
            for other in others:
                if isinstance(other, dict):
                    merged = other | merged
        return merged | own if merged else own

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, nodes: int, depth: int) -> None:
        self._nodes += nodes
        if depth > self._deepest:
            self._deepest = depth
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            raise OverLimit(
                f"{self._name} passes the limit of {MAX_NODES:,} values (aliases expanded) "
                f"or {MAX_DEPTH} levels. Simplify it."
            )
