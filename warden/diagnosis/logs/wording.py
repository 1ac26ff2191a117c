"""What error messages commonly say, across languages and tools. No one application's wording is here.

Wording never convicts a change. It tells an error from an ordinary line, says which way an error points, and
helps to order changes that a contrast has already put under suspicion.
"""

import re


def _any(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


DNS = _any(
    r"no such host|bad address|name or service not known|name resolution|nxdomain|\benotfound|eai_again",
    r"(n[o']t|unable to|fail\w* to) resolve|unknown ?host|getaddrinfo|host not found",
    r"\b(dns|host|hostname|name|address) lookup|\blookup (?!fail|error)\S+(:| on )",
)
TIMEOUT = _any(r"\btimed? ?out\b(?![=:] ?\d)|timeout(error|exception)|etimedout|deadline exceeded")
NO_CONNECTION = _any(
    DNS.pattern,
    TIMEOUT.pattern,
    r"refused|econnreset|reset by peer|unreachable|no route to|broken pipe|\bdial (tcp|udp)",
    r"(n[o']t|unable to|fail\w* to) (connect|reach|contact)",
    r"connection ?(fail|error|lost|closed|terminated)|closed connection|socket hang up|no (answer|response)",
)
_UNAVAILABLE = _any(
    r"unavailable|bad gateway|(http\S*|status|code)\W{1,3}(50[0-4]|429)\b|too many requests",
    r"\bis down\b|not (respond|answer|available|reachable)",
)
_HANDSHAKE = r"handshake|\bx509\b|certificate"
NETWORK = _any(NO_CONNECTION.pattern, _UNAVAILABLE.pattern, _HANDSHAKE)
TLS = _any(r"\b(ssl|tls)", _HANDSHAKE)
CREDENTIAL = _any(
    r"unauthori[sz]ed|unauthenticated|authenticat|\bauth\w* (fail|error)|\b401\b|access denied|login fail",
    r"credential|password|wrongpass|noauth|signature (mismatch|verification)",
    r"(invalid|expired|empty|missing|bad|wrong|no|rejected|revoked) (\w+ )?(token|api[ _-]?key|secret)\b",
    r"(token|api[ _-]?key|secret) (is |has |was )?(invalid|expired|empty|missing|rejected|revoked)",
)
EXHAUSTED = _any(
    r"too many (clients|connections|requests)|max(imum)?[ _](number of )?(clients|connections)",
    r"connection slots|rate.?limit|quota exceeded|throttl",
)
# Errors about something that runs out only after some use: a pool, a rate limit, memory or file handles.
USED_UP = _any(EXHAUSTED.pattern, TIMEOUT.pattern, r"\blimit|\bexce(ed|ss)|exhaust|\bpool\b|too many")
KILLED = _any(r"signal:? (9\b|killed)|sigkill|\bkilled process|oom.?kill")
OUT_OF_MEMORY = _any(r"out ?of ?memory|memoryerror|heap (limit|space)|allocat\w+ (memory|fail)|bad_alloc")
FORBIDDEN = _any(r"forbidden|\b403\b|cannot (get|list|watch|create|update|patch) resource")
ERROR_REPLY = _any(
    r"(http\S*|status|code|answered|returned|responded|got)\W{1,3}(with |error )?[45]\d\d\b",
    r"\b[45]\d\d\W{1,2}(bad|not|method|gone|conflict|unprocessable|unsupported|internal|client|server)",
)
NOT_PERMITTED = _any(r"permission denied|read-only file|not permitted|runAsNonRoot|eacces|eperm|erofs")
NO_FILE = _any(
    r"no such file|not ?found|enoent|(n[o']t|unable to) (open|read|find|stat)|not exist|missing|\b404\b"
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
BANNER = _any(r"\bstart|listen|\bready\b|serving|version|loaded|loading|\busing\b|\bboot|initiali[sz]")
_NOISE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d\S*|\b\d\d:\d\d:\d\d\S*|\bline \d+|\[\d+\]|\b\d+#\d+")


def is_failure(text: str) -> bool:
    return bool(_FAILURE.search(_NO_FAILURE.sub("", text)))


def shape(text: str) -> str:
    """The text with every number replaced by 0, so that `/orders/17` and `/orders/42` are equal."""
    return re.sub(r"\d+", "0", text)


def without_noise(text: str) -> str:
    """Removes times, process ids and line numbers, which can match a setting's number by chance."""
    return _NOISE.sub(" ", text)


def as_words(text: str) -> str:
    """Splits names into lower-case words: `dbPoolSize` and `DB_POOL_SIZE` both give "db pool size"."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*|\d+", text)).lower()


def mentions(text: str, name: str) -> bool:
    """Whether the text has this whole name. `db` isn't mentioned by `db-replica` or `db.example.com`."""
    return bool(re.search(rf"(?<![\w-])(?<!\w\.)-{{0,2}}{re.escape(name)}(?![\w-])(?!\.\w)", text))


def quotes(text: str, value: str) -> bool:
    """Like `mentions`, but a word also counts after a dot, as FAST does in `Mode.FAST`."""
    return mentions(text, value) or (not value[0].isdigit() and mentions(text.replace(".", " "), value))
