"""Redacts a parsed Kubernetes object, judging each value by the key or variable name that it stands under.

The shape is kept, so that two redacted objects can still be compared. A Secret's data is masked whole.
"""

import re
from typing import Any

from warden.domain.changes import MASK
from warden.redaction.generated import is_generated_key
from warden.redaction.masks import masked
from warden.redaction.names import Secrecy, describes, holds_many, secrecy
from warden.redaction.personal import is_personal_number
from warden.redaction.shapes import shaped_secrets
from warden.redaction.text import scan
from warden.redaction.values import SCHEME, is_reference, is_secret

_DROPPED = frozenset({"managedFields", "kubectl.kubernetes.io/last-applied-configuration"})
# Labels choose pods, so they must stay comparable whatever they are called.
LABEL_MAPS = frozenset({"labels", "matchLabels", "matchExpressions", "selector", "nodeSelector"})
_FLAG = re.compile(r"--?[\w.-]+")
# A file called auth.conf or keycloak.json is read line by line. One called tls.key is a secret as a whole.
_SETTINGS_FILE = re.compile(
    r"\.(?:ya?ml|json|toml|ini|conf|cfg|cnf|xml|properties|env|hcl|sh|py|js|lua|sql)$"
)


def redact_object(obj: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """A redacted copy, and the values that were masked in it."""
    found: list[str] = []
    return _mapping(obj, "", found), found


def _node(node: Any, name: str, found: list[str]) -> Any:
    if isinstance(node, dict):
        return _mapping(node, name, found)
    if isinstance(node, list | tuple):
        return _sequence(node, name, found)
    if isinstance(node, bytes):
        return _whole(node, found)
    if node is None:
        return None
    text, level = str(node), secrecy(name)
    if "\n" in text and (level is Secrecy.POSSIBLE or _SETTINGS_FILE.search(name)):
        level = Secrecy.NONE
    if is_secret(level, text) or is_personal_number(name, text) or is_generated_key(name, text):
        scheme = SCHEME.match(text)
        prefix = scheme[0] if scheme else ""
        value = text[len(prefix) :]
        return node if is_reference(value) else prefix + _whole(value, found)
    if not isinstance(node, str):
        return node
    text, values = scan(node)
    found += values
    return text


def _mapping(node: dict[Any, Any], parent: str, found: list[str]) -> dict[Any, Any]:
    is_secret_object = node.get("kind") == "Secret"
    copy = {}
    for key, value in node.items():
        if key in _DROPPED:
            continue
        if key in ("binaryData", "stringData", "encryptedData") or (key == "data" and is_secret_object):
            copy[key] = _every_value(value, found)
        elif key == "items" and node.get("kind") == "SecretList" and isinstance(value, list):
            # The API leaves the kind off a list's items.
            copy[key] = [_mapping({"kind": "Secret", **item}, key, found) for item in value]
        elif isinstance(value, dict):
            copy[key] = _mapping(value, str(key), found)
        else:
            copy[key] = _node(value, _setting_name(node, str(key), parent), found)
    if isinstance(copy.get("command"), list) or isinstance(copy.get("args"), list):
        copy |= _command_line(copy, found)
    return copy


def _setting_name(node: dict[Any, Any], key: str, parent: str) -> str:
    if parent in LABEL_MAPS:
        return ""
    if key == "value":
        return str(node.get("name") or node.get("key") or parent)
    if key == "key" and node.keys() & {"name", "path", "operator", "value"}:
        return ""  # it picks one of a ConfigMap's, a Secret's or a node's keys
    return parent if holds_many(parent) and not describes(key) else key


def _sequence(items: list[Any] | tuple[Any, ...], name: str, found: list[str]) -> list[Any]:
    copy, flag = [], ""
    for item in items:
        is_flag = isinstance(item, str) and item.startswith("-")
        copy.append(_node(item, flag if flag and not is_flag else name, found))
        flag = item if is_flag and _FLAG.fullmatch(item) else ""
    return copy


def _command_line(container: dict[Any, Any], found: list[str]) -> dict[str, list[Any]]:
    """Only the program's name says what a flag such as `-a` means, so the words are read as one line."""
    lists = {key: container[key] for key in ("command", "args") if isinstance(container.get(key), list)}
    words = [word if isinstance(word, str) else "" for each in lists.values() for word in each]
    line = " ".join(words)
    spans = sorted(shaped_secrets(line, line.lower()), reverse=True)
    redacted, start = [], 0
    for word in words:
        own = []
        while spans and spans[-1][0] < start + len(word):
            begin, end = spans.pop()
            own.append((max(begin - start, 0), end - start))
        text, values = masked(word, [each for each in own if not is_reference(word[each[0] : each[1]])])
        redacted.append(text)
        found += values
        start += len(word) + 1
    texts = iter(redacted)
    return {key: [next(texts) or word for word in each] for key, each in lists.items()}


def _every_value(node: Any, found: list[str]) -> Any:
    if isinstance(node, dict):
        return {key: _whole(value, found) for key, value in node.items()}
    return node if node is None else _whole(node, found)


def _whole(value: object, found: list[str]) -> str:
    if value != MASK:
        found.append(str(value))
    return MASK
