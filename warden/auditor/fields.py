"""Strict reading of untrusted JSON.

Every value is fetched through a method that checks its type, so a malformed file gives a fault that names the
key, and never a crash.
"""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NoReturn, TypeVar

from warden.auditor.findings import Broken, Check, cut

VERSION = 1
NO_HASH = "0" * 64
_LONGEST_NAME = 1000
_T = TypeVar("_T")


@dataclass(frozen=True)
class Fields:
    values: dict[str, object]

    def has(self, key: str) -> bool:
        return self.values.get(key) is not None

    def text(self, key: str) -> str:
        return self._typed(key, str, "text")

    def name(self, key: str) -> str:
        """Text that is fit to be kept and looked up."""
        if not 0 < len(name := self.text(key)) <= _LONGEST_NAME:
            _refuse(key, "a name")
        _encoded(name)
        return name

    def choice(self, key: str, choices: Collection[str]) -> str:
        if (text := self.text(key)) not in choices:
            _refuse(key, f"one of {', '.join(choices)}")
        return text

    def number(self, key: str) -> int:
        if not 0 <= (number := self._typed(key, int, "a whole number")) < 2**62:
            _refuse(key, "in range")
        return number

    def time(self, key: str) -> datetime:
        try:
            time = datetime.fromisoformat(self.text(key))
        except ValueError:
            _refuse(key, "a time")
        if time.tzinfo is None:
            _refuse(key, "a time with an offset")
        return time

    def child(self, key: str) -> "Fields":
        return Fields(self._typed(key, dict, "an object"))

    def texts(self, key: str) -> list[str]:
        return self._list(key, str, "a list of texts")

    def children(self, key: str) -> list["Fields"]:
        return [Fields(each) for each in self._list(key, dict, "a list of objects")]

    def expect_format(self, name: str) -> None:
        if self.values.get("format") != name:
            raise Broken(Check.FORMAT, f"its format isn't {name}")
        self.expect_version()

    def expect_version(self) -> None:
        if (version := self.number("version")) != VERSION:
            advice = ". Use a newer warden-audit" if version > VERSION else ""
            raise Broken(Check.FORMAT, f"it has format version {version}, and this reads {VERSION}{advice}")

    def unsealed(self, hash_key: str = "hash", check: Check = Check.HASH) -> "Fields":
        """What its `text` holds, once that matches the hash beside it."""
        text = self.text("text")
        if hashlib.sha256(_encoded(text)).hexdigest() != self.text(hash_key):
            raise Broken(check, f"its text doesn't match its {hash_key}, so it was edited")
        return parse(text)

    def _typed(self, key: str, kind: type[_T], called: str) -> _T:
        value = self.values.get(key)
        if not isinstance(value, kind) or isinstance(value, bool):  # to Python, true is 1
            _refuse(key, called)
        return value

    def _list(self, key: str, kind: type[_T], called: str) -> list[_T]:
        items = self._typed(key, list, called)
        if not all(isinstance(each, kind) for each in items):
            _refuse(key, called)
        return items


def parse(text: str) -> Fields:
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise Broken(Check.FORMAT, "its JSON is nested too deeply") from None
    except ValueError:
        raise Broken(Check.FORMAT, "it isn't valid JSON") from None
    if not isinstance(value, dict):
        raise Broken(Check.FORMAT, "it isn't a JSON object")
    return Fields(value)


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Refuses a repeated key. Parsers disagree on which one counts, so one text could be read two ways."""
    values: dict[str, object] = {}
    for key, value in pairs:
        if key in values:
            raise Broken(Check.FORMAT, f"its JSON has the key `{cut(key)}` twice")
        values[key] = value
    return values


def _constant(name: str) -> NoReturn:
    raise ValueError(name)


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise Broken(Check.FORMAT, "it holds text that isn't valid Unicode") from None


def _refuse(key: str, called: str) -> NoReturn:
    raise Broken(Check.FORMAT, f"`{cut(key)}` is missing, or isn't {called}")


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_constant)
