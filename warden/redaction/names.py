"""How surely a setting's name says that it holds a secret. DB_PASSWORD does, and PASSWORD_FILE doesn't."""

import re
from enum import IntEnum
from functools import lru_cache

from warden.common.text import vocabulary


class Secrecy(IntEnum):
    NONE = 0
    POSSIBLE = 1  # ROUTING_KEY is a topic for RabbitMQ, and a credential for PagerDuty
    LIKELY = 2  # TOKEN_REFRESH may be a token, or how often one is renewed
    CERTAIN = 3


# Every name that can hold a secret has one of these in it, which spares most text a closer look.
HINT = re.compile(
    r"pass|pw|secret|token|key|auth|cred|cookie|salt|pepper|psk|jwt|bearer|pat(?![a-z]{2}|h)|sess|sid\b"
    r"|pin\b|otp|signature|hmac|seed|encrypt|community|licen[cs]e"
)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_MAX_NAME_LENGTH = 128
# Matched as endings, because names such as PGPASSWORD and clientsecret run their words together.
_SECRET_ENDING = re.compile(
    r"(?:passw(?:or)?ds?|passphrase|passcode|secrets?|token|credentials?|(?:bind|root)pw|[a-z]pwd|masterauth|authtok"
    r"|(?:require|db|user|store|key|ssh|auth|bind|root|admin|smtp|priv)pass"
    r"|(?:api|access|secret|private|licen[cs]e|master|app|auth|account|shared|signing)keys?)$"
)
_SECRET_WORDS = vocabulary("pass pwd pw creds psk")
_SECRET_WHEN_LAST = vocabulary("auth authorization cookie salt pepper pat bearer jwt otp totp")
_POSSIBLE_WHEN_LAST = vocabulary(
    "session sid signature hmac seed encrypt license licence keys tokens cookies"
)
_SECRET_PLURAL_AFTER = vocabulary("api access auth bearer secret private encryption signing")
_SESSION_ID = re.compile(r"sess(?:ion)?id(?![a-z])")
# Names that only look secret: the `pass` of nginx's and Apache's proxying, and the shell's working directory.
_NO_SECRET = re.compile(r"(?:OLD)?PWD|(?:proxy|fastcgi|uwsgi|scgi|grpc|memcached)_pass\w*|ProxyPass\w*")
# Words after the secret word that make the value a secret's name or place, as in PASSWORD_FILE.
_POINTERS = vocabulary("""
    name names namespace ref refs file files filename path paths dir directory location mount volume id ids
    arn version checksum fingerprint url urls uri endpoint env var label selector provider class audience
""")
# Words after it that make the value a property of the secret, as in TOKEN_TTL.
_PROPERTIES = vocabulary("""
    host hostname port addr address prefix suffix header field param type kind mode method format algorithm
    alg algo store source backend manager ttl timeout expiry expires expiration lifetime lifespan duration
    interval age seconds minutes hours days ms at time length len size count limit min max rate policy enabled
    enable disabled required optional issuer scope scopes stdin rotation cache authentication encryption
    encoder encoding helper template error status used retries attempts rounds usage strategy scheme pattern
    command serializer deserializer converter separator
""")
# These count only straight after it: TOKEN_USER holds a user, but PASSWORD_REPORTING_USER a password.
_OWNERS = vocabulary("server service svc domain user username email region project")
_SWITCHES = vocabulary("no use ask prompt skip max min num")
_NAMES_A_SECRET = vocabulary("existing pull checksum")
_PUBLIC_KEYS = vocabulary("""
    public pub publishable idempotency topology cache partition sort range shard object row lock dedup
    deduplication message label annotation taint selector metric tag field config map site host duplicate
""")
_PUBLIC_RANDOM = _PUBLIC_KEYS | vocabulary("""
    id uid uuid guid trace traceid traceparent span spanid request requestid req correlation sha md hash
    digest checksum integrity etag commit revision rev nonce cursor continue cert certificate ca crt
    thumbprint kid cluster node peer job task run order image
""")
_AMBIGUOUS_KEYS = vocabulary("""
    hash routing primary secondary foreign unique group redis queue index lookup search password username user
    token missing unknown invalid
""")


def secrecy(name: str) -> Secrecy:
    return _secrecy(name[-_MAX_NAME_LENGTH:])


def is_public_identifier(name: str) -> bool:
    """Whether a random value under this name is an id, a digest or the public half of a key."""
    words = _words(name)
    return not words or words[-1] in _POINTERS or not _PUBLIC_RANDOM.isdisjoint(words)


def holds_many(name: str) -> bool:
    """Whether each field under this name is a secret, whatever the field is called."""
    last = _words(name)[-2:]
    is_plural = bool(last) and last[-1].endswith(("passwords", "secrets", "keys", "tokens"))
    is_map = last in (["secret", "env"], ["secret", "data"])
    return (is_plural or is_map) and secrecy(name) >= Secrecy.LIKELY


def describes(name: str) -> bool:
    """Whether a field among secrets is one that says where they are, or how they are used."""
    words = _words(name)
    return bool(words) and any(words[-1] in each for each in (_POINTERS, _PROPERTIES, _OWNERS, ("key",)))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[-_MAX_NAME_LENGTH:])]


@lru_cache(maxsize=8192)
def _secrecy(name: str) -> Secrecy:
    if not HINT.search(name.lower()) or _NO_SECRET.fullmatch(name):
        return Secrecy.NONE
    words = _words(name)
    is_vaults_id = ("vault" in words or "approle" in words) and words[-2:] == ["secret", "id"]
    if name == "KEY" or is_vaults_id or _SESSION_ID.search("".join(words)):
        return Secrecy.CERTAIN
    levels = (_qualified(_of_word(words, index), words, index) for index in range(len(words)))
    level = max(levels, default=Secrecy.NONE)
    if name.startswith(("token-", "secret-")) and level is Secrecy.LIKELY and words[1:] != ["value"]:
        return Secrecy.POSSIBLE  # token-broker is a workload
    return level


def _of_word(words: list[str], index: int) -> Secrecy:
    word, previous = words[index], words[index - 1] if index else None
    is_last = index == len(words) - 1
    if word == "key":
        if previous in _PUBLIC_KEYS:
            return Secrecy.NONE
        return Secrecy.POSSIBLE if previous is None or previous in _AMBIGUOUS_KEYS else Secrecy.CERTAIN
    if word in ("keys", "tokens") and previous in _SECRET_PLURAL_AFTER:
        return Secrecy.CERTAIN
    if word in _SECRET_WORDS or _SECRET_ENDING.search(word):
        return Secrecy.CERTAIN
    if word in _SECRET_WHEN_LAST:
        return Secrecy.CERTAIN if is_last else Secrecy.POSSIBLE
    if is_last and ((previous and word == "pin") or word.endswith("community")):
        return Secrecy.LIKELY
    return Secrecy.POSSIBLE if is_last and word in _POSSIBLE_WHEN_LAST else Secrecy.NONE


def _qualified(level: Secrecy, words: list[str], index: int) -> Secrecy:
    """The words around a secret word can lower its level."""
    before, after = words[:index], words[index + 1 :]
    if not level or not _NAMES_A_SECRET.isdisjoint(before[-2:]):
        return Secrecy.NONE
    if words[0] in _SWITCHES and index == 1:
        return Secrecy.POSSIBLE
    if not after:
        return level
    if after == ["key"] and words[index].endswith("password"):
        return Secrecy.POSSIBLE  # the key under which a Secret keeps it
    if after[0] in ("for", "of"):
        return level
    if after[-1] in _POINTERS:
        return Secrecy.NONE
    if after[0] in _OWNERS or not (_PROPERTIES.isdisjoint(after) and _POINTERS.isdisjoint(after)):
        return Secrecy.POSSIBLE
    return min(level, Secrecy.LIKELY)
