"""Parses YAML into nodes that know their byte positions, so that an edit can splice one value.

Loading a file and dumping it again would lose its comments and its style. A block of text that holds YAML,
such as an inline patch, can be outlined in its turn.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import yaml

from warden.gitops.render.documents import MAX_DEPTH

BOM = b"\xef\xbb\xbf"
_KEY = re.compile(rb" *(?P<dash>- +)?(?P<name>[\w./-]+):(\s|$)")


@dataclass(frozen=True, kw_only=True)
class Node:
    kind: Literal["scalar", "alias", "mapping", "list"]
    start: int
    end: int  # of its last value, with no comment or line ending
    text: str = ""
    style: str = ""  # a scalar's quote or block mark, or `flow`
    key: "Node | None" = None  # in a mapping
    children: list["Node"] = field(default_factory=list)

    def child(self, step: str) -> "Node | None":
        """Finds a child by key, by an item's name, or by index. Of duplicates the last one wins."""
        if self.kind == "mapping":
            return next(
                (each for each in reversed(self.children) if each.key and each.key.text == step), None
            )
        named = (each for each in reversed(self.children) if each.text_at("name") == step)
        indexed = self.children[int(step) :][:1] if re.fullmatch(r"[0-9]{1,6}", step) else []
        return next(named, None) or next(iter(indexed), None)

    def at(self, *path: str) -> "Node | None":
        if not path:
            return self
        child = self.child(path[0])
        return child.at(*path[1:]) if child else None

    def text_at(self, *path: str) -> str:
        node = self.at(*path) if self.kind == "mapping" else None
        return node.text if node else ""


def outline(content: bytes, start: int = 0, end: int | None = None) -> list[Node]:
    """The documents in a file or a part of it. There are none where it is a template, or other text."""
    # libyaml counts characters, and miscounts them after a BOM.
    if start == 0 and content.startswith(BOM):
        start = len(BOM)
    try:
        return list(_Outliner(content[start:end].decode(), start).documents())
    except (yaml.YAMLError, UnicodeDecodeError):
        return []


def inside(node: Node, content: bytes) -> list[Node]:
    """The YAML documents within a `|` block, with their positions in the whole file."""
    body = content.find(b"\n", node.start, node.end) + 1
    return outline(content, body, node.end) if node.style == "|" and body else []


def repeats(content: bytes) -> int:
    """How many keys, or items of one name, are given more than once."""
    count, pending = 0, outline(content)
    if not pending and b"{{" in content:
        return _repeats_in_template(content)
    for node in pending:
        labels = (each.key.text if each.key else each.text_at("name") for each in node.children)
        names = [label for label in labels if label]
        count += len(names) - len(set(names))
        pending += node.children or inside(node, content)
    return count


def _repeats_in_template(content: bytes) -> int:
    """Counts duplicate keys by indentation, since a template is not YAML.

    The count starts afresh at each `{{`, because an `if` and its `else` may rightly set the same key.
    """
    count = 0
    seen: dict[int, set[bytes]] = {}  # the keys so far, for each level that is open
    for row in content.splitlines():
        if row.lstrip().startswith((b"{{", b"---")):
            seen = {}
        elif key := _KEY.match(row):
            depth = key.start("name")
            deepest = key.start("dash") if key["dash"] else depth
            seen = {level: names for level, names in seen.items() if level <= deepest}
            if key["name"] in seen.setdefault(depth, set()):
                count += 1
            seen[depth].add(key["name"])
    return count


def line_of(content: bytes, position: int) -> int:
    return content.count(b"\n", 0, position) + 1


class _Outliner:
    def __init__(self, text: str, offset: int) -> None:
        self._text = text
        self._events: Iterator[Any] = yaml.parse(text, Loader=yaml.CSafeLoader)
        self._index, self._offset = 0, offset

    def documents(self) -> Iterator[Node]:
        return (self._node(event, None, 0) for event in self._events if isinstance(event, yaml.NodeEvent))

    def _node(self, event: Any, key: Node | None, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise yaml.YAMLError("nested too deeply")
        first, last = event.start_mark.index, event.end_mark.index
        start = self._bytes(first)
        if not isinstance(event, yaml.CollectionStartEvent):
            end = self._bytes(first + len(self._text[first:last].rstrip()))
            if isinstance(event, yaml.AliasEvent):
                return Node(kind="alias", start=start, end=end, key=key)
            return Node(
                kind="scalar", start=start, end=end, key=key, text=event.value, style=event.style or ""
            )
        is_mapping, children = isinstance(event, yaml.MappingStartEvent), []
        for member in self._events:
            last = member.end_mark.index
            if isinstance(member, yaml.CollectionEndEvent):
                break
            node = self._node(member, None, depth + 1)
            children.append(self._node(next(self._events), node, depth + 1) if is_mapping else node)
        return Node(
            kind="mapping" if is_mapping else "list",
            start=start,
            end=self._bytes(last) if event.flow_style else children[-1].end,
            style="flow" if event.flow_style else "",
            key=key,
            children=children,
        )

    def _bytes(self, index: int) -> int:
        """Converts a character index to a byte offset, counting from the previous one for speed."""
        low, high = sorted((self._index, index))
        distance = len(self._text[low:high].encode())
        self._offset += distance if index > self._index else -distance
        self._index = index
        return self._offset
