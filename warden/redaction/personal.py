"""Finds personal data: e-mail addresses, and card, account and phone numbers.

A log is full of long numbers that a diagnosis needs. So a bare number is hidden only if its check digit
holds, if it is written as phone numbers are, or if the words before it say what it is.
"""

import re
from collections.abc import Iterator

from warden.redaction.masks import Span

_EMAIL = re.compile(
    r"(?<![\w.+'-])\w[\w.+'-]{0,63}(?:@|%40)(?P<domain>(?:[^\W_][\w-]{0,62}\.){1,6}[^\W\d_]{2,24})"
    r"(?![\w-]|\.\w|:[\w~]+/|:\d)"
)
# A machine's account, a database login, a systemd unit or an image for sharp screens.
_NO_MAILBOX = re.compile(
    r"\.(?:gserviceaccount\.com|database\.azure\.com|amazonaws\.com|svc|local|internal"
    r"|service|socket|timer|png|jpe?g|webp|svg|js|css)$|^openssh\.com$|^libssh\.org$"
)
_LOGIN = re.compile(r"(?://|\b(?:ssh|scp|sftp|rsync) (?:-\w+ )*)(?:[^\s/@]*:)?$|\[redacted\]$")
_NUMBER = re.compile(r"(?<![\w.+-])\d{4}(?:\d{9,15}|([ -])\d{4,6}\1\d{4,5}(?:\1\d{4})?)(?![\w-]|\.\d)")
_CARD = re.compile(r"4\d{15}|(?:5[1-5]|2[2-7]|35|6[025])\d{14}|3[47]\d{13}|3[068]\d{12}")
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b")
_PHONE = re.compile(
    r"(?<![\w.+/-])(?:(?:\+|%2B)[1-9](?:[ .-]?\(?\d\)?){7,14}"
    r"|(?:1[ -])?(?:\([2-9]\d\d\) ?|[2-9]\d\d-)[2-9]\d\d-\d{4}"
    r"|\d{3}-\d\d-\d{4})(?![\w-]|\.\d)"  # the last is a social security number
)
_LABELLED = re.compile(
    r"(?:(?<![a-z])(?:iban|pan|cv[vc]2?|ssn|tel|msisdn|mobile|cell|acct|bsb|sort.?code|bank.?account)"
    r"|phone|(?:account|acct|acc|card|cc|routing)(?=.?(?:number|num|no|nr)(?![a-z]))"
    r"|(?<![a-z])card(?=\W{1,8}\d{4}))"
    r"(?:.?(?:number|num|no|nr))?(?:\\?[\"')\]]|[ \t:=#>.(]| is ){1,8}"
    r"(?P<number>[+(]{0,2}\d(?:[ .()/-]{0,2}\d){2,30})(?![\w:])"
)
# PostgreSQL quotes the whole row that broke a constraint.
_FAILING_ROW = re.compile(r"Failing row contains \(([^\n]*)")
_MANY_DIGITS = re.compile(r"\d\d[\d ./-]")


def personal_data(text: str, lowered: str) -> Iterator[Span]:
    if "@" in text or "%40" in text:
        yield from _addresses(text)
    if "Failing row" in text:
        yield from (match.span(1) for match in _FAILING_ROW.finditer(text))
    if not _MANY_DIGITS.search(text):
        return
    yield from (match.span() for match in _NUMBER.finditer(text) if _is_card(match[0]))
    yield from (match.span() for match in _IBAN.finditer(text) if _is_iban(match[0]))
    yield from (match.span() for match in _PHONE.finditer(text))
    yield from (match.span("number") for match in _LABELLED.finditer(lowered) if _is_long_enough(match))


def is_personal_number(name: str, value: str) -> bool:
    match = _LABELLED.search(f"{name[-64:]}={value}".lower()) if value[-1:].isdigit() else None
    return match is not None and _is_long_enough(match)


def _addresses(text: str) -> Iterator[Span]:
    for match in _EMAIL.finditer(text):
        is_login = match[0].startswith("git@") or _LOGIN.search(
            text[max(match.start() - 200, 0) : match.start()]
        )
        if not is_login and not _NO_MAILBOX.search(match["domain"].lower()):
            yield match.span()


def _is_card(written: str) -> bool:
    digits = re.sub(r"\D", "", written)
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    luhn = sum(map(int, digits[::-2])) + sum(doubled)
    return _CARD.fullmatch(digits) is not None and luhn % 10 == 0


def _is_iban(written: str) -> bool:
    compact = written.replace(" ", "")
    number = "".join(str(int(character, 36)) for character in compact[4:] + compact[:4])
    return len(compact) >= 15 and int(number) % 97 == 1


def _is_long_enough(match: re.Match[str]) -> bool:
    """A short number, as in "phones: 120", is a count. Only a card's security code is that short."""
    return match[0].startswith("cv") or len(re.sub(r"\D", "", match["number"])) >= 6
