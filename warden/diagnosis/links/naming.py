"""Changes that an error message names."""

import re
from typing import Any

from warden.diagnosis.candidates import Candidate, is_tuning
from warden.diagnosis.configuration import settings_of
from warden.diagnosis.links.link import Link, Strength, blames_dependency, points_elsewhere
from warden.diagnosis.symptoms import VAGUE, Kind, Symptom
from warden.diagnosis.wording import COMPLAINT, as_words, mentions, quotes, without_noise
from warden.domain.changes import text_of
from warden.domain.evidence import Citation

_TOKEN = re.compile(r"[\w/][\w./-]*\w|-?\w+")
_ORDINARY = re.compile(r"(?i)true|false|error|info|debug|warn(ing)?|fatal|https?|the|not")
# What a script only prints, or says in a comment, shows in its log without being its fault.
_PRINTED = re.compile(r"""\b(?:echo|printf|log)\s+(?![=:])(?:"[^"]*"|'[^']*'|[^;|&>\n]*)|(?:^|\s)#.*""")
_KEY = re.compile(r"""(?m)^[\s"-]*([A-Za-z][\w.-]+)["\s]*(?:[=:]|\s\S+;?$)""")
_DESCRIPTIVE = re.compile(
    r"\b(version|release|build|commit|revision|log\w*|banner|verbos\w*|debug|owner|team)\b"
)
_GENERIC = re.compile(
    r"\w{1,3}|size|mode|name|path|file|port|host|type|count|limit|level|value|time|config|data|server|service"
    r"|enabled?|start|main|default"
)
_MAX_NAMES = 20


def named_by_kubernetes(symptom: Symptom, candidate: Candidate) -> Link | None:
    if symptom.kind not in (Kind.CONFIG, Kind.REJECTED, Kind.UNSCHEDULABLE):
        return None
    if not candidate.field or candidate.is_field("resources"):
        return None
    # Such a message quotes a name, or says where it looked for it. Its other words are ordinary ones.
    for value in _new_tokens(candidate):
        if re.search(rf'("|key |/|Class |with name ){re.escape(value)}("|\s|:|$)', symptom.status.quote):
            return Link(Strength.DIRECT, f"the message names {value}", symptom.status)
    return None


def named_in_log(symptom: Symptom, candidate: Candidate) -> Link | None:
    is_setting = candidate.configures or candidate.is_field("workingDir")
    if symptom.kind not in VAGUE or not is_setting or not candidate.affects(symptom.container):
        return None
    patient = candidate.patient
    lines = [error for error in symptom.errors if not blames_dependency(patient, error.quote)]
    if points_elsewhere(patient, symptom):
        # "Giving up after 30 tries" names a setting too, and isn't about it.
        lines = [error for error in lines if COMPLAINT.search(error.quote)]
    links = filter(None, (_naming(symptom, candidate, line) for line in lines))
    link = max(links, key=lambda link: (link.strength, not link.is_by_name), default=None)
    return None if link and link.strength < Strength.FIELD and candidate.alibi(symptom) else link


def _naming(symptom: Symptom, candidate: Candidate, line: Citation) -> Link | None:
    text, names = without_noise(line.quote), names_of(candidate)
    complains = bool(COMPLAINT.search(text))
    # What every line of a log carries is its prefix.
    values = (token for token in _new_tokens(candidate) if not _is_prefix(token, symptom.background))
    value = next((token for token in values if quotes(text, token)), "")
    # A program puts in quotes what it can't accept.
    complains = complains or (
        len(value) > 2 and bool(re.search(rf"(['`]|\\\")[^'`\"\s]*{re.escape(value)}", text))
    )
    exact = next((n for n in names if mentions(text, n) and not (n.islower() and n.isalpha())), None)
    name = exact or next((n for n in names if _is_spelt_in(n, text, in_part=bool(value))), None)

    if is_descriptive(candidate) and not (complains and (name or len(value) > 3)):
        return None
    if any(candidate.introduced_addresses()) and not (exact and complains):
        return None  # an address is judged by whether it resolves
    is_gone = candidate.delta.new in (None, [], "")
    if (name and (value or (is_gone and complains))) or (complains and len(value) > 2):
        strength = Strength.DIRECT
    elif exact and complains:
        # A program also complains of a good setting that never reached it.
        strength = Strength.ECHO if candidate.is_mend else Strength.DIRECT
        return Link(strength, f"the error names {name}", line, is_doubtful=candidate.is_mend, is_by_name=True)
    elif name and is_gone:
        strength = Strength.FIELD
    elif exact or len(value) > 2 or (complains and (name or value)):
        strength = Strength.ECHO
    elif complains and not is_tuning(candidate.delta) and (word := _topic(names, text)):
        return Link(Strength.ECHO, f"the error is about the {word}", line)
    else:
        return None
    return Link(strength, f"the error names {name or value}", line)


def _topic(names: list[str], text: str) -> str | None:
    """The telling word of a setting's name, where the message has it."""
    words = (word for name in names for word in as_words(name).split() if not _GENERIC.fullmatch(word))
    return next((word for word in words if word in as_words(text).split()), None)


def _is_spelt_in(name: str, text: str, *, in_part: bool) -> bool:
    """DB_POOL_SIZE may be logged as dbPoolSize, as "pool size", or beside its value as just "size"."""
    words = as_words(name).split()
    shortest = 1 if in_part else min(len(words), 2)
    endings = (" ".join(words[start:]) for start in range(len(words) - shortest + 1))
    return any(len(ending) > 2 and f" {ending} " in f" {as_words(text)} " for ending in endings)


def _is_prefix(token: str, background: tuple[str, ...]) -> bool:
    return len(background) > 1 and all(mentions(line, token) for line in background)


def _new_tokens(candidate: Candidate) -> list[str]:
    new = tokens_of(candidate.delta.new) - tokens_of(candidate.delta.old) - {candidate.patient.ref.name}
    return sorted(new, key=lambda token: (-len(token), token))


def tokens_of(value: Any) -> set[str]:
    tokens = _TOKEN.findall(_PRINTED.sub(" ", text_of(value)))
    return {
        token if token[1:].isdigit() else token.lstrip("-")
        for token in tokens
        if not _ORDINARY.fullmatch(token)
    }


def names_of(candidate: Candidate) -> list[str]:
    """What the application would call the changed setting."""
    delta, patient = candidate.delta, candidate.patient
    if delta.preceding is not None or candidate.is_field("command", "args"):
        rows = _PRINTED.sub(" ", f"{text_of(delta.old)}\n{text_of(delta.new)}")
        return list(dict.fromkeys(_KEY.findall(rows)))[:_MAX_NAMES]
    now, before = (set(settings_of(each[patient.ref], each)) for each in (patient.objects, candidate.undone))
    return sorted({setting.name for setting in now ^ before})[:_MAX_NAMES]


def is_descriptive(candidate: Candidate) -> bool:
    """Versions, banners and log levels change often, show in every log, and seldom break anything."""
    is_flag = text_of(candidate.delta.new or candidate.delta.old).startswith("-")
    names = names_of(candidate) or [text_of([candidate.delta.old, candidate.delta.new])] * is_flag
    return bool(names) and all(_DESCRIPTIVE.search(as_words(name)) for name in names)
