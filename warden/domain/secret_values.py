"""Finds the secrets that their name gives away, in logs, YAML, JSON and command lines.

The text need not parse, so this scans it. A scan resumes after each value, which keeps the time linear.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from warden.domain.secret_names import looks_secret, vocabulary
from warden.domain.secret_shapes import Span

_HINT = re.compile(r"pass|pw|secret|token|key|auth|cred|cookie|salt|pepper|psk|jwt|bearer|pat(?![a-z]{2}|h)")
_REFERENCE = r"\$\([\w.-]+\)|\$\{[\w.-]+\}|\$[A-Z_][A-Z0-9_]*|\$?\{\{[^{}\n]{0,200}\}\}|\$\(cat [\w/.-]+\)"
_IS_REFERENCE = re.compile(_REFERENCE)
_HARMLESS = re.compile(
    rf"(?>(?:{_REFERENCE})*)|(?i:true|false|yes|no|on|off|null|none|nil|undefined|enabled|disabled)"
    r"|[01~]|\*+|\[\]|<nil>|<none>|<empty>|\.?/[a-z]{3,}(?:/[\w.-]+)+|https?://[\w.-]+(?::\d+)?/?"
)
SCHEME = re.compile(r"(?:bearer|basic|token|digest|negotiate|apikey) +(?=\S)", re.IGNORECASE)
# How an error goes on after "NAME: ".
_COMPLAINTS = vocabulary("""
    parameter unbound variable environment env field value required missing unset empty blank invalid not no
    is was has must should cannot can could couldn unable failed failure error expected unexpected unknown
    undefined expired permission access denied forbidden unauthorized connection context dial timeout timed
    open read get post lookup command too bad incorrect wrong malformed rejected the a an or and to for flag
    option requires needs authentication
""")
_FIRST_WORD = re.compile(r"([A-Za-z][a-z]{0,14})(?:'t)?(?:[:,.]?( )|[.\"]?(?:[\r\n]|$))")

_NAMED = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]++)(?:
      (?P<quote>\\{0,3}["'])?\]?(?P<gap>[ \t]*+)(?P<sign>=>|:=|:-|=(?!=)|:(?![:?]))(?P<space>[ \t]*+)
    | (?P<item>["']?,\s*+(?=["'])|["']?\r?\n[ \t]*+-[ ]++)
    | [ \t]++
    )""",
    re.VERBOSE,
)
_PAIR_KEY = re.compile(r"(?<![\w.-])(\\?[\"']|)(?:(name)|value)\1[ \t]*+:[ \t]*+", re.IGNORECASE)
_PAIR_NAME = re.compile(r"\\?[\"']?([\w.-]*)")
_NEW_ITEM = re.compile(r"\n(?:[ \t+-][ \t]*+- |- (?! ))")  # a diff's margin is not a dash
_MARGIN = re.compile(r"[ \t+-]*")

_QUOTED = re.compile(
    r'''"""((?>(?:[^"]|"(?!""))*))|"((?>(?:[^"\\\r\n]|\\.)*))|b?'((?>(?:[^'\r\n]|'')*))'''
    r"""|\\{1,3}"((?>(?:(?!\\{1,3}")[^\r\n])*))"""
)
_BLOCK_HEADER = re.compile(r"[|>][+\d-]{0,2}[ \t]*+(?:#[^\n]*+)?\r?(?=\n|$)")
_NEXT_LINE = re.compile(r"\n([ \t]*+)([^\n]*+)")
_TO_LINE_END = re.compile(r"(?>(?:[ \t]*+(?!(?<=[ \t])#)\S++)*)")
_TO_FLOW_END = re.compile(rf"(?>(?:{_REFERENCE}|[^,}}\r\n])*)")
_TO_PARAMETER_END = re.compile(r"[^\s&\"'\\]*+")
_TO_WORD_END = re.compile(
    rf"""(?>(?:{_REFERENCE} | \[[^\[\]\n]{{0,512}}\]
    | (?! [;&,][\w.-]{{1,40}}(?:[ ]\w{{1,20}})?[=:] | [;,](?:[\s"]|$) | \\n
        | \\?["')\]}}]{{1,4}}(?:[\s,:;]|$) ) \S
    )*)""",
    re.VERBOSE,
)
_SECRET_KIND = re.compile(r"^kind: *[\"']?Secret[\"']?\s*?$", re.MULTILINE)
_DOCUMENT = re.compile(r"(?>(?:(?!---)[^\n]*+\n?)*)(?:---)?")
_SECRET_DATA = re.compile(r"^(?:data|stringData):[ \t]*+", re.MULTILINE)
_ENTRY = re.compile(r"^[ \t]++([\w.\"'-]++):[ \t]*+", re.MULTILINE)


def is_reference(value: str) -> bool:
    return _IS_REFERENCE.fullmatch(value) is not None


def is_harmless(value: str) -> bool:
    """Empty, a switch, a path or a reference: no secret, and often the very thing that is wrong."""
    return _HARMLESS.fullmatch(value.strip()) is not None


def named_secrets(text: str) -> Iterator[Span]:
    lowered = text.lower()
    if not _HINT.search(lowered):
        return
    yield from _assignments(text)
    if "value" in lowered:
        yield from _pairs(text)
    if _SECRET_KIND.search(text):
        yield from _secret_manifests(text)


def _assignments(text: str) -> Iterator[Span]:
    position = 0
    while match := _NAMED.search(text, position):
        position = match.end()
        is_flag = match["name"].startswith("-")
        if not (match["sign"] or is_flag) or not looks_secret(match["name"]):
            continue
        span = _assigned(text, match) if match["sign"] else _flag_value(text, match)
        if span:
            position = max(position, span[1])
            if not is_harmless(text[span[0] : span[1]]):
                yield span


def _assigned(text: str, match: re.Match[str]) -> Span | None:
    name, start = match["name"], match.end()
    preceding = text[match.start() - 1 : match.start()]
    column = _leading_column(text, match.start())
    if match["sign"] != ":":
        if match["space"] and not match["gap"]:
            return None  # "PASSWORD= USER=app" sets it to nothing
        if preceding in ("?", "&"):
            return _value(text, start, _TO_PARAMETER_END)
        return _value(text, start, _TO_LINE_END if match["gap"] and column is not None else _TO_WORD_END)
    if text.startswith(("{", "[{", "#", "<set to "), start) and not text.startswith("{{", start):
        return None
    if not match["quote"] and not match["space"]:
        # Go prints {Password:x}. But auth:8080 is an address, and shop/token:v2 is an image.
        is_field = name[0].isupper() or name.endswith("password")
        return _value(text, start, _TO_WORD_END) if is_field and preceding not in ("/", ":") else None
    if _is_prose(text, start, mid_sentence=column is None and name.islower() and "pass" not in name):
        return None
    whole_line = column is not None or name.lower().endswith("cookie")
    return _value(text, start, _TO_LINE_END if whole_line else _TO_WORD_END, column)


def _flag_value(text: str, match: re.Match[str]) -> Span | None:
    start = match.end()
    if text.startswith(("-", '"-', "'-"), start) or _is_prose(text, start, mid_sentence=False):
        return None
    return _value(text, start, _TO_LINE_END if "\n" in (match["item"] or "") else _TO_WORD_END)


def _is_prose(text: str, start: int, *, mid_sentence: bool) -> bool:
    word = _FIRST_WORD.match(text, start)
    if word is None or SCHEME.match(text, start):
        return False
    return word[1].lower() in _COMPLAINTS or (mid_sentence and word[2] is not None)


def _value(text: str, start: int, unquoted: re.Pattern[str], column: int | None = None) -> Span:
    """The value at `start`, without its quotes, or the word such as Bearer that says what it is."""
    if column is not None and (header := _BLOCK_HEADER.match(text, start)):
        return header.end(), _block_end(text, header.end(), column)
    if quoted := _QUOTED.match(text, start):
        start, end = quoted.span(quoted.lastindex or 0)
        scheme = SCHEME.match(text, start, end)
        return scheme.end() if scheme else start, end
    scheme = SCHEME.match(text, start)
    return _extent(text, scheme.end() if scheme else start, unquoted)


def _extent(text: str, start: int, unquoted: re.Pattern[str]) -> Span:
    match = unquoted.match(text, start)
    return match.span() if match else (start, start)


def _block_end(text: str, end: int, column: int) -> int:
    while (line := _NEXT_LINE.match(text, end)) and (len(line[1]) > column or not line[2].strip()):
        end = line.end()
    return end


def _leading_column(text: str, position: int) -> int | None:
    """The column of a key that begins its line, as a YAML key does."""
    before = text[max(0, position - 200) : position].rpartition("\n")[2]
    return len(before) if _MARGIN.fullmatch(before) else None


@dataclass
class _Item:
    """A mapping with a `name` and a `value`. In a diff it has two values."""

    name: str | None = None
    values: list[re.Match[str]] = field(default_factory=list)


def _items(text: str) -> Iterator[_Item]:
    item, previous = _Item(), None
    for key in _PAIR_KEY.finditer(text):
        if previous and (not _are_siblings(text, previous, key) or (key[2] and item.name is not None)):
            yield item
            item = _Item()
        if not key[2]:
            item.values.append(key)
        elif name := _PAIR_NAME.match(text, key.end(), key.end() + 256):
            item.name = name[1]
        previous = key
    yield item


def _are_siblings(text: str, first: re.Match[str], second: re.Match[str]) -> bool:
    between = text[first.end() : second.start()]
    if between.rstrip().endswith(",") or (between.endswith(" ") and between[:-1].isidentifier()):
        return True
    column = _leading_column(text, second.start())
    if column is None or between.rstrip().endswith("{") or _NEW_ITEM.search(between):
        return False
    return column == _leading_column(text, first.start())


def _pairs(text: str) -> Iterator[Span]:
    end = 0
    for item in _items(text):
        for key in item.values if item.name and looks_secret(item.name) else ():
            if key.start() >= end:
                column = _leading_column(text, key.start())
                start, end = _value(text, key.end(), _TO_FLOW_END if column is None else _TO_LINE_END, column)
                if not is_harmless(text[start:end]):
                    yield start, end


def _secret_manifests(text: str) -> Iterator[Span]:
    for document in _DOCUMENT.finditer(text):
        if not _SECRET_KIND.search(text, *document.span()):
            continue
        for data in _SECRET_DATA.finditer(text, *document.span()):
            _, position = inline = _extent(text, data.end(), _TO_LINE_END)
            yield inline
            end = _block_end(text, position + text.startswith("\r", position), 0)
            while entry := _ENTRY.search(text, position, end):
                span = _value(text, entry.end(), _TO_LINE_END, entry.start(1) - entry.start())
                position = span[1]
                yield span
