"""Finds secrets by their name in XML, as in `<password>x</password>` or `<add key="token" value="x"/>`.

An attribute such as `password="x"` is an ordinary assignment, which `assignments.py` finds.
"""

import re
from collections.abc import Iterator

from warden.redaction.masks import Span
from warden.redaction.names import secrecy
from warden.redaction.values import is_secret

_CONTENT = r"\s*+(?:<!\[CDATA\[(?P<data>[^\n]{0,1000}?)\]\]>|(?P<text>[^<]*+)(?=</))"
_TAG = re.compile(r"<(?P<tag>[\w.:-]{1,80})(?P<attributes>(?:\s[^<>]*+)?)>")
_ATTRIBUTE = re.compile(r"""(?<![\w.:-])([\w.:-]++)\s*+=\s*+\\?(?:"([^"]*?)\\?"|'([^']*+)')""")
_OWN_CONTENT = re.compile(_CONTENT)
# Hadoop and servlets put a name and its value in two elements, one after the other.
_VALUE_ELEMENT = re.compile(rf"(?:</[\w.:-]++>)?\s*+<(?:[\w.:-]{{0,30}}[vV]alue|string)>{_CONTENT}")


def marked_up_secrets(text: str) -> Iterator[Span]:
    for tag in _TAG.finditer(text):
        attributes = {each[1].lower(): each for each in _ATTRIBUTE.finditer(text, *tag.span("attributes"))}
        label = attributes.get("name") or attributes.get("key")
        name = label[label.lastindex or 0] if label else tag["tag"]
        content = _OWN_CONTENT.match(text, tag.end())
        if content and not label and name.lower().endswith(("name", "key")):
            yield from _secret_in(_VALUE_ELEMENT.match(text, content.end()), content[0].strip())
        yield from _secret_in(attributes.get("value"), name)
        yield from _secret_in(content or _VALUE_ELEMENT.match(text, tag.end()), name)


def _secret_in(value: re.Match[str] | None, name: str) -> Iterator[Span]:
    if value and value.lastindex and is_secret(secrecy(name), value[value.lastindex]):
        start = value.start(value.lastindex)
        yield start, start + len(value[value.lastindex].rstrip())
