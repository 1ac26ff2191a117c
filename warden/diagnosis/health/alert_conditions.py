"""Sorts an alert by what it is about, which decides what it takes to show that it has ended.

Ready pods end a crash loop alert, but say nothing about an alert on errors or latency. Senders have no common
field for this, so it is read from the words in the alert's name and text.
"""

import re
from enum import Enum, auto

from warden.diagnosis.logs.wording import as_words
from warden.domain.alerts import Alert
from warden.domain.objects import ROUTE_KINDS


class Condition(Enum):
    """What an alert is about. Each comment says what shows that such an alert has ended."""

    ANY = auto()  # a person or the sweep named the object, and said nothing of what is wrong
    PODS = auto()  # ready pods that don't restart end it
    MEMORY = auto()  # the same, once the kill that it reports has been found
    ERRORS = auto()  # only successful requests end it
    RELEASE = auto()  # only its deployer or its operator can say that it has succeeded since
    OTHER = auto()  # latency, a backlog, a disk: only its own metric ends it


_OTHER = re.compile(
    r"\b(latency|slow\w*|lag\w*|backlog|queue|throttl\w+|filling|disk|maxed|usage|expir\w+)\b"
)
_ERRORS = re.compile(
    r"\b(errors?|[45] ?xx|[45]\d\d|slo|burn\w*|availability|success|requests?|exceptions?)\b"
)
_PODS = re.compile(
    r"\b(crash\w*|restart\w*|replicas?|rollout|(un)?ready|readiness|pending|waiting|pull\w*|back ?off"
    r"|evicted|unschedul\w+|mismatch|generation|daemon ?set|stateful ?set|(job|cronjob) (fail\w*|not)"
    r"|(pods?|containers?|deployments?|workload) .{0,40}(down|unavailable|unhealthy|fail\w*))\b"
)
_RELEASE = re.compile(
    r"\b(helm (release|upgrade|install|rollback)|kustomization|release .{0,40}rolled back"
    r"|(flux|argo ?cd) (app|application|reconcil\w+|sync))\b"
)
# An alert about any other object is about a custom resource, whose pods may be well while it isn't.
_WITH_PODS_BEHIND = (
    *("Service", "ReplicaSet", "PersistentVolumeClaim", "HorizontalPodAutoscaler", "PodDisruptionBudget"),
    *("ResourceQuota", "Node", *ROUTE_KINDS),
)
_REFUSALS = re.compile(
    r"\b(4 ?xx|4[012]\d|client errors?|unauthori[sz]ed|forbidden|denied|rejected|not found)\b"
)
_SERVER_ERRORS = re.compile(r"\b(5 ?xx|50\d|server errors?)\b")
_ABOUT_A_POD = re.compile(r"kube (pod|container|deployment|job)\b")


def condition_of(alert: Alert | None) -> Condition:
    """Goes by the alert's name, or else its text. One that fits nothing is OTHER, which pods can't clear."""
    if alert is None or alert.name == "Sweep" or not (alert.name or alert.text):
        return Condition.ANY
    if alert.resource and alert.resource.kind not in _WITH_PODS_BEHIND:
        return Condition.RELEASE
    for words in (as_words(alert.name or ""), as_words(alert.text)):
        if _OTHER.search(words):
            return Condition.OTHER
        if re.search(r"\boom\w*|out of memory", words):
            return Condition.MEMORY
        if _ABOUT_A_POD.match(words) or (
            _PODS.search(words) and not re.search(r"\b(rate|ratio|xx)\b", words)
        ):
            return Condition.PODS
        if _ERRORS.search(words):
            return Condition.ERRORS
        if _PODS.search(words):
            return Condition.PODS
        if _RELEASE.search(words):
            return Condition.RELEASE
    return Condition.OTHER


def is_about_refusals(alert: Alert | None) -> bool:
    """Whether the alert is about 4xx answers, which this package calls refusals."""
    return condition_of(alert) is Condition.ERRORS and bool(_REFUSALS.search(_words(alert)))


def may_count_refusals(alert: Alert | None) -> bool:
    """An alert about errors counts 4xx answers too, unless it says that it is about 5xx."""
    is_general = condition_of(alert) is Condition.ERRORS and not _SERVER_ERRORS.search(_words(alert))
    return is_general or is_about_refusals(alert)


def _words(alert: Alert | None) -> str:
    return as_words(f"{alert.name or ''} {alert.text}") if alert else ""
