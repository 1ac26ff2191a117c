"""Finds secrets by the name before them, as in `DB_PASSWORD=x`, in logs, YAML, JSON, INI and command lines.

The text may be a fragment that doesn't parse, so it is scanned with regular expressions. The scan resumes
after each value, which keeps its time linear.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from warden.redaction.directives import PROSE, secret_after
from warden.redaction.masks import Span
from warden.redaction.names import HINT, Secrecy, describes, holds_many, secrecy
from warden.redaction.values import REFERENCE, SCHEME, is_secret

_LONGEST_NAME = 128
_NAME_START = re.compile(r"(?<![\w.-])(?:(?P<previous>[A-Za-z]{1,20}+) )?(?P<start>[\w.-]*+)\Z")
_HTTP_STATUS = re.compile(r"[45]\d\d [A-Z][a-z]")
_FIRST_WORD = re.compile(r"([A-Za-z][a-z]{0,14})(?:'t)?(?:[:,.]?( )|[.\"]?(?:[\r\n]|$))")

_NAMED = re.compile(
    r"""(?P<name>[\w.-]++)(?:
      (?P<quote>\\{0,3}["'])?\]?(?P<gap>[ \t]*+)(?P<sign>=>|:=|:-|=(?!=)|:(?![:?]))(?P<space>[ \t]*+)
    | (?P<item>["']?,\s*+(?=["'])|["']?\r?\n[ \t]*+-[ ]++)
    | (?P<blank>["']?[ \t]++)
    )?""",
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
_CALL = re.compile(r"""\(\s*["']\Z""")
_BRACED = re.compile(r"\{(?!\{)((?>(?:[^}\r\n]|\}\}){1,256}))\}(?=;|\s|$)")  # as ODBC quotes
_BLOCK_HEADER = re.compile(r"[|>][+\d-]{0,2}[ \t]*+(?:#[^\n]*+)?\r?(?=\n|$)")
_NEXT_LINE = re.compile(r"\n([ \t]*+)([^\n]*+)")
_TO_LINE_END = re.compile(r"(?>(?:[ \t]*+(?!(?<=[ \t])#)\S++)*)")
_TO_FLOW_END = re.compile(rf"(?>(?:{REFERENCE}|[^,}}\r\n])*)")
_TO_PARAMETER_END = re.compile(r"[^\s&\"'\\]*+")
_TO_WORD_END = re.compile(
    rf"""(?>(?:{REFERENCE} | \[[^\[\]\n]{{0,512}}\]
    | (?! [;&,][\w.-]{{1,40}}(?:[ ]\w{{1,20}})?[=:] | [;,](?:[\s"]|$) | \\n
        | \\?["')\]}}]{{1,4}}(?:[\s,:;]|$) ) \S
    )*)""",
    re.VERBOSE,
)
_FLOW_ITEM = re.compile(
    r"""[\[,]\s*+(?:\\?"([^"\r\n]*?)\\?"|'([^'\r\n]*+)'|([^\s,\[\]{}"']++))\s*+(?=[,\]])"""
)
_NOTHING_MORE = re.compile(r"(?:#[^\n]*+)?\r?(?=\n)")
_CHILD = re.compile(r"\n(?P<margin>[ \t]*+)(?P<dash>- ++)?(?:(?P<key>[\w.\"'/-]++):(?=\s|$)[ \t]*+)?")
_SECRET_KIND = re.compile(r"^kind: *[\"']?Secret[\"']?\s*?$", re.MULTILINE)
_DOCUMENT = re.compile(r"(?>(?:(?!---)[^\n]*+\n?)*)(?:---)?")
_SECRET_DATA = re.compile(r"^(?:data|stringData):[ \t]*+", re.MULTILINE)
_ENTRY = re.compile(r"^[ \t]++([\w.\"'-]++):[ \t]*+", re.MULTILINE)


def named_secrets(text: str, lowered: str) -> Iterator[Span]:
    if not HINT.search(lowered):
        return
    yield from _assignments(text, lowered)
    if "value" in lowered:
        yield from _pairs(text)
    if _SECRET_KIND.search(text):
        yield from _secret_manifests(text)


def _assignments(text: str, lowered: str) -> Iterator[Span]:
    position = 0
    while hint := HINT.search(lowered, position):
        around = _NAME_START.search(text, max(position, hint.start() - _LONGEST_NAME), hint.start())
        match = _NAMED.match(text, around.start("start") if around else hint.start())
        assert match  # a hint is made of letters, and _NAMED matches any run of them
        position, name = match.end("name"), match["name"]
        if around and around["previous"] and name.lower() in ("key", "id", "auth"):
            name = _in_two_words(around["previous"], name)
        if not secrecy(name):
            continue
        for start, end in _values(text, match, name):
            position = max(position, end)
            if is_secret(secrecy(name), text[start:end]):
                yield start, end


def _in_two_words(previous: str, name: str) -> str:
    """Joins "API key" into one name. After most other words, "key" is only the key of a map."""
    is_one_name = secrecy(f"{previous}{name}".lower()) or previous.lower() in ("stats", "encryption")
    return f"{previous} {name}" if is_one_name else name


def _values(text: str, match: re.Match[str], name: str) -> Iterator[Span]:
    start, column = match.end(), _leading_column(text, match.start())
    span: Span | None = None
    if match["sign"] and text.startswith("[", start) and (items := list(_flow_items(text, start))):
        yield from items
    elif match["sign"] == ":" and column is not None and (rest := _NOTHING_MORE.match(text, start)):
        yield from _children(text, rest.end(), column, name)
    elif match["sign"]:
        span = _assigned(text, match, name, column)
    elif name.startswith("-") and (match["item"] or match["blank"]):
        span = _flag_value(text, match)
    elif match["item"] and _CALL.search(text, max(match.start() - 8, 0), match.start()):
        span = _value(text, start, _TO_WORD_END)  # define('DB_PASSWORD', 'x')
    elif match["blank"]:
        span = secret_after(text, name, match.start(), start)
    if span:
        yield span


def _flow_items(text: str, position: int) -> Iterator[Span]:
    while item := _FLOW_ITEM.match(text, position):
        start, end = item.span(item.lastindex or 0)
        scheme = SCHEME.match(text, start, end)
        yield scheme.end() if scheme else start, end
        position = item.end()
        if text[position] == "]":
            return


def _children(text: str, position: int, column: int, name: str) -> Iterator[Span]:
    """The values that YAML nests under a secret's key.

    They may be a list, a value on its own line, or a mapping if the key is a plural such as `passwords`.
    """
    while child := _CHILD.match(text, position):
        is_deeper = len(child["margin"]) > column
        if not (is_deeper or (child["dash"] and len(child["margin"]) == column)):
            return
        start, end = _value(text, child.end(), _TO_LINE_END, len(child["margin"]))
        if child["key"] and (child["dash"] or not holds_many(name) or start == end):
            return  # these are settings of their own
        if text.startswith("{", start) and not text.startswith("{{", start):
            return
        if not describes(child["key"] or ""):
            yield start, end
        position = text.find("\n", end)
        if position < 0:
            return


def _assigned(text: str, match: re.Match[str], name: str, column: int | None) -> Span | None:
    start = match.end()
    preceding = text[match.start() - 1 : match.start()]
    if match["sign"] != ":":
        if match["space"] and not match["gap"]:
            return None  # "PASSWORD= USER=app" sets it to nothing
        if preceding in ("?", "&"):
            return _value(text, start, _TO_PARAMETER_END)
        if braced := _BRACED.match(text, start):
            return braced.span(1)
        return _value(text, start, _TO_LINE_END if match["gap"] and column is not None else _TO_WORD_END)
    if text.startswith(("{", "[{", "#", "<set to "), start) and not text.startswith("{{", start):
        return None
    if not match["quote"] and not match["space"]:
        # Go prints {Password:x}. But auth:8080 is an address, and shop/token:v2 is an image.
        is_field = name[0].isupper() or name.endswith(("password", "pass"))
        return _value(text, start, _TO_WORD_END) if is_field and preceding not in ("/", ":") else None
    is_plain_name = (name.islower() or " " in name) and "pass" not in name
    if _is_prose(text, start, mid_sentence=column is None and is_plain_name):
        return None
    is_whole_line = column is not None and secrecy(name) > Secrecy.POSSIBLE
    whole_line = is_whole_line or name.lower().endswith("cookie")
    return _value(text, start, _TO_LINE_END if whole_line else _TO_WORD_END, column)


def _flag_value(text: str, match: re.Match[str]) -> Span | None:
    start = match.end()
    if text.startswith(("-", '"-', "'-"), start) or _is_prose(text, start, mid_sentence=False):
        return None
    return _value(text, start, _TO_LINE_END if "\n" in (match["item"] or "") else _TO_WORD_END)


def _is_prose(text: str, start: int, *, mid_sentence: bool) -> bool:
    if _HTTP_STATUS.match(text, start):
        return True
    word = _FIRST_WORD.match(text, start)
    if word is None or SCHEME.match(text, start):
        return False
    return word[1].lower() in PROSE or (mid_sentence and word[2] is not None)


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
    """Secrets that are given as `name: DB_PASSWORD` and `value: x`, as in a container's `env`."""
    end = 0
    for item in _items(text):
        level = secrecy(item.name or "")
        if not level:
            continue
        for key in item.values:
            if key.start() >= end:
                column = _leading_column(text, key.start())
                start, end = _value(text, key.end(), _TO_FLOW_END if column is None else _TO_LINE_END, column)
                if is_secret(level, text[start:end]):
                    yield start, end


def _secret_manifests(text: str) -> Iterator[Span]:
    for document in _DOCUMENT.finditer(text):
        if not _SECRET_KIND.search(text, *document.span()):
            continue
        for data in _SECRET_DATA.finditer(text, *document.span()):
            start, position = _extent(text, data.end(), _TO_LINE_END)
            yield start, position
            line_end = position + 1 if text.startswith("\r", position) else position
            end = _block_end(text, line_end, 0)
            while entry := _ENTRY.search(text, position, end):
                span = _value(text, entry.end(), _TO_LINE_END, entry.start(1) - entry.start())
                position = span[1]
                yield span
