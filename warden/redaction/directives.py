"""Finds a secret that follows its name with no sign between them: in a directive, or in a sentence.

`HTTP_Passwd hunter2` and `password authentication failed` have the same form. So the value must either look
like a secret, or stand where a configuration file puts one: last on a short line, after a setting's name.
"""

import re
from dataclasses import dataclass

from warden.common.text import vocabulary
from warden.redaction.masks import Span
from warden.redaction.names import Secrecy, secrecy
from warden.redaction.values import REFERENCE, SCHEME, is_secret, looks_random

# How a sentence goes on after a secret's name.
PROSE = vocabulary("""
    parameter unbound variable environment env field value required missing unset empty blank invalid not no
    is was has must should cannot can could couldn unable failed failure error expected unexpected unknown
    undefined expired permission access denied forbidden unauthorized connection context dial timeout timed
    open read get post lookup command too bad incorrect wrong malformed rejected the a an or and to for flag
    option requires needs authentication
""")
_MORE_PROSE = vocabulary("""
    ok set reset mismatch found sent valid refresh rotation file hash format policy length be in from of with
    use match login secret secrets vault its their our new old one first again here now prompt header
""")
# Up to four words may come between, as in "the password for user app was changed to".
_LINKS = re.compile(
    r"(?:(?:is|was|to|as|now|set|of|value|provided|given|supplied|used|received|changed|rotated|updated"
    r"|back|id|(?:for|in|on) (?:the |user )?[\w'\"@.-]{1,40}):?[ \t]++){0,4}"
)
_VALUE = re.compile(
    rf"""(?:[\[(<](?=\w))?(?:
      \\?"([^"\r\n]{{0,4096}}?)\\?" | '([^'\r\n]{{0,4096}})' | `([^`\r\n]{{0,4096}})`
    | (?P<bare>(?:(?i:bearer|basic)\ )?(?:{REFERENCE}|\S{{1,4096}}?)(?=[;,.:)\]>"']{{0,3}}(?:\s|$)))
    )""",
    re.VERBOSE,
)
_LINE_END = re.compile(r"""[;."']?(?: always;)?[ \t]*+(?:\#[^\n]*+)?(?:\r?\n|\\n|$)""")
_DIRECTIVE_START = re.compile(r"""[ \t#]*+(?:[A-Za-z][\w.-]*+[ \t]++){0,2}[$"']?""")
_ACCOUNT_START = re.compile(r"[ \t]*+(?:machine|default|login|user|username)[ \t].*")
_OBJECT_NAME = re.compile(r"[a-z][a-z0-9]*(?:[-./][a-z0-9]+)+")
_VARIABLE = re.compile(r"(?:\$[a-z_]+)+|[A-Z]+(?:_[A-Z]+)+|[\w.-]+=.*[^=]")
_PASSWORD = re.compile(r"pass(?:w|ph|c)|pwd", re.IGNORECASE)
_COMPOUND = re.compile(r"[_.-]|[a-z][A-Z]|[a-z]{2}(?:pass|pw|auth|key|community)")
_LONGEST_START = 200


@dataclass(frozen=True, kw_only=True)
class _Phrase:
    """A line, taken apart around a secret's name."""

    before: str
    name: str
    links: str
    value: str
    is_quoted: bool
    ends_line: bool

    @property
    def is_password(self) -> bool:
        return secrecy(self.name) is Secrecy.CERTAIN and _PASSWORD.search(self.name) is not None

    @property
    def is_word(self) -> bool:
        return not self.is_quoted and self.value.replace("'", "").isalpha()

    @property
    def is_setting(self) -> bool:
        """It has a name such as X-Api-Key or AuthLDAPBindPassword, near the start of its line."""
        is_header = self.name.lower().endswith(("authorization", "cookie", "stats auth"))
        is_named = is_header or _COMPOUND.search(self.name.rpartition(" ")[2]) is not None
        return is_named and not self.links and _DIRECTIVE_START.fullmatch(self.before) is not None


def secret_after(text: str, name: str, name_start: int, start: int) -> Span | None:
    """The secret at `start`, if there is one. `name` may be two words, such as "API key"."""
    links = _LINKS.match(text, start)
    match = _VALUE.match(text, links.end()) if links else None
    if links is None or match is None:
        return None
    begin, end = match.span(match.lastindex or 0)
    if scheme := SCHEME.match(text, begin, end):
        begin = scheme.end()
    phrase = _Phrase(
        before=text[max(name_start - _LONGEST_START, 0) : name_start].rpartition("\n")[2],
        name=name,
        links=links[0],
        value=text[begin:end],
        is_quoted=match["bare"] is None,
        ends_line=_LINE_END.match(text, match.end()) is not None,
    )
    if not is_secret(secrecy(name), phrase.value) or _names_something(phrase):
        return None
    return (begin, end) if _is_random_key(phrase) or _is_given(phrase) else None


def _names_something(phrase: _Phrase) -> bool:
    """The value is a variable, or one of Kubernetes' Secrets."""
    is_object = phrase.name.lower() in ("secret", "secrets") and _OBJECT_NAME.fullmatch(phrase.value)
    return bool(is_object or _VARIABLE.fullmatch(phrase.value))


def _is_random_key(phrase: _Phrase) -> bool:
    # In "token for request 4be1c07a", the random part is the request's.
    is_its_own = phrase.is_password or not re.search(r"\b(?:for|in|on|of)\b", phrase.links)
    is_sure = secrecy(phrase.name) >= Secrecy.LIKELY or phrase.is_setting or "sess" in phrase.name.lower()
    return is_sure and is_its_own and looks_random(phrase.value)


def _is_given(phrase: _Phrase) -> bool:
    """Whether a value that doesn't look random stands where only the secret can."""
    value = phrase.value
    is_prose = value.lower() in PROSE or value.lower() in _MORE_PROSE or value.endswith(("ed", "ing"))
    if (phrase.is_word and is_prose) or secrecy(phrase.name) < Secrecy.LIKELY:
        return False
    if phrase.is_setting and (phrase.ends_line or not (phrase.is_word or phrase.before.strip())):
        return True
    if not phrase.is_password or not re.search(r"\w{3}", value):
        return False
    # The line is just `password x`, or it sets up an account as .netrc and HAProxy do.
    is_account = not phrase.links and (not phrase.before.strip() or _ACCOUNT_START.fullmatch(phrase.before))
    if phrase.ends_line and (is_account or phrase.links.endswith("to ")):
        return True
    return phrase.is_quoted or not re.fullmatch(r"[A-Za-z'_/-]+", value)
