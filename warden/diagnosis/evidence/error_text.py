"""Hints from an error message that names a changed setting: its value, its name, its line or its topic.

`invalid pool size "1O"` points at the commit that set `POOL_SIZE=1O`. But a match alone proves little, since
programs also print their settings at start-up, and anyone can put a word into a URL. Most of this file tells
a complaint from such a coincidence.
"""

import re
from collections.abc import Iterator
from typing import Any

from warden.diagnosis.candidates import PRINTED, Candidate
from warden.diagnosis.coupling import is_tuning
from warden.diagnosis.evidence.facts import Evidence, Failure, Weight, hint
from warden.diagnosis.graph.configuration import settings_of
from warden.diagnosis.logs.events import Event
from warden.diagnosis.logs.wording import COMPLAINT, as_words, mentions, quotes, without_noise
from warden.domain.changes import text_of
from warden.domain.evidence import Citation
from warden.domain.objects import at
from warden.redaction import EARLIER_MASK, MASK

_TOKEN = re.compile(r"[\w/][\w./+-]*\w|-?\w+")
_ORDINARY = re.compile(r"(?i)true|false|error|info|debug|warn(ing)?|fatal|https?|the|not|on|off")
_GENERIC = re.compile(
    r"\w{1,3}|size|mode|name|path|file|port|host|type|count|limit|level|value|time|config|data|server|service"
    r"|enabled?|start|main|default|request|error"
)
_QUOTED_WORD = re.compile(r"""['"`]([A-Za-z][\w-]{3,})['"`]""")
_PROSE = re.compile(r"\b[A-Za-z]+(?:,? [A-Za-z]+){3,}\b")
_NEAR = 60  # characters between a complaint and what it is about
_MAX_USUAL = 50
_MAX_TOKENS = 100


def named_by_error(failure: Failure, candidate: Candidate) -> Evidence | None:
    if not (candidate.configures or candidate.is_field("workingDir")):
        return None
    symptom = failure.symptom
    is_own = candidate.workload is failure.workload and symptom.container in (
        None,
        candidate.container,
        *candidate.configures,
    )
    # A chance word in one program's error says little about another program's settings.
    least = Weight.SETTING if is_own else Weight.NAME
    lines = ((line, citation) for words, citation in symptom.error_messages for line in words.splitlines())
    hints = (each for line, citation in lines for each in _hints(failure, candidate, line, citation))
    return max((each for each in hints if each.weight >= least), key=lambda each: each.weight, default=None)


def rejected(failure: Failure, candidate: Candidate) -> Evidence | None:
    """The plainest hint of all: one error complains of the new value, and names its setting too."""
    found = named_by_error(failure, candidate)
    if not (found and found.citation and found.weight == Weight.VALUE):
        return None
    quote = found.citation.quote
    has_value = any(_is_quoted(quote, token) for token in new_tokens(candidate))
    return found if has_value and any(_is_named(quote, name) for name in candidate.names) else None


def _hints(failure: Failure, candidate: Candidate, message: str, citation: Citation) -> Iterator[Evidence]:
    text = without_noise(message)
    values = [
        token
        for token in new_tokens(candidate)
        if quotes(text, token) and _is_significant(failure, candidate, token, text)
        # Where the value is a sentence, one of its words may be in the error by chance.
        if not (_is_in_prose(token, text_of(candidate.delta.new)) and not _is_quoted(text, token))
    ]
    names = [
        name
        for name in candidate.names
        if _is_named(text, name) and _is_significant(failure, candidate, name, text)
    ]
    spelt = [name for name in candidate.names if _is_spelt_in(name, text, in_part=bool(values))]
    is_gone = candidate.delta.new in (None, [], "")
    for value in values:
        is_telling = len(value) > (2 if value.isdigit() else 1) or bool(names or spelt)
        if is_telling and _is_complained_of(text, value):
            yield hint(Weight.VALUE, f"the error names {value}", citation)
        elif len(value) > 2:
            yield hint(Weight.FIELD, f"the error repeats {value}", citation)
    for name in names:
        if _is_complained_of(text, name):
            yield hint(Weight.VALUE if is_gone else Weight.NAME, f"the error names {name}", citation)
    if place := _line_named(candidate, message):
        weight, line = place
        yield hint(weight, f"the error points at line {line} of {candidate.delta.path[-1]}", citation)
    if candidate.delta.preceding is not None:  # lines of a file changed
        for word in _QUOTED_WORD.findall(text):
            is_in_new_lines = mentions(text_of(candidate.delta.new), word)
            if is_in_new_lines and _is_significant(failure, candidate, word, text):
                yield hint(Weight.TOPIC, f"the error names {word}, as this line does", citation)
    # An error about a setting's subject says little against a number that was only nudged.
    if is_tuning(candidate.delta):
        return
    for name in spelt:
        words = as_words(name).split()
        is_whole = len(words) > 1 and _is_spelt_in(name, re.sub(r"\S+=\S*", "", text), in_part=False)
        if is_whole and not _is_usual(failure, words[-1]):
            yield hint(Weight.NAME, f"the error names {name}", citation)
    is_objection = COMPLAINT.search(text) or re.search(r"\w(Error|Exception): ", text)
    if not is_objection:
        return
    for word in as_words(" ".join(candidate.names)).split():
        is_said = mentions(text.lower(), word) and not _GENERIC.fullmatch(word)
        if is_said and not _is_usual(failure, word) and not _is_dump(candidate, text):
            yield hint(Weight.TOPIC, f"the error is about the {word}", citation)


def new_tokens(candidate: Candidate) -> list[str]:
    """The words and numbers that the new value has and the old one lacked, longest first."""
    new = _tokens_of(candidate.delta.new) - _tokens_of(candidate.delta.old) - {candidate.workload.ref.name}
    return sorted(new, key=lambda token: (-len(token), token))[:_MAX_TOKENS]


def _tokens_of(value: Any) -> set[str]:
    visible = text_of(value).replace(EARLIER_MASK, " ").replace(MASK, " ")
    whole = _TOKEN.findall(PRINTED.sub(" ", visible))
    tokens = {part for token in whole for part in (token, *token.split("/")) if part}
    return {
        token if token[1:].isdigit() else token.lstrip("-")
        for token in tokens
        if not _ORDINARY.fullmatch(token)
    }


def _is_in_prose(token: str, value: str) -> bool:
    return any(token in phrase.split() for phrase in _PROSE.findall(value))


def _is_named(text: str, name: str) -> bool:
    """A short lower-case name is also an ordinary word, unless it is in quotes."""
    is_word = name.islower() and name.isalpha() and len(name) < 8
    return _is_quoted(text, name) if is_word else mentions(text, name)


def _is_quoted(text: str, token: str) -> bool:
    return bool(re.search(rf"""['`"][^'`"\s]*{re.escape(token)}[^'`"\s]*['`"]""", text))


def _is_complained_of(text: str, token: str) -> bool:
    """True if the token is in quotes, or stands near a word such as "invalid" or "missing"."""
    if (len(token) > 2 and _is_quoted(text, token)) or re.search(rf"""['"]{re.escape(token)}['"]""", text):
        return True
    for match in re.finditer(re.escape(token), text):
        # What stands in brackets, or as KEY=VALUE, is mostly a label, so the complaint must be nearer.
        is_label = (
            text[match.start() - 1 : match.start()] in ("=", "[")
            or text[match.end() : match.end() + 1] == "="
        )
        before, after = (_NEAR // 2, _NEAR // 4) if is_label else (_NEAR, _NEAR)
        if COMPLAINT.search(text[max(match.start() - before, 0) : match.end() + after]):
            return True
    return False


def _is_spelt_in(name: str, text: str, *, in_part: bool) -> bool:
    """DB_POOL_SIZE may be logged as dbPoolSize, as "pool size", or beside its value as just "size"."""
    words = as_words(name).split()
    shortest = 1 if in_part else min(len(words), 2)
    endings = (" ".join(words[start:]) for start in range(len(words) - shortest + 1))
    return any(len(ending) > 2 and f" {ending} " in f" {as_words(text)} " for ending in endings)


def _line_named(candidate: Candidate, message: str) -> tuple[Weight, int] | None:
    """A parser reports the line that it stopped at, which may be the one after the mistake."""
    delta = candidate.delta
    content = at(candidate.workload.objects.get(delta.ref), *delta.path)
    if not (isinstance(content, str) and delta.preceding is not None):
        return None
    match = re.search(rf"{re.escape(delta.path[-1])}\W{{1,3}}(?:\w+ ){{0,2}}?(?:line )?(\d+)", message)
    if not match:
        return None
    rows = [row for row in content.splitlines(keepends=True)[: int(match[1])] if row.strip()]
    marks = delta.new or delta.preceding
    for weight, row in zip((Weight.LINE, Weight.NEAR_LINE), reversed(rows), strict=False):
        if row in marks:
            return weight, int(match[1])
    return None


def _is_significant(failure: Failure, candidate: Candidate, token: str, text: str) -> bool:
    """False if the token may be in the error for another reason than the change.

    It may have come from a request's URL, be on most of the program's lines, or be part of a dump of all its
    settings. A token in quotes, or one that the line repeats, usually still counts.
    """
    events = _logged(failure)
    if any(event.path and token in event.path and (event.status or 0) // 100 == 4 for event in events):
        return _is_quoted(text, token) and not any(
            token in (each.path or "") for each in failure.symptom.events
        )
    if any(token in event.path.partition("?")[2] for event in failure.symptom.events if event.path):
        return False
    is_echo = _is_usual(failure, token) or _is_dump(candidate, text)
    is_echo = is_echo or any(
        _is_usual(failure, old) for old in _tokens_of(candidate.delta.old) - _tokens_of(candidate.delta.new)
    )
    return (
        not is_echo
        or _is_quoted(text, token)
        or len(re.findall(rf"(?<!\w){re.escape(token)}(?!\w)", text)) > 1
    )


def _logged(failure: Failure) -> list[Event]:
    logs = failure.workload.logs.items()
    return [
        event for (_, container), events in logs if container == failure.symptom.container for event in events
    ]


def _is_usual(failure: Failure, token: str) -> bool:
    """Whether most of a pod's ordinary lines carry it."""
    for (_, container), events in failure.workload.logs.items():
        calm = [e for e in events if e.message and not e.is_failure and e not in failure.symptom.events]
        carries = [mentions(event.message.lower(), token.lower()) for event in calm[-_MAX_USUAL:]]
        if container == failure.symptom.container and len(carries) > 1 and 2 * sum(carries) > len(carries):
            return True
    return False


def _is_dump(candidate: Candidate, text: str) -> bool:
    """True if the line shows several settings that didn't change. It is then a listing, and no complaint."""
    settings = settings_of(candidate.workload.obj, candidate.workload.objects)
    others = {
        s.text for s in settings if s.is_variable and s.name not in candidate.names and 2 < len(s.text) < 100
    }
    shown = sum(value in text and mentions(text, value) for value in others)
    return shown >= 3 or (shown > 0 and shown == len(others))
