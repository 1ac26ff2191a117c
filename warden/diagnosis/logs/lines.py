"""Takes one log line apart: its level, the request that it is about, and the program's own words.

JSON and logfmt are read as pairs of a key and a value, at any depth, so a line that was cut still reads.
What a visitor supplied (a path, a query, an agent) is kept apart from what the program says, because anyone
can put the value of a setting into a URL.
"""

import re
from dataclasses import dataclass
from typing import Literal

Level = Literal["error", "warning", "info"]

_QUOTED = r'"(?:[^"\\]|\\.)*"?'
_JSON_PAIR = re.compile(rf'"([\w.@-]{{1,60}})"\s*:\s*({_QUOTED}|[\w.+-]+)')
_PAIR = re.compile(rf"(?<![\w./?&-])([A-Za-z_][\w.-]{{0,60}})=({_QUOTED}|[^\s\"]*)")
_LEVEL_KEY = re.compile(r"(log_?)?(level|lvl|severity)(name|_text)?")
_MESSAGE_KEY = re.compile(
    r"msg|message|event|err|error|error_?message|reason|detail|cause|exception|type|code"
)
_TRACE_KEY = re.compile(r"stack|stack_?trace|trace|traceback|exc_info|exc")
_STATUS_KEY = re.compile(r"(http_?|response_?|res_?|downstream)?(status|status_?code|code)")
_PATH_KEY = re.compile(r"(http_?|request_?|req_?|original)?(path|uri|url|route|endpoint)|request")
_VISITORS_KEY = re.compile(r".*(agent|referr?er|query|params|args|body|header|cookie|client|remote).*|ua")
_ABOUT_KEY = re.compile(r"value|setting|key|variable|option|flag|field|got|file|addr|address|target|upstream")
_CLOCK_KEY = re.compile(r"@?(ts|time|timestamp|date|asctime)")
_LEVEL = re.compile(
    r"\b(TRACE|DEBUG|INFO|NOTICE|LOG|WARN(?:ING)?|ERR(?:OR)?|SEVERE|FATAL|CRIT(?:ICAL)?|PANIC|ALERT|EMERG)\b"
    r"|(?:\[|^)((?i:debug|info|notice|warn(?:ing)?|error|fatal|panic|crit|alert|emerg))[\]:]|^([IWEF])\d{4} "
)
# The first letter alone can't tell: SUCCESS, FINE and CONFIG are ordinary levels.
_ERROR_LEVEL = re.compile(r"[esfcpa]$|er|em|exc|sev|fat|fail|ftl|cri|crt|pan|pnc|alert|alrt|assert")
_METHOD = "(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)"
_ACCESS = re.compile(
    rf'{_METHOD} (?P<path>/[^\s"]*)(?: HTTP/[\d.]+)?"?'
    r"(?:\W{1,5}|\W+status\W+)(?P<status>[1-5]\d\d)\b(?!\.|ms)"
)
_STATUS_FIRST = re.compile(rf'(?:^|\s)(?P<status>[1-5]\d\d) (?:\S+ ){{0,8}}?"?{_METHOD} (?P<path>/[^\s"]*)')
_REQUEST = re.compile(rf'(?:{_METHOD}|[Rr]equest|Exception on) "?(/[^\s"]*)')
_VISITORS_TEXT = re.compile(r'\?[^\s"=]+=[^\s"]*|(?<=\bupstream: )"|\b(?:host|referrer): "[^"]*"')
_PROBE = re.compile(r"kube-probe|^/(\S*/)?(health|ready|readi|live|ping|metrics|status\b|up\b|-/)")


@dataclass(frozen=True, kw_only=True)
class Line:
    quote: str  # as a person would want to read it
    message: str
    context: tuple[tuple[str, str], ...] = ()  # its other fields, which many programs put on every line
    trace: str = ""  # a stack trace inside a field
    level: Level | None = None
    status: int | None = None  # with which this program answered a request
    path: str | None = None  # with its query
    is_probe: bool = False


def read_line(text: str) -> Line:
    text = text.strip()
    start = text.find('{"')
    pairs = _JSON_PAIR.findall(text) if 0 <= start <= 40 else []
    if len(pairs) >= 2:
        return _structured(text, pairs, rest=text[:start])
    pairs = _PAIR.findall(text)
    if any(key in ("msg", "message", "level", "status") for key, _ in pairs):
        return _structured(text, pairs, rest=_PAIR.sub("", text))
    return _prose(text, pairs)


def _structured(text: str, pairs: list[tuple[str, str]], *, rest: str) -> Line:
    """Reads a JSON or logfmt line. `rest` is the text outside its pairs, such as a leading level."""
    level, status, path, trace = _level_in(rest), None, None, ""
    words, about, context = [rest.strip()], [], []
    for name, written in pairs:
        key, value = name.lower().rpartition(".")[2], _unquoted(written)
        if _LEVEL_KEY.fullmatch(key):
            level = _level_named(value)
        elif _STATUS_KEY.fullmatch(key) and re.fullmatch(r"[1-5]\d\d", value):
            status = status or int(value)
        elif _PATH_KEY.fullmatch(key) and (match := re.match(rf"(?:{_METHOD} )?(/\S*)", value)):
            path = path or match[1]
        elif _TRACE_KEY.fullmatch(key) or (_MESSAGE_KEY.fullmatch(key) and "Traceback (" in value):
            trace = value
        elif _MESSAGE_KEY.fullmatch(key):
            first, _, others = value.partition("\n")
            words.append(first)
            trace = trace or others
        elif _ABOUT_KEY.fullmatch(key) or (_PATH_KEY.fullmatch(key) and "://" in value):
            about.append(f'{key} "{value}"')
        elif not (_VISITORS_KEY.fullmatch(key) or _CLOCK_KEY.fullmatch(key)):
            context.append((name, value))
    said = ": ".join(dict.fromkeys(word for word in words if word and word != "null"))
    inner = _prose(said, [])
    said = ", ".join(filter(None, (said, *about)))
    if level == "error" and path and status is None and not re.search(_METHOD, text):
        # With no method and no status, this may be the path of a file and not of a request.
        context.append(("path", path.partition("?")[0]))
    status, path = status or inner.status, path or inner.path
    # An error with a status and no path is about a reply that the program got, and not one that it gave.
    if status and status < 500 and level == "error" and not path:
        said, status = f"{said} (status {status})", None
    request = " ".join(str(part) for part in (path, status) if part and str(part) not in said)
    return Line(
        quote=f"{said} ({request})" if said and request else said or request or text,
        message=_prose(said, []).message,
        context=tuple(context),
        trace=trace,
        level=level,
        status=status,
        path=path,
        is_probe="kube-probe" in text or bool(path and _PROBE.match(path)),
    )


def _prose(text: str, pairs: list[tuple[str, str]]) -> Line:
    """Reads a line of plain text, which may be an access log's."""
    access = _ACCESS.search(text) or _STATUS_FIRST.search(text)
    request = _REQUEST.search(text)
    path = access["path"] if access else request[1].rstrip(":,") if request else None
    message = _VISITORS_TEXT.sub("", text)
    if path and len(bare := path.partition("?")[0]) > 1:
        message = message.replace(bare, "")
    # One pair is part of the sentence, as in "invalid mode=fast". Several are its context.
    context = [(key, _unquoted(value)) for key, value in pairs] if len(pairs) > 1 else []
    level = _level_in(text)
    if access and level != "error":
        message = ""  # an access log's line has no words of the program's own
    elif context:
        message = _PAIR.sub("", message)
    return Line(
        quote=text,
        message=message,
        context=tuple(context),
        level=level,
        status=int(access["status"]) if access else None,
        path=path,
        is_probe="kube-probe" in text or bool(path and _PROBE.match(path)),
    )


def _level_in(text: str) -> Level | None:
    match = _LEVEL.search(text[:80])
    return _level_named(match[1] or match[2] or match[3]) if match else None


def _level_named(name: str) -> Level:
    if name.isdigit():  # as pino and bunyan count them
        if int(name) >= 50:
            return "error"
        return "warning" if int(name) >= 40 else "info"
    if _ERROR_LEVEL.match(name.lower()):
        return "error"
    return "warning" if name.lower().startswith("w") else "info"


def _unquoted(value: str) -> str:
    if not value.startswith('"'):
        return value
    escapes = {"n": "\n", "t": "\t", "r": "", "u": "\\u"}
    return re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), value[1:].removesuffix('"'))
