"""Finds the secrets that their shape gives away: tokens, private keys, and passwords in addresses.

Every repeat is bounded, or is anchored so that it can't start again inside itself, so the time is linear.
"""

import re
from collections.abc import Iterator

from warden.redaction.masks import Span

_TOKENS = re.compile(
    r"""(?<![A-Za-z0-9_-])(?:
      ghs_\d{1,20}_[\w.-]{20,}                                     # a GitHub App's: its id, then a JWT
    | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | gl(?:pat|rt|dt|ptt|ft|soat|agent|cbt|oas)-[\w-]{20,}
    | A(?:KI|SI|BI|CC)A[A-Z0-9]{16}\b | AKCp[A-Za-z0-9]{60,} | sq0(?:csp|atp)-[\w-]{20,}
    | SK[a-f0-9]{32}\b | [a-f0-9]{32}-us\d\d?(?![\w-])                                    # Twilio, Mailchimp
    | \d{6,12}:AA[\w-]{30,} | [M-O]\w{22,27}\.[\w-]{6}\.(?=[\w-]{0,26}\d)[\w-]{27,}       # Telegram, Discord
    | AIza[\w-]{30,} | ya29\.[\w.-]{20,} | GOCSPX-[\w-]{20,}
    | (?:xox[abeoprs]|xapp)-[\w-]{10,}
    | [sr]k_(?:live|test)_\w{10,} | whsec_\w{20,}
    | sk-(?:proj|ant|svcacct|admin|or)-[\w-]{20,} | sk-[A-Za-z0-9]{20,}
    | (?:npm|hf)_[A-Za-z0-9]{30,} | pypi-AgE[\w-]{30,} | dckr_pat_[\w-]{20,} | do[opr]_v1_[a-f0-9]{40,}
    | SG\.[\w-]{16,64}\.[\w-]{16,} | hv[sb]\.[\w-]{20,} | glsa_\w{30,} | shp(?:at|ss)_[a-f0-9]{32}
    | AGE-SECRET-KEY-1[A-Z0-9]{40,} | glc_[\w=+/]{30,} | dapi[a-f0-9]{32}
    | NRAK-[A-Z0-9]{27} | key-[a-f0-9]{32}
    | \$(?:2[abxy]?|[156y]|apr1|argon2i?d?|scrypt|pbkdf2[\w-]{0,9})\$[\w./+$=,-]{16,}      # password hashes
    | \{S?(?:SHA|MD5)\d{0,3}\}[\w+/=]{16,} | SCRAM-SHA-256\$[\w+/=:$]{16,} | md5[a-f0-9]{32}\b
    | eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w.-]*                                                  # a JWT
    | LS0tLS1CRUdJT[A-Za-z0-9]{1,20}(?:UFJJVkFURS|BSSVZBVEUg|QUklWQVRFI)[A-Za-z0-9+/=]*   # a key in base64
    )""",
    re.VERBOSE | re.ASCII,
)
_FLAGS = r"(?:[^\s|;&]{1,200} ){0,20}?"
_WORD = r"([^\s\"']+)"
# Each has a word that spares most text the search, and one group: the secret. Few are ever compiled.
_IN_CONTEXT = (
    ("hooks.slack", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]+)"),
    ("discord", r"discord(?:app)?\.com/api/webhooks/([\w/-]+)"),
    ("office.com", r"\.office\.com/webhook(?:b2)?/([\w/@-]+)"),
    ("telegram", r"api\.telegram\.org/bot(\d+:[\w-]+)"),
    ("bearer", r"\bbearer +((?=[a-z_.-]{0,19}\d|[\w.-]{20})[\w.~+/=-]{8,})"),
    ("sig", r"[?&;](?:sig|(?:x-amz-|x-goog-)?signature)=([\w%+/=.-]+)"),
    ("key=", r"[?&]key=([\w%+/=.-]+)"),
    ("basic ", r"\bbasic +((?=[a-z+/]{0,60}[\d=])(?-i:(?=\w*[A-Z])(?=\w*[a-z]))[a-z0-9+/]{12,}+=*)"),
    ("jdbc:oracle", r"jdbc:oracle:\w{1,8}:[\w$#]{1,128}/(\S{1,256})@"),
    ("/", rf"\b(?:sqlplus|sqlldr|expdp|impdp|rman) {_FLAGS}[\w=$#]{{1,128}}/(\S{{1,256}})@"),
    ("sentry", r"://([a-f0-9]{32})@[\w.-]{0,100}sentry"),
    # A short flag means a password only to some programs.
    ("curl", rf"\bcurl {_FLAGS}(?:-u|--user|--proxy-user)[ =][\"']?[\w.@-]{{0,64}}:{_WORD}"),
    ("-p", rf"\b(?:mysql|mariadb)[a-z-]{{0,8}} {_FLAGS}(?-i:-p)[\"']?{_WORD}"),
    ("-p ", rf"\b(?:sshpass|mongo[a-z]{{0,7}}|login|rabbitmqadmin|cqlsh) {_FLAGS}(?-i:-p) [\"']?{_WORD}"),
    ("-p ", rf"\b(?:sqlcmd|bcp|mosquitto_[ps]ub|ipmitool) {_FLAGS}(?-i:-P) [\"']?{_WORD}"),
    ("-cli", rf"\b(?:redis|valkey|keydb)-cli {_FLAGS}-a [\"']?{_WORD}"),
    ("ldap", rf"\bldap[a-z]{{3,6}} {_FLAGS}(?-i:-w) [\"']?{_WORD}"),
    ("htpasswd", rf"\bhtpasswd -\w{{0,4}}b\w{{0,4}} (?:\S*[/.]\S* )?\S+ [\"']?{_WORD}"),
    ("rabbitmqctl", rf"\brabbitmqctl (?:add_user|change_password) \S+ [\"']?{_WORD}"),
    ("--", rf"--(?:user|basic-?auth)[ =][\"']?[a-z][\w.@-]{{0,63}}:(?![a-z]+\b|\d+\b){_WORD}"),
    ("identified ", r"\bidentified (?:with \w+ )?by [\"']([^\"'\n]{1,256})[\"']"),
    # Files of accounts, whose lines have no names: .pgpass, PgBouncer's user list and Redis's ACL.
    (
        ":",
        r"(?m)^[ \t]*+[\w.*-]++:(?:\d{4,5}|\*):[a-z*][\w-]*:[a-z][\w.@-]*:(\S+)$",
    ),
    ('" "', r'(?m)^[ \t]*+"[\w.@-]{1,64}" "([^"\s]{4,256})"\r?$'),
    (" >", r"\b(?:user|setuser) \S{1,64} (?:\S{1,64} ){0,8}?on (?:\S{1,64} ){0,8}?>(\S+)"),
    ("chpasswd", r"""(?m)(?:^[ \t-]*+|\becho ["']?)[a-z][\w-]{0,31}:([^\s"']+)"""),
    (":", r"\b(?:login|userinfo|userpwd)=[\"']?[a-z][\w.@-]{0,63}:(?!//)([^\s\"',]+)"),
    ("password ", r"\bpassword ((?-i:[a-z]{4}(?: [a-z]{4}){3}))(?=\r?\n|$)"),  # one that Google issues
    ("auth-pass", r"\bsentinel auth-pass \S{1,100} (\S+)"),
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:((?>(?:[^-]|-(?!----))*))(?=-----END)"  # whole
    r"|((?>(?:(?>(?:\s|\\[rn])*)[A-Za-z0-9+/=]{16,}+)+)))"  # cut off
)
_URL = re.compile(r"://((?>(?:[^\s\"<>:]|:(?!//))+))")
_PORT = re.compile(r"(?:\d{1,5}|\$[({]\w+[)}])(?:[/?#,;')]|$)")
_BARE_HOST_AND_PATH = re.compile(r"[^.:/?#@]*+[/#][^?@]*+@")
_GO_ADDRESS = re.compile(r"@(?:tcp[46]?|unix|cloudsql)\(")
_GO_PASSWORD = re.compile(r"\w:(?!//)(.+)")


def shaped_secrets(text: str, lowered: str) -> Iterator[Span]:
    for match in _TOKENS.finditer(text):
        yield match.span()
    for hint, pattern in _IN_CONTEXT:
        if hint in lowered:
            yield from (match.span(1) for match in re.finditer(pattern, text, re.IGNORECASE))
    if "PRIVATE KEY" in text:
        yield from (match.span(match.lastindex or 0) for match in _PRIVATE_KEY.finditer(text))
    if "@" in text:
        yield from _url_passwords(text)
        yield from _go_passwords(text)


def _url_passwords(text: str) -> Iterator[Span]:
    """Not urlsplit: people leave @, / and # unescaped in passwords, and such URLs get logged."""
    for match in _URL.finditer(text):
        address, start = match[1], match.start(1)
        at = address.find("@")
        if at < 0 or address.startswith("["):
            continue
        at += re.split(r"[/?#]", address[at:], maxsplit=1)[0].rfind("@")
        user, colon, password = address[:at].partition(":")
        if re.search(r"[/?#]", user):
            continue  # the @ is in the path
        if not colon:
            if len(user) >= 20 and user.isalnum():  # a token in the user's place
                yield start, start + at
        elif password.isdigit() or not _PORT.match(password):
            if rest := _BARE_HOST_AND_PATH.match(address, at + 1):
                at = rest.end() - 1
            yield start + len(user) + 1, start + at


def _go_passwords(text: str) -> Iterator[Span]:
    previous = 0
    for address in _GO_ADDRESS.finditer(text):
        end = address.start()
        word = re.split(r"\s", text[max(previous, end - 512) : end])[-1]
        if password := _GO_PASSWORD.search(text, end - len(word), end):
            yield password.span(1)
        previous = address.end()
