"""Small edits to try, as splices of bytes. Nothing is parsed and written again, so no other byte moves.

These are only guesses, and many are nonsense. Rendering decides which is right.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from warden.comparison.sequences import LineMatcher, shared_start
from warden.gitops.git.tree import Tree
from warden.gitops.patch.outline import BOM

_MAX_HUNK_LINES = 200
_MAX_LINE_BYTES = 4000
_WORD = re.compile(rb"\w+")
_COMMENT = re.compile(rb"""^((?:[^"'#]|"[^"]*"|'[^']*'|(?<=\S)#)*?)\s+#.*$""")
_OPENER = re.compile(rb":( [|>]-?)?$")
# From coarse to fine: quoted strings and flow entries whole, then single words.
_TOKENS = (re.compile(rb""""[^"]*"|'[^']*'|[^\s,\[\]{}"']+|.""", re.DOTALL), re.compile(rb"\w+|.", re.DOTALL))


@dataclass(frozen=True)
class Edit:
    """Replaces the bytes from `start` to `end` of one file with `text`."""

    path: str
    start: int
    end: int
    text: bytes
    is_undo: bool = field(default=False, compare=False)  # it puts back what an earlier version had
    # Where it corrects a misspelt key: the lines under that key, which take effect again.
    renamed_block: bytes = field(default=b"", compare=False)
    new_mode: str = ""  # git's file mode, set only where the edit creates the file
    along: tuple["Edit", ...] = ()  # further edits, made after this one in the same trial

    def replaced_in(self, tree: Tree) -> bytes:
        return b"" if self.new_mode else tree.read(self.path)[self.start : self.end]

    def made_in(self, tree: Tree) -> Tree:
        for edit in (self, *self.along):
            if edit.new_mode:
                tree = tree.with_file(edit.path, edit.new_mode, edit.text)
            else:
                tree = tree.edited({edit.path: edit.applied_to(tree.read(edit.path))})
        return tree

    def applied_to(self, content: bytes) -> bytes:
        return content[: self.start] + self.text + content[self.end :]


def words(text: bytes) -> set[bytes]:
    return set(_WORD.findall(text))


def newline_at(content: bytes, position: int) -> bytes:
    """The ending of this line, or of the last one that has any."""
    end = content.find(b"\n", position)
    end = content.rfind(b"\n") if end < 0 else end
    return b"\r\n" if end > 0 and content[end - 1 : end] == b"\r" else b"\n"


class Lines:
    """A file's lines without their endings, and where each starts."""

    def __init__(self, content: bytes) -> None:
        body = content.removeprefix(BOM)
        rows = body.splitlines(keepends=True)
        self.rows = [row.rstrip(b"\r\n") for row in rows]
        self.starts = list(accumulate(map(len, rows), initial=len(content) - len(body)))
        self._content = content
        self._ends_open = bool(body) and not body.endswith(b"\n")

    def replacing(self, path: str, first: int, last: int, rows: list[bytes]) -> Edit:
        """Puts rows in place of lines first to last, with the file's own line endings."""
        start = self.starts[first]
        newline = newline_at(self._content, start)
        text = b"".join(row + newline for row in rows)
        if self._ends_open and last == len(self.rows):
            text = text.removesuffix(newline)
            if first == last:
                text = newline + text if rows else b""
            elif not rows and first:
                start = self.starts[first - 1] + len(self.rows[first - 1])
        return Edit(path, start, self.starts[last], text)

    def block_end(self, first: int) -> int:
        """Where the lines that are nested under this one end."""
        row, end = self.rows[first], first + 1
        opens_list = _uncommented(row).endswith(b":") and not row.lstrip().startswith(b"- ")
        for index in range(first + 1, len(self.rows)):
            other = self.rows[index]
            if not other.strip() or (other.lstrip().startswith(b"#") and indent(other) <= indent(row)):
                continue
            is_item = opens_list and indent(other) == indent(row) and other.lstrip().startswith(b"- ")
            if indent(other) <= indent(row) and not is_item:
                break
            end = index + 1
        return end


def indent(row: bytes) -> int:
    return len(row) - len(row.lstrip(b" "))


def _uncommented(row: bytes) -> bytes:
    return _COMMENT.sub(rb"\1", row.strip()) if len(row) <= _MAX_LINE_BYTES else row.strip()


def _opcodes(now: Lines, then: Lines) -> Sequence[tuple[str, int, int, int, int]]:
    """A line diff. The common start and end are set aside first, which keeps a large file quick and exact."""
    head = shared_start(now.rows, then.rows)
    tail = shared_start(now.rows[head:][::-1], then.rows[head:][::-1])
    new, old = (lines.rows[head : len(lines.rows) - tail] for lines in (now, then))
    found = LineMatcher(new, old).get_opcodes()
    ends = len(now.rows), len(then.rows)
    return [
        *((op, head + i1, head + i2, head + j1, head + j2) for op, i1, i2, j1, j2 in found),
        ("equal", ends[0] - tail, ends[0], ends[1] - tail, ends[1]),
    ]


def hunk_edits(path: str, content: bytes, earlier: bytes) -> Iterator[Edit]:
    """Each run of changed lines, undone whole."""
    now, then = Lines(content), Lines(earlier)
    for operation, i1, i2, j1, j2 in _opcodes(now, then):
        if operation != "equal":
            yield now.replacing(path, i1, i2, then.rows[j1:j2])


def undo_edits(path: str, content: bytes, earlier: bytes) -> Iterator[Edit]:
    """Each part of the difference from an earlier version, undone alone."""
    now, then = Lines(content), Lines(earlier)
    opcodes = _opcodes(now, then)
    kept = {j1 + n: i1 + n for op, i1, i2, j1, _ in opcodes if op == "equal" for n in range(i2 - i1)}
    for operation, i1, i2, j1, j2 in opcodes:
        if operation == "equal":
            continue
        added, removed = range(i1, i2)[:_MAX_HUNK_LINES], range(j1, j2)[:_MAX_HUNK_LINES]
        # If list items start with the same lines, the diff may place an added item a line or two too low.
        if not removed:
            yield from (now.replacing(path, i, now.block_end(i), []) for i in range(max(i1 - 2, 0), i1))
        for i, j in _pairs(now, then, added, removed):
            own, former = (_uncommented(row).partition(b":") for row in (now.rows[i], then.rows[j]))
            is_renamed = own[1] and own[1:] == former[1:]
            block = b"\n".join([own[2], *now.rows[i + 1 : now.block_end(i)]]) if is_renamed else b""
            for edit in _within_line(path, now.starts[i], now.rows[i], then.rows[j]):
                yield replace(edit, renamed_block=block)
            yield now.replacing(path, i, now.block_end(i), then.rows[j : then.block_end(j)])
        for i in (i for i in added if now.rows[i].strip()):
            end = now.block_end(i)
            yield now.replacing(path, i, end, [])
            # A key that was added only to hold this block goes with it.
            while i > i1 and _OPENER.search(_uncommented(now.rows[i - 1])) and now.block_end(i - 1) == end:
                i -= 1
            yield now.replacing(path, i, end, [])
        for j in (j for j in removed if then.rows[j].strip()):
            end = then.block_end(j)
            for position in dict.fromkeys((kept.get(end, i1), i1, min(i1 + j - j1, i2), i2)):
                yield now.replacing(path, position, position, then.rows[j:end])
        yield now.replacing(path, i1, i2, then.rows[j1:j2])
    if content.count(b"\n---") != earlier.count(b"\n---"):
        yield from _whole_documents(path, now, then)


def _whole_documents(path: str, now: Lines, then: Lines) -> Iterator[Edit]:
    """Restores each deleted YAML document, above the next unchanged one or else at the end."""
    starts = {rows: start for start, rows in _documents(now)}
    earlier = [rows for _, rows in _documents(then)]
    for index, rows in enumerate(earlier):
        if rows in starts:
            continue
        above = next((starts[later] for later in earlier[index + 1 :] if later in starts), None)
        if above is None:
            yield now.replacing(path, len(now.rows), len(now.rows), [b"---", *rows])
        else:
            yield now.replacing(path, above, above, [*rows, b"---"])


def _documents(lines: Lines) -> Iterator[tuple[int, tuple[bytes, ...]]]:
    breaks = (index for index, row in enumerate(lines.rows) if row.startswith(b"---"))
    for start, end in pairwise([-1, *breaks, len(lines.rows)]):
        if rows := tuple(lines.rows[start + 1 : end]):
            yield start + 1, rows


def _pairs(now: Lines, then: Lines, added: range, removed: range) -> Iterator[tuple[int, int]]:
    """The lines that are likely two versions of one."""
    earlier = {j: words(then.rows[j]) for j in removed}
    for i in added:
        own = words(now.rows[i])
        likeness = {j: len(own & earlier[j]) for j in removed}
        ranked = sorted(removed, key=lambda j: (-likeness[j], abs(j - removed.start - (i - added.start))))
        yield from ((i, j) for j in ranked[:3] if likeness[j] or len(added) == len(removed))


def _within_line(path: str, start: int, row: bytes, earlier: bytes) -> Iterator[Edit]:
    """Edits that make one line more like its earlier version: by word, by token, and then whole."""
    if max(len(row), len(earlier)) > _MAX_LINE_BYTES:
        return
    start += len(row) - len(row.lstrip())
    row, earlier = _uncommented(row), _uncommented(earlier)
    # Words alone first, which leaves the quotes and the spacing as they are now.
    new, old = list(_WORD.finditer(row)), list(_WORD.finditer(earlier))
    matcher = SequenceMatcher(None, [word[0] for word in new], [word[0] for word in old], autojunk=False)
    for operation, i1, i2, j1, j2 in matcher.get_opcodes():
        if operation == "replace":
            text = earlier[old[j1].start() : old[j2 - 1].end()]
            yield Edit(path, start + new[i1].start(), start + new[i2 - 1].end(), text)
    for pattern in _TOKENS:
        tokens, old_tokens = pattern.findall(row), pattern.findall(earlier)
        offsets = list(accumulate(map(len, tokens), initial=start))
        for operation, i1, i2, j1, j2 in SequenceMatcher(
            None, tokens, old_tokens, autojunk=False
        ).get_opcodes():
            if operation != "equal":
                yield Edit(path, offsets[i1], offsets[i2], b"".join(old_tokens[j1:j2]))
    yield Edit(path, start, start + len(row), earlier)


def swap_edits(path: str, content: bytes, wrong: str, right: str) -> Iterator[Edit]:
    """Replaces each occurrence of the wrong value with the right one.

    The differing part is tried alone too, since a chart may build `web:v2` from a `tag: v2`.
    """
    for old, new in dict.fromkeys(
        [(wrong, right), *(_differing(wrong, right, t) for t in (r"[\w.-]+|.", r"\w+|."))]
    ):
        if not old:
            continue
        for match in re.finditer(rb"(?<!\w)" + re.escape(old.encode()) + rb"(?!\w)", content):
            yield Edit(path, match.start(), match.end(), new.encode())
            if re.fullmatch(r"[\d.]+|true|false", new):
                yield Edit(path, match.start(), match.end(), f'"{new}"'.encode())  # 1.10 is not 1.1


def _differing(wrong: str, right: str, token: str) -> tuple[str, str]:
    old, new = re.findall(token, wrong, re.DOTALL), re.findall(token, right, re.DOTALL)
    # At least one token of the wrong value is kept, so that there is something to look for.
    head = min(shared_start(old, new), max(len(old) - 1, 0))
    old, new = old[head:], new[head:]
    tail = min(shared_start(old[::-1], new[::-1]), max(len(old) - 1, 0))
    return "".join(old[: len(old) - tail]), "".join(new[: len(new) - tail])
