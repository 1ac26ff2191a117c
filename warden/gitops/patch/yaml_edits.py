"""Splices that set, add or remove the value at a path, in the style of the YAML around it.

They serve where there is nothing to undo: the value is new, or the file has been rewritten since.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from warden.domain.objects import FieldPath, nested
from warden.gitops.patch.edits import Edit, newline_at
from warden.gitops.patch.outline import Node, inside, outline

APPEND = "-"  # as a path's last step, the place after a list's last item
_NAMED_LISTS = ("containers", "initContainers", "env", "volumes", "volumeMounts", "ports")
_PROPERTIES = re.compile(rb"(?:[&!]\S*\s+)*")


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


@dataclass(frozen=True)
class YamlFile:
    path: str
    content: bytes

    def documents(self) -> list[Node]:
        return outline(self.content)

    def setting(self, node: Node | None, path: FieldPath, value: Any) -> Iterator[Edit]:
        """Sets a value below a node, or in a file that has no document. None removes it."""
        if node is None or (node.start == node.end and node.key is None):
            if value is not None:
                yield self._after(len(self.content.rstrip()), 0, _as_written(nested(path, value)))
            return
        trail = [node]
        for step in path:
            parent = self._embedded_or_itself(trail[-1])
            if not (child := parent.child(step)):
                break
            trail[-1] = parent
            trail.append(child)
        found, rest = path[: len(trail) - 1], path[len(trail) - 1 :]
        if value is None:
            if not rest:
                yield from self._removing(trail)
            return
        written = _as_written(nested(rest, value), found[-1] if found else "")
        holder = self._embedded_or_itself(trail[-1]) if rest else trail[-1]
        is_flow = self.path.endswith(".json") or any(each.style == "flow" for each in (*trail[:-1], holder))
        if rest and holder.children:
            yield from self._adding(holder, written)
        elif not rest or not holder.text:
            yield self._replacing(holder, written, is_flow)

    def _embedded_or_itself(self, node: Node) -> Node:
        """Steps into a block of text that holds YAML, such as Argo CD's `values: |`."""
        documents = inside(node, self.content)
        return documents[0] if documents else node

    def _replacing(self, node: Node, value: Any, is_flow: bool) -> Edit:
        start = self._past_properties(node)
        is_block = isinstance(value, dict | list) and value and not is_flow
        if is_block and node.key and node.start == node.end:
            return self._after(node.end, self._column(node.key.start) + 2, value)
        if node.key and node.children and not node.style:  # its lines go, and the value joins the key
            return Edit(self.path, node.key.end, node.end, f": {self._inline(value, '', True)}".encode())
        text = self._inline(value, node.style, is_flow)
        if node.start == node.end:  # `key:` had no value, and so has no space after its colon
            text = f" {text}"
        return Edit(self.path, start, node.end, text.encode())

    def _adding(self, holder: Node, entries: Any) -> Iterator[Edit]:
        if isinstance(entries, dict) != (holder.kind == "mapping"):
            return
        last = holder.children[-1]
        if holder.style == "flow":
            yield Edit(self.path, last.end, last.end, f", {self._inline(entries, '', True)[1:-1]}".encode())
        else:
            yield self._after(holder.end, self._column(self._start_of(holder.children[0])), entries)

    def _removing(self, trail: list[Node]) -> Iterator[Edit]:
        """Removes the last node of the trail. If it is an only child, also offers to remove its parent."""
        for parent, node in zip(trail[-2::-1], trail[::-1], strict=False):
            index = parent.children.index(node)
            start = (node.key or node).start if parent.style else self._start_of(node)
            line = self.content.rfind(b"\n", 0, start) + 1
            if not parent.style and not self.content[line:start].strip():
                end = self.content.find(b"\n", node.end) + 1
                line = line if end else len(self.content[:line].rstrip(b"\r\n"))
                yield Edit(self.path, line, end or len(self.content), b"")
            elif following := parent.children[index + 1 :]:
                yield Edit(self.path, start, (following[0].key or following[0]).start, b"")
            else:
                yield Edit(self.path, parent.children[index - 1].end if index else start, node.end, b"")
            if len(parent.children) > 1:
                return

    def _after(self, position: int, column: int, value: Any) -> Edit:
        """New lines below the one that holds this position."""
        newline = newline_at(self.content, position)
        text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**6)
        rows = [b" " * column + row for row in text.encode().splitlines()]
        if end := self.content.find(b"\n", position) + 1:
            return Edit(self.path, end, end, b"".join(row + newline for row in rows))
        if not self.content:
            return Edit(self.path, 0, 0, newline.join(rows) + newline)
        end = len(self.content)  # the file has no final newline, and is left without one
        return Edit(self.path, end, end, newline + newline.join(rows))

    def _inline(self, value: Any, style: str, is_flow: bool) -> str:
        quoted = json.dumps(value, ensure_ascii=False)
        if self.path.endswith(".json") or (
            isinstance(value, str) and (style == '"' or not value.isprintable())
        ):
            return quoted
        if isinstance(value, str) and style == "'":
            return "'{}'".format(value.replace("'", "''"))
        # Dumped as a list's only item, which spares the document's end mark.
        flow = is_flow or isinstance(value, dict | list)
        text = yaml.dump(
            [value], Dumper=_Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=10**6
        )
        return text.strip()[1:-1] if flow else text.strip()[2:]

    def _start_of(self, node: Node) -> int:
        """Where an entry of a block starts: at its key, or at its dash."""
        return node.key.start if node.key else self.content.rfind(b"-", 0, node.start)

    def _past_properties(self, node: Node) -> int:
        """Where a value starts after its anchor or tag, which an edit must keep."""
        match = _PROPERTIES.match(self.content, node.start, node.end)
        return match.end() if match else node.start

    def _column(self, position: int) -> int:
        line = self.content[self.content.rfind(b"\n", 0, position) + 1 : position]
        return len(line.decode("utf-8-sig"))


def _as_written(value: Any, field: str = "") -> Any:
    """Turns the lists that were keyed by name back into lists."""
    if isinstance(value, list):
        return [_as_written(item) for item in value]
    if not isinstance(value, dict):
        return value
    if APPEND in value:
        return [value[APPEND]]
    if field in _NAMED_LISTS and value and all(isinstance(item, dict) for item in value.values()):
        named = (item if key.isdigit() else {"name": key, **item} for key, item in value.items())
        return [_as_written(item) for item in named]
    return {key: _as_written(item, key) for key, item in value.items()}


def flow_text(path: FieldPath, value: Any) -> str:
    """The smallest mapping that has this value at this path, on one line."""
    written = _as_written(nested(path, value))
    return yaml.dump(written, Dumper=_Dumper, default_flow_style=True, sort_keys=False, width=10**6).strip()
