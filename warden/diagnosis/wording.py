"""What error messages commonly say, across languages and tools. No one application's wording is here."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from warden.domain.evidence import LogLine


def _any(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


DNS = _any(
    r"no such host|bad address|name or service not known|name resolution|nxdomain|enotfound|eai_again",
    r"(n[o']t|unable to|fail\w* to) resolve|unknown ?host|getaddrinfo|host not found",
    r"\b(dns|host|hostname|name|address) lookup|\blookup (?!fail|error)\S+(:| on )",
)
TIMEOUT = _any(r"\btimed? ?out\b(?![=:] ?\d)|etimedout|deadline exceeded")
NO_CONNECTION = _any(
    DNS.pattern,
    TIMEOUT.pattern,
    r"refused|econnreset|reset by peer|unreachable|no route to|broken pipe|\bdial (tcp|udp)",
    r"(n[o']t|unable to|fail\w* to) (connect|reach|contact)",
    r"connection (fail|error|lost|closed)|no (answer|response)",
)
_UNAVAILABLE = _any(
    r"unavailable|bad gateway|(http\S*|status|code)\W{1,3}(50[0-4]|429)\b|too many requests",
    r"\bis down\b|not (respond|answer|available|reachable)",
)
NETWORK = _any(NO_CONNECTION.pattern, _UNAVAILABLE.pattern, r"handshake|\bx509\b|certificate")
CREDENTIAL = _any(
    r"unauthori[sz]ed|unauthenticated|authenticat|\bauth\w* (fail|error)|\b401\b|access denied|login fail",
    r"credential|password|\btoken\b|api[ _-]?key|\bsecret\b",
)
FORBIDDEN = _any(r"forbidden|\b403\b|cannot (get|list|watch|create|update|patch) resource")
ERROR_REPLY = _any(
    r"(http\S*|status|code|answered|returned|responded|got)\W{1,3}(with |error )?[45]\d\d\b",
    r"\b[45]\d\d\W{1,2}(bad|not|method|gone|conflict|unprocessable|unsupported|internal|client|server)",
)
NOT_PERMITTED = _any(r"permission denied|read-only file|not permitted|runAsNonRoot|eacces|eperm|erofs")
NO_FILE = _any(
    r"no such file|not found|enoent|(n[o']t|unable to) (open|read|find|stat)|not exist|missing|\b404\b"
)
WAITING = _any(r"\bwait|retry|\bnot (yet|ready)")
PORT_TAKEN = _any(r"address (already )?in use|eaddrinuse|port .{0,30}(in use|taken|allocated)")
_REJECTION = _any(
    NO_FILE.pattern,
    r"invalid|unknown|unrecogni[sz]ed|unsupported|illegal|\bbad\b|malformed|unexpected|\bpars(e|ing)\b|syntax",
    r"required|\bmust\b|not (set|defined|valid|allowed|supported|an? )|unset|undefined|unbound|is empty",
    r"out of range|too (low|high|small|large|many|few|long|short)|exceed|keyerror|valueerror|couldn't find",
)
# A program objects to something that it was given.
COMPLAINT = _any(_REJECTION.pattern, r"expect|empty|should be|one of|usage:|can(no|')t (convert|use|be)")
_FAILURE = _any(
    _REJECTION.pattern,
    NO_CONNECTION.pattern,
    _UNAVAILABLE.pattern,
    NOT_PERMITTED.pattern,
    PORT_TAKEN.pattern,
    r"error|\berr\b|fatal|severe|panic|fail|exception|\bcrit|emerg|abort|cannot|can't|couldn't|could not",
    r"unable|denied|reject|forbidden|unauthori[sz]ed|giving up|segmentation|out of memory",
)
_NO_FAILURE = _any(
    r"\b(0|no|zero|without) (errors?|failures?|failed)",
    r"(errors?|failures?|failed)\W{1,3}(0|null|none|nil|false)\b",
)
_QUIET_LEVEL = _any(
    r"^.{0,48}?\b(?-i:INFO|DEBUG|TRACE|NOTICE|WARN|WARNING)\b",
    r"level\W{1,3}(info|debug|trace|warn)|^\W?(info|debug|warn\w*)\b",
)
_STACK_FRAME = re.compile(r'at \S+.*[:(]|File ".*", line |from /\S+:\d|goroutine \d|Traceback \(|\S+\.go:\d')
_BANNER = _any(r"\bstart|listen|\bready\b|serving|version|loaded|loading|\busing\b|\bboot|initiali[sz]")
_NOISE = re.compile(r"\d{4}-\d\d-\d\d\S*|\b\d\d:\d\d:\d\d\S*|\b\d+(\.\d+){3}\b|\bline \d+")
_MAX_FAILURE_LINES = 6


def is_failure(text: str) -> bool:
    return bool(_FAILURE.search(_NO_FAILURE.sub("", text)))


def failure_lines(lines: Sequence[LogLine], *, has_ended: bool, fails_probe: bool = False) -> list[str]:
    """The distinct lines that may say why, newest first. A process's last words count whatever they are."""
    texts = [line.text for line in reversed(lines) if not _STACK_FRAME.match(line.text)]
    failures = [text for text in texts if is_failure(text)]
    found = [text for text in failures if not _QUIET_LEVEL.search(text)]
    if not found:
        # A healthy pod may warn of a 404 all day.
        latest = (text for text in failures if text in texts[:5])
        found = [
            text for text in latest if NETWORK.search(text) or (fails_probe and ERROR_REPLY.search(text))
        ]
    if has_ended:
        # A failure is often announced in one line and explained in the next few, in words of any kind.
        announced = max((index for index, text in enumerate(texts[:8]) if text in found), default=0)
        last_words = [text for text in texts[: max(announced, 1)] if not _BANNER.search(text)]
        found += [text for text in reversed(last_words) if not (found and _QUIET_LEVEL.search(text))]
    distinct: dict[str, str] = {}
    for text in found:
        distinct.setdefault(shape(text), text)
    return list(distinct.values())[:_MAX_FAILURE_LINES]


def ends_in_failure(lines: Sequence[LogLine]) -> bool:
    return bool(failure_lines(lines[-1:], has_ended=False))


def is_still_failing(lines: Sequence[LogLine], now: datetime) -> bool:
    """Whether failures keep coming at their own pace. Ones that have stopped are a stale alert's."""
    shapes = {shape(text) for text in failure_lines(lines, has_ended=False)}
    failing = [index for index, line in enumerate(lines) if line.time and shape(line.text) in shapes]
    times = [time for index in failing if (time := lines[index].time)]
    if len(times) < 2:
        return False
    pace = (times[-1] - times[0]) / (len(times) - 1)
    lines_between = (failing[-1] - failing[0]) / (len(failing) - 1)
    is_due = now - times[-1] <= min(max(3 * pace, timedelta(seconds=4)), timedelta(minutes=10))
    return is_due and len(lines) - 1 - failing[-1] <= 3 * lines_between


def shape(text: str) -> str:
    return re.sub(r"\d+", "0", text)


def without_noise(text: str) -> str:
    """Times, addresses and line numbers hold every small number by chance."""
    return _NOISE.sub(" ", text)


def as_words(text: str) -> str:
    """Lower-case words, however they were joined."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*|\d+", text)).lower()


def mentions(text: str, name: str) -> bool:
    """The whole name, and not a part of a longer one with dots or hyphens."""
    return bool(re.search(rf"(?<![\w-])(?<!\w\.)-{{0,2}}{re.escape(name)}(?![\w-])(?!\.\w)", text))


def quotes(text: str, value: str) -> bool:
    """A value may follow a type's or a section's name, as in Mode.FAST, or a host, as a port does."""
    return mentions(text, value) or (not value[0].isdigit() and mentions(text.replace(".", " "), value))
