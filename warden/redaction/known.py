"""Remembers the secrets that were found in a cluster or a repository, to mask them wherever else they appear.

A password is easy to recognise under `DB_PASSWORD`, but not in a log line such as "login failed with
hunter2". Once it has been seen in the first place, it is masked in the second too.
"""

import base64
import binascii
import json
import threading
from collections.abc import Collection, Iterable, Iterator
from json.encoder import encode_basestring_ascii
from typing import Any
from urllib.parse import quote, unquote

from warden.domain.changes import MASK
from warden.redaction.masks import Span, masked
from warden.redaction.objects import LABEL_MAPS, redact_object
from warden.redaction.text import redact_text, scan, sensitive_spans
from warden.redaction.values import is_harmless, looks_random

_MAX_VALUE_LENGTH = 4096
# These are never masked. Objects refer to each other by them, and if `name: postgres` were masked, its reader
# could guess that the password is "postgres".
_IDENTIFIERS = LABEL_MAPS | {"name", "namespace", "kind", "apiVersion", "uid", "image"}


class Redactor:
    def __init__(self, *, capacity: int = 4096) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._secrets: dict[str, None] = {}  # both are sets, ordered by when last seen
        self._names: dict[str, None] = {}
        self._known: frozenset[str] | None = frozenset()

    @property
    def known(self) -> frozenset[str]:
        """Every spelling of every secret so far."""
        with self._lock:
            if self._known is None:
                values = (value for value in self._secrets if value not in self._names)
                self._known = frozenset(form for value in values for form in _spellings(value))
            return self._known

    def object(self, obj: dict[str, Any]) -> dict[str, Any]:
        """The same copy as `redact_object` gives, whatever was learned before."""
        copy, found = redact_object(obj)
        self.learn_from(copy, found)
        return copy

    def cleared(self, obj: dict[str, Any]) -> dict[str, Any]:
        """Masks the known secrets in a redacted object. Call it last, when every source of secrets has been
        read.
        """
        values = values_in(obj, self.known)
        cleared: dict[str, Any] = object_without_values(obj, values) if values else obj
        return cleared

    def learn_from(self, obj: dict[str, Any], found: Collection[str]) -> None:
        """Takes what `redact_object` returned."""
        if obj.get("kind") != "SealedSecret":  # its values are ciphertext
            self.learn(found)
        if obj.get("kind") == "Secret":
            self.learn(_decoded(found))
        metadata = obj.get("metadata")
        # A value that is also an object's name is public, and is how a log names a host.
        if obj.get("kind") not in ("Pod", "Event") and isinstance(metadata, dict):
            self._remember(self._names, [str(metadata.get(key)) for key in ("name", "namespace")])

    def learn(self, values: Iterable[str]) -> None:
        short = [value.strip() for value in values if len(value) <= _MAX_VALUE_LENGTH]
        forms = [form for value in short for form in (value, unquote(value), *scan(value)[1])]
        self._remember(self._secrets, [form for form in forms if _is_distinctive(form)])

    def text(self, text: str) -> str:
        return without_values(text, self.known)

    def _remember(self, memory: dict[str, None], values: list[str]) -> None:
        with self._lock:
            for value in values:
                if value in memory:
                    del memory[value]
                elif memory is self._secrets or value in self._secrets:
                    self._known = None
                memory[value] = None
                if len(memory) > self._capacity:
                    del memory[next(iter(memory))]


def without_values(text: str, known: Iterable[str]) -> str:
    """Redacts the text, and hides these values in it too."""
    spans = [span for value in known if value in text for span in _occurrences(text, value)]
    return redact_text(masked(text, spans + sensitive_spans(text))[0] if spans else text)


def values_in(node: Any, known: Collection[str]) -> list[str]:
    """Those of the values that may be somewhere in parsed YAML. It is a quick test, and errs toward yes."""
    whole = json.dumps(node, default=str) if known else ""
    return [value for value in known if encode_basestring_ascii(value)[1:-1] in whole]


def object_without_values(node: Any, values: Collection[str]) -> Any:
    if isinstance(node, dict):
        return {
            key: item if _is_identifier(key) else object_without_values(item, values)
            for key, item in node.items()
        }
    if isinstance(node, list):
        return [object_without_values(item, values) for item in node]
    if isinstance(node, str) and any(value in node for value in values):
        return without_values(node, values)
    return node


def _is_identifier(key: str) -> bool:
    return key in _IDENTIFIERS or key.endswith("Name")


def _spellings(value: str) -> set[str]:
    """As it is written in a URL, in JSON, and in a Secret or a header."""
    encoded = value.encode(errors="replace")
    return {
        value,
        quote(encoded, safe=""),
        encode_basestring_ascii(value)[1:-1],
        base64.b64encode(encoded).decode(),
    }


def _is_distinctive(value: str) -> bool:
    """Whether a secret is unusual enough to be masked everywhere.

    Masking every "postgres" or "86400" would wreck a log, and the gaps would give the password away.
    """
    if len(value) < 6 or value in MASK or MASK in value or is_harmless(value):
        return False
    if value.isdigit():
        return len(value) >= 8
    if value.isalpha() and len(value) < 12 and (value.islower() or value.istitle() or value.isupper()):
        word = value.lower()
        is_telling = "pass" in word or "secret" in word
        return is_telling and word not in ("password", "secret", "secrets", "passed")
    return True


def _occurrences(text: str, value: str) -> Iterator[Span]:
    """A random value counts anywhere. One made of words may be part of a longer word by chance."""
    is_anywhere = looks_random(value) and not value.isdigit()
    start = text.find(value)
    while start >= 0:
        end = start + len(value)
        if is_anywhere or not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
            yield start, end
        start = text.find(value, end)


def _decoded(values: Iterable[str]) -> Iterator[str]:
    for value in values:
        try:
            yield base64.b64decode(value.encode(errors="replace"), validate=True).decode()
        except (binascii.Error, UnicodeDecodeError):
            continue  # plain or binary, so it has no other form that a log could hold
