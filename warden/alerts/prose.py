"""Guesses which object an alert is about from its text, as in "Deployment web in shop is down".

This is for alerts with no useful labels. The result is only a hint, which is checked against the cluster
before anything is investigated.
"""

import re
from collections.abc import Iterator

from warden.alerts.subjects import kind_named, valid_name, valid_namespace
from warden.common.text import vocabulary
from warden.domain.alerts import Hint
from warden.domain.objects import WORKLOAD_KINDS

_ORDINARY_WORDS = vocabulary("""
    a an the this that it its there my our your one all some every any no not and or but of in on at to for
    from with by since after again still now is are was were has have had keeps keep can cannot won does did
    will seems looks down up stuck pending failed failing fails crashed crashing crashes crashlooping restarts
    restarting restarted unavailable unhealthy degraded ready running rollout replicas status error errors
    name namespace pod pods deployment service job node container cluster something everything nothing which
    what memory cpu latency rate usage i o n request requests response responses target targets
    probe probes check checks ratio budget traffic endpoint endpoints instance instances users
    customers 4xx 5xx
""")
_WORD = r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?(?![\w-])"
_START = r"(?<![\w./:@-])"
_QUOTE = r"[\"'`*]{0,2}"
_KIND = r"(?P<kind>(?i:deploy(?:ment)?|statefulset|sts|daemonset|ds|cronjob|job|pod|service|svc|node))"
# These are everyday words too, so they count only before a namespace and a name.
_PATH_KIND = _KIND.replace("|node", "|node|rollout|helmrelease|kustomization|application")
_NAME = rf"(?P<name>{_WORD})"
_NAMESPACE = rf"(?P<namespace>{_WORD})"
_VERB = r"(?:is|are|has|was|keeps|crash\w*|fail\w*|down|restart\w*|OOM\w*|CrashLoop\w*)\b"

# The most explicit come first.
_SUBJECTS = tuple(
    re.compile(_START + pattern)
    for pattern in (
        rf"{_PATH_KIND}/{_NAMESPACE}/{_NAME}",
        rf"{_NAMESPACE}/{_PATH_KIND}/{_NAME}",
        rf"{_PATH_KIND}:? {_QUOTE}{_NAMESPACE}/{_NAME}",
        rf"{_KIND}(?:\.apps|\.batch)?/{_NAME}",
        rf"(?!job=){_KIND}(?:_name)?(?:=|: ?| ){_QUOTE}{_NAME}",
        r"(?P<pod>[a-z0-9][a-z0-9-]{0,200}-[b-df-hj-np-tv-z2-9]{8,10}-[b-df-hj-np-tv-z2-9]{5})(?![\w-])",
        rf"(?=[a-z]){_NAMESPACE}/(?=[a-z]){_NAME}(?![/:])",
        rf"{_NAME}{_QUOTE} {_KIND}\b",
        rf"{_NAME}{_QUOTE} \(?in (?:the )?"
        rf"(?:(?:namespace|ns)\b|{_QUOTE}{_NAMESPACE}{_QUOTE} (?:namespace|{_VERB}))",
        rf"(?=[a-z]){_NAME}{_QUOTE} (?:pods? )?{_VERB}",
    )
)
_NAMESPACES = tuple(
    re.compile(_START + pattern)
    for pattern in (
        rf"in (?:the )?{_QUOTE}{_NAMESPACE}{_QUOTE} namespace\b",
        rf"(?:(?i:namespace(?:_name)?|ns)|-n|--namespace)(?:=|: ?| ){_QUOTE}{_NAMESPACE}",
        rf"\[(?:FIRING|RESOLVED)(?::\d+)?\] [A-Z]\w+ {_NAMESPACE}(?= \(|\n|$)",  # Alertmanager's usual title
    )
)


def read_prose(text: str) -> Hint | None:
    text = re.sub(r"[^\S\n]+", " ", text)
    found = (_name(match["namespace"]) for pattern in _NAMESPACES for match in pattern.finditer(text))
    namespace = valid_namespace(next(filter(None, found), ""))
    subjects = list(_subjects(text))
    if not subjects:
        return Hint(namespace=namespace) if namespace else None
    best = next((hint for hint in subjects if hint.kind in (*WORKLOAD_KINDS, "Pod")), subjects[0])
    if best.kind == "Node":
        return Hint(kind=best.kind, name=best.name)
    beside_it = next((hint.namespace for hint in subjects if hint.name == best.name and hint.namespace), None)
    return Hint(namespace=best.namespace or namespace or beside_it, kind=best.kind, name=best.name)


def _subjects(text: str) -> Iterator[Hint]:
    for pattern in _SUBJECTS:
        for match in pattern.finditer(text):
            parts = match.groupdict(default="")
            name = _name(parts.get("name") or parts.get("pod", ""))
            namespace = valid_namespace(_name(parts.get("namespace", "")) or "")
            if name and (namespace or not parts.get("namespace")):
                kind = "Pod" if "pod" in parts else kind_named(parts.get("kind", ""))
                yield Hint(namespace=namespace, kind=kind, name=name)


def _name(word: str) -> str | None:
    return None if word in _ORDINARY_WORDS or word.replace(".", "").isdigit() else valid_name(word)
