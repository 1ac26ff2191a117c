"""Cuts one page out of a list that is already in memory."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def page_of(items: Sequence[Item], limit: int, skip: int) -> tuple[Sequence[Item], int | None]:
    """The page, and how many items to skip for the next one, or None if this is the last."""
    end = skip + limit
    return items[skip:end], end if len(items) > end else None
