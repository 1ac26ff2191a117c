"""Leaves out of a quoted line what is about the visitor, and not about the failure.

A quote goes into a pull request and the ledger, and stays there. No pattern can tell a name or a street from
other words, but the places where programs log them are known.
"""

import re

_CUT = "…"
_CLIENT_AND_USER = re.compile(r"^[\da-fA-F.:]{3,45} \S+ \S+ (?=\[)")
_REFERRER_AND_AGENT = re.compile(r'(?<=" \d{3} )(\S+) "(?:-|\w+://[^"]*)" "[^"]*"(?: "[\da-fA-F.:, -]+")?')
_NGINX_VISITOR = re.compile(r', (?:client: [\da-fA-F.:]+|referrer: "[^"]*")')
_QUERY = re.compile(r'(?:^|(?<=[\s"(]))(/[^\s"?]*+)\?([^\s")]++)')
_PARAMETER_VALUE = re.compile(r"=[^&]+")
_VISITORS_PAIR = re.compile(
    r"(?<![\w./?&-])((?:\w{1,20}[._])?(?:customer|(?:first|last|full|customer)_?name|street|dob|ip|remote(?:_addr)?"
    r"""|user_?agent|referr?er|body|payload|params|form))=(?:"[^"]*"|'[^']*'|\{[^{}]*\}|\S+)""",
    re.IGNORECASE,
)
# PostgreSQL gives the values that broke a constraint.
_KEY_VALUES = re.compile(r"(?<=\)=\().*(?=\) (?:already exists|is not present|is still referenced))")


def quotable(text: str) -> str:
    text = _CLIENT_AND_USER.sub("", text)
    text = _REFERRER_AND_AGENT.sub(r"\1", text)
    text = _NGINX_VISITOR.sub("", text)
    text = _KEY_VALUES.sub(_CUT, text)
    text = _QUERY.sub(lambda match: f"{match[1]}?{_PARAMETER_VALUE.sub(f'={_CUT}', match[2])}", text)
    return _VISITORS_PAIR.sub(rf"\1={_CUT}", text)
