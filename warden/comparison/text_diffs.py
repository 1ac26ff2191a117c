"""Makes the diffs of a patch from its bytes, so that no diff is ever taken from a model.

A diff is published, and the lines around a change may hold secrets. So there are two forms. The readable one
masks secrets. The applicable one must work with `git apply`, so it has as little context as it can, and falls
back on git's binary form where a secret would still show.
"""

import base64
import hashlib
import re
import string
import zlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from warden.comparison.sequences import LineMatcher
from warden.domain.patches import FileChange, Patch
from warden.redaction import MASK, without_values

_IS_SECRET = re.compile(r"""\bkind["']?\s*:\s*["']?Secret\b""")
_HAS_DATA = re.compile(r"""\b(data|stringData)["']?\s*:""")
_TOKEN = re.compile(rb"\w+|\W")
_ROW_LENGTHS = string.ascii_uppercase + string.ascii_lowercase


def raw_diff(change: FileChange, context: int = 3) -> str:
    """May hold secrets: for counting, and never for showing."""
    return _unified(change, _text(change.before), _text(change.after), context)


def readable_diff(patch: Patch) -> str:
    """For people and models. Where it shows a mask, git can't apply it."""
    return "".join(map(readable_file_diff, patch.files))


def readable_file_diff(change: FileChange) -> str:
    return _unified(change, *_masked_sides(change), context=1)


def applicable_diff(patch: Patch) -> str:
    """What `git apply` takes. It holds no secret, even where the changed line does."""
    return "".join(_applicable(file, patch.base_commit) for file in patch.files)


def drops_secret(change: FileChange) -> bool:
    """Whether a secret leaves the file, so that any diff which brings it back would have to hold it."""
    before, after = _masked_sides(change)
    return before.count(MASK) > after.count(MASK)


def _applicable(change: FileChange, commit: str) -> str:
    before, after = _masked_sides(change)
    for context in (_least_context(change), 1):
        diff = raw_diff(change, context)
        if diff == _unified(change, before, after, context):
            return diff
    return _binary_delta(change, "sha256" if len(commit) == 64 else "sha1")


def _least_context(change: FileChange) -> int:
    """Each line beside a change is published with it, so there are only enough to say where it goes."""
    text = _text(change.before)
    old, new = text.split("\n"), _text(change.after).split("\n")
    for context in (1, 2):
        hunks = LineMatcher(old, new).get_grouped_opcodes(context)
        if all(text.count("\n".join(old[hunk[0][1] : hunk[-1][2]])) == 1 for hunk in hunks):
            return context
    return 3


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _masked_sides(change: FileChange) -> tuple[str, str]:
    return _masked(change.before, change.secrets), _masked(change.after, change.secrets)


@lru_cache(maxsize=8)  # one patch is shown in several ways, and its files may be large
def _masked(content: bytes, secrets: frozenset[str]) -> str:
    """A Secret's keys need not look secret, so all of its indented lines are hidden."""
    documents = re.split(r"(?m)^(?=---)", without_values(content.decode(errors="replace"), secrets))
    return "".join(
        re.sub(r"(?m)^([ \t].*|.*\{.*)$", "  …", text)
        if _IS_SECRET.search(text) and _HAS_DATA.search(text)
        else text
        for text in documents
    )


def _lines(text: str) -> list[str]:
    """Split as git does: at newlines alone."""
    *whole, last = text.split("\n")
    lines = [f"{row}\n" for row in whole]
    if last:
        lines.append(f"{last}\n\\ No newline at end of file\n")
    return lines


def _names(path: str) -> tuple[str, str]:
    if all(" " < character <= "~" and character not in '"\\' for character in path):
        return f"a/{path}", f"b/{path}"
    encoded = path.encode(errors="surrogateescape")
    quoted = "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in encoded)
    return f'"a/{quoted}"', f'"b/{quoted}"'


def _header(change: FileChange) -> str:
    header = f"diff --git {' '.join(_names(change.path))}\n"
    if change.status == "modified":
        return header
    return f"{header}{'new' if change.status == 'added' else 'deleted'} file mode {change.mode}\n"


def _unified(change: FileChange, before: str, after: str, context: int) -> str:
    old, new = _names(change.path)
    old = "/dev/null" if change.status == "added" else old
    new = "/dev/null" if change.status == "deleted" else new
    hunks = "".join(_hunks(_lines(before), _lines(after), context))
    return _header(change) + (f"--- {old}\n+++ {new}\n{hunks}" if hunks else "")


def _hunks(old: list[str], new: list[str], context: int) -> Iterator[str]:
    def span(start: int, end: int) -> str:
        """An empty span is named by the line before it."""
        return str(end) if end - start == 1 else f"{min(start + 1, end)},{end - start}"

    for hunk in LineMatcher(old, new).get_grouped_opcodes(context):
        yield f"@@ -{span(hunk[0][1], hunk[-1][2])} +{span(hunk[0][3], hunk[-1][4])} @@\n"
        for operation, i1, i2, j1, j2 in hunk:
            if operation == "equal":
                yield from (f" {row}" for row in old[i1:i2])
            else:
                yield from (f"-{row}" for row in old[i1:i2])
                yield from (f"+{row}" for row in new[j1:j2])


def _binary_delta(change: FileChange, algorithm: str) -> str:
    """git's delta form copies unchanged bytes by position, so it quotes only the bytes that are new."""
    delta = _varint(len(change.before)) + _varint(len(change.after))
    for start, size, inserted in _runs(change.before, change.after):
        if size:
            delta += b"\xff" + start.to_bytes(4, "little") + size.to_bytes(3, "little")
        for offset in range(0, len(inserted), 127):
            chunk = inserted[offset : offset + 127]
            delta += bytes([len(chunk)]) + chunk
    form = "delta"
    if change.status != "modified":  # there is nothing to copy from, or nothing to make
        form, delta = "literal", change.after
    packed, rows = zlib.compress(delta), []
    for offset in range(0, len(packed), 52):
        chunk = packed[offset : offset + 52]
        # Each row starts with its length as a letter: A to Z for 1 to 26 bytes, and a to z for 27 to 52.
        rows.append(_ROW_LENGTHS[len(chunk) - 1] + base64.b85encode(chunk, pad=True).decode())
    old, new = (
        hashlib.new(algorithm, b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()
        for content in (change.before, change.after)
    )
    absent = "0" * len(old)
    index = {
        "modified": f"{old}..{new} {change.mode}",
        "added": f"{absent}..{new}",
        "deleted": f"{old}..{absent}",
    }
    header = f"{_header(change)}index {index[change.status]}"
    return "\n".join([header, "GIT binary patch", f"{form} {len(delta)}", *rows, "", ""])


def _runs(before: bytes, after: bytes) -> list[tuple[int, int, bytes]]:
    """Each run copies a span of the old bytes, then inserts new ones."""
    runs = []
    lines = before.splitlines(keepends=True), after.splitlines(keepends=True)
    for start, size, inserted in _compared(*lines):
        if not inserted:
            runs.append((start, size, b""))
            continue
        tokens = _TOKEN.findall(before[start : start + size]), _TOKEN.findall(inserted)
        runs += [(start + offset, 0 if text else count, text) for offset, count, text in _compared(*tokens)]
    return runs


def _compared(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int, bytes]]:
    """The spans of the old bytes that remain, each with the bytes that take its place if it changes."""
    offsets = list(accumulate(map(len, old), initial=0))
    for operation, i1, i2, j1, j2 in LineMatcher(old, new).get_opcodes():
        if operation != "delete":
            yield (
                offsets[i1],
                offsets[i2] - offsets[i1],
                b"" if operation == "equal" else b"".join(new[j1:j2]),
            )


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
