"""Typed records on top of the store's marks, which are only texts by name.

For example, `Marks("acknowledged", Acknowledgement)` keeps each record as JSON in a mark called "acknowledged
NAME". So a new kind of record needs no new table, and no change to either store.
"""

from functools import cached_property
from typing import Generic, TypeVar

from pydantic import TypeAdapter

from warden.store.marks import read_mark
from warden.store.protocol import Store

Record = TypeVar("Record")


class Marks(Generic[Record]):
    def __init__(self, kind: str, record: type[Record]) -> None:
        self._prefix, self._record = f"{kind} ", record

    @cached_property
    def _shape(self) -> TypeAdapter[Record]:
        """Built at first use, since it is slow to build and many commands read no mark."""
        return TypeAdapter(self._record)

    def get(self, store: Store, name: str) -> Record | None:
        text = store.mark(self._prefix + name)
        return read_mark(self._shape, text) if text else None

    def all(self, store: Store) -> dict[str, Record]:
        texts = store.marks(self._prefix).items()
        return {name.removeprefix(self._prefix): read_mark(self._shape, text) for name, text in texts}

    def set(self, store: Store, name: str, record: Record) -> None:
        store.set_mark(self._prefix + name, self._shape.dump_json(record).decode())

    def remove(self, store: Store, name: str) -> None:
        store.set_mark(self._prefix + name, None)
