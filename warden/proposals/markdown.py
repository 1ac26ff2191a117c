"""Untrusted text appears on a forge only as code, where it can't mention, link, embed or close anything."""

import re
from collections.abc import Sequence

_LONGEST_SPAN = 1000
_LONGEST_BLOCK = 8000


def code(text: str) -> str:
    text = " ".join(text.split())[:_LONGEST_SPAN]
    padding = " " * ("`" in text)
    return f"{_fence(text, 1)}{padding}{text}{padding}{_fence(text, 1)}" if text else "(none)"


def block(language: str, rows: Sequence[str]) -> str:
    text = "\n".join(rows)[:_LONGEST_BLOCK]
    return f"{_fence(text, 3)}{language}\n{text}\n{_fence(text, 3)}" if rows else ""


def section(title: str, rows: Sequence[str], language: str = "text") -> str:
    return f"<details><summary>{title}</summary>\n\n{block(language, rows)}\n\n</details>" if rows else ""


def plain(text: str) -> str:
    """A title and a commit message have no code spans, so what could mention, close or link is dropped."""
    unsafe = r"[@#!`<>\[\]]|(?<=GH)-|(?<=/issues)/|(?<=/pull)/|(?<=/pulls)/"
    return " ".join(re.sub(unsafe, " ", text, flags=re.IGNORECASE).split())


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
