"""Puts untrusted text into Markdown safely.

A log line may hold `@everyone`, an image or `closes #12`, and a forge would act on each. Inside a code span
or block it acts on none. So such text appears only as code, behind a fence that is longer than any run of
backticks in it.
"""

import re
from collections.abc import Sequence

_LONGEST_SPAN = 1000
_LONGEST_BLOCK = 8000


def code(text: str) -> str:
    text = " ".join(text.split())[:_LONGEST_SPAN]
    padding = " " if "`" in text else ""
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
