"""How big a patch is: as the gate declared it, or as counted here from its diff."""

import re
from dataclasses import dataclass

from warden.auditor.fields import Fields

# What stands for a secret, for a whole line of a Secret, and for a byte that isn't UTF-8.
MASK = re.compile(r"(?m)\[(redacted|secret)\]|  \u2026$|\ufffd")


@dataclass(frozen=True)
class Size:
    files: int
    lines: int
    bytes: int

    def excess_over(self, most: "Size") -> str | None:
        for unit, count in vars(self).items():
            if count > (limit := getattr(most, unit)):
                return f"{count} {unit} against {limit}"
        return None


def declared(patch: Fields) -> Size:
    return Size(len(patch.texts("files")), patch.number("lines"), patch.number("bytes"))


def counted(diff: str) -> Size:
    """The least that the patch can have been. A mask hides a secret of unknown length, so it counts as 0."""
    files = lines = size = 0
    headings: list[str] = []
    is_change = False
    for row in diff.split("\n"):
        was_change, is_change = is_change, False
        if row.startswith("diff --git "):
            files, headings = files + 1, ["--- ", "+++ "]
        elif row.startswith("@@"):
            headings = []  # from here, "--- " is the removal of a line that begins "-- "
        elif headings and row.startswith(headings[0]):
            headings.pop(0)
        elif row.startswith(("+", "-")):
            lines, is_change = lines + 1, True
            size += len(MASK.sub("", row[1:]).encode(errors="replace")) + len("\n")
        elif row.startswith("\\") and was_change:  # "\ No newline at end of file"
            size -= len("\n")
    return Size(files, lines, size)
