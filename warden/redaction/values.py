"""Whether a named value is a secret. The less sure the name, the more the value must look like one."""

import re

from warden.redaction.names import Secrecy

REFERENCE = (
    r"\$\([\w.-]+\)|\$\{[\w.-]+(?::?\?[^{}\n]{0,99})?\}|\$[A-Z_][A-Z0-9_]*"
    r"|\$?\{\{[^{}\n]{0,200}\}\}|\$\(cat [\w/.-]+\)"
)
SCHEME = re.compile(r"(?:bearer|basic|token|digest|negotiate|apikey) +(?=\S)", re.IGNORECASE)

# How programs say "look it up": ${env:X}, $__file{/x}, %(x)s, os.environ/X, vault:secret/x#key.
_LOOKUP = (
    r"\$(?:__\w+)?\{(?:env|file|secret|vault|sys|ENV)?:?[\w/.#-]+(?::[\w/.-]+)?(?<=[A-Za-z])\}"
    r"|\$[a-z][\w:-]*(?:\.[A-Za-z]+){2,}|%\(\w+\)s|%[A-Z_]+%|%env\([\w:]+\)%|\{env\.\w+\}|(?:env|file|vault|os\.environ)[:/][\w/.#-]+"
)
_IS_REFERENCE = re.compile(REFERENCE)
_DURATION = r"(?:\d{1,6}(?:\.\d{1,3})? ?(?:[nuµm]?s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)){1,3}"
_HARMLESS = re.compile(
    rf"(?>(?:{REFERENCE})*)|(?!\$\{{[A-Z_]+:)(?:{_LOOKUP})|{_DURATION}|PT?\d{{1,4}}[DHMS]"
    r"|(?i:true|false|yes|no|on|off|null|none|nil|undefined|enabled|disabled|required|optional|redacted|\[filtered\])"
    r"|[01~]|\*+|\[\]|\{\}|<nil>|<none>|<empty>"
    r"|(?:file:/{0,2}|~|\.)?/[a-z]{3,}(?:/[\w.-]+)+|[a-z][a-z/_-]*\.(?:key|pem|json|txt|p12|jks|keytab)"
    r"|(?:https?|tcp)://[\w.-]+(?::\d+)?(?:/[a-z.-]{0,20}\d?)*|[a-z][a-z\d.-]*:\d{2,5}"
    r"|[a-z][a-z\d.-]*\.svc(?:\.cluster\.local)?"
)
# A count, a size, a mistyped duration, a host, an address or a sentence.
_SETTING = re.compile(
    r"-?\d{1,5}(?:\.\d{1,3})?(?: ?[A-Za-z%]{1,8})?|\d{1,6}00|(?:[a-z][a-z\d-]*\.){2,}[a-z]+"
    r"|\d{1,3}(?:\.\d{1,3}){3}(?:[:/]\d{1,5})?|[A-Z][a-z]+(?:,? [a-z]+){2,}[.?]?"
)
_TOKEN = re.compile(r"[A-Za-z0-9]+")
# A word or several run together, perhaps with a small number: orders, RS256, argon2id, BCryptEncoder.
_PLAIN_TOKEN = re.compile(
    r"\w{1,5}|\d{1,10}|(?:[a-z]{1,15}|[A-Z]{1,15})(?:\d{1,3}[a-z]{0,2})?"
    r"|[a-z]{0,15}(?>(?:[A-Z]{1,6}[a-z]{2,15}|Id|To|Of|In|By)+)[A-Z]{0,6}(?:\d{1,3})?"
)
_PASSWORD_SYMBOL = re.compile(r"[A-Za-z0-9][!#$%^&*?]|[!#^&*?][A-Za-z0-9]")


def is_reference(value: str) -> bool:
    return _IS_REFERENCE.fullmatch(value) is not None


def is_harmless(value: str) -> bool:
    """Empty, a switch, a duration, a path, an address or a reference. Often it is what is wrong."""
    return _HARMLESS.fullmatch(value.strip()) is not None


def looks_random(value: str) -> bool:
    """Whether it is more than words and small numbers, as a generated key or a strong password is."""
    if len(value) < 8:
        return False
    if _PASSWORD_SYMBOL.search(value) and re.search(r"\d", value) and " " not in value:
        return True
    return any(not _PLAIN_TOKEN.fullmatch(token) for token in _TOKEN.findall(value))


def is_secret(level: Secrecy, value: str) -> bool:
    if not level or is_harmless(value):
        return False
    if level is Secrecy.POSSIBLE:
        return looks_random(value)
    return level is Secrecy.CERTAIN or not _SETTING.fullmatch(value.strip())
