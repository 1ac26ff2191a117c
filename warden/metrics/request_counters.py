"""Finds the counters of the requests that a workload serves, and builds the query for their rates.

Nobody configures these. They are recognised by the names and labels that common libraries use, such as
`http_requests_total{code="500"}`.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import NamedTuple

from warden.domain.objects import Ref
from warden.metrics.promql import LOOK_BACK, duration, pods_of, quoted

RATE_WINDOW = timedelta(minutes=1)
_SLOW_RATE_WINDOW = timedelta(minutes=3)  # for a series that is scraped less than twice a minute
_MOST_COUNTERS = 3
_NAME = r"[a-zA-Z0-9_]*(requests_total|requests?_duration_seconds_count|requests_seconds_count)"
# These count the calls that the workload makes, and Prometheus's own scrapes.
_NOT_SERVED = re.compile(r"client|outgoing|outbound|upstream|promhttp")
_STATUS_LABELS = ("code", "status", "status_code", "response_code", "http_response_status_code")
_STATUS = re.compile(r"[1-5](\d\d|xx|XX)")
_PATH_LABELS = ("handler", "path", "route", "uri", "url", "endpoint", "http_route")
# Probes are left out, since a pod may answer them while every real request fails, or while none arrives.
_PROBE_PATH = (
    r"/(-/|api/|q/)?(health(z|y|check)?|readyz?|readiness|livez?|liveness|ping|metrics)/?"
    r"|/(actuator|(q/)?healthz?)/.*"
)


class RequestCounter(NamedTuple):
    metric: str
    status_label: str


def discovery_query(workload: Ref) -> str:
    recent = f"last_over_time({{__name__=~{quoted(_NAME)},{pods_of(workload)}}}[{duration(LOOK_BACK)}])"
    return f"count by (__name__,{','.join(_STATUS_LABELS)}) ({recent})"


def counters_in(label_sets: Iterable[Mapping[str, str]]) -> list[RequestCounter]:
    """The counters that have an HTTP status. One with only `status="ok"` would never seem to fail."""
    found: dict[str, str] = {}
    for labels in label_sets:
        metric = labels.get("__name__", "")
        status = next((label for label in _STATUS_LABELS if _STATUS.fullmatch(labels.get(label, ""))), None)
        if status and re.fullmatch(_NAME, metric) and not _NOT_SERVED.search(metric):
            found.setdefault(metric, status)
    by_preference = sorted(found, key=lambda metric: ("http" not in metric, metric))
    return [RequestCounter(metric, found[metric]) for metric in by_preference[:_MOST_COUNTERS]]


def rate_query(workload: Ref, counter: RequestCounter) -> str:
    """Requests a second, in two series: the 5xx ones with `failed="true"`, and the rest."""
    matchers = [
        pods_of(workload),
        f"{counter.status_label}=~{quoted(_STATUS.pattern)}",
        'reporter!="source"',  # an Istio sidecar also counts the calls that its pod makes
        *(f"{label}!~{quoted(_PROBE_PATH)}" for label in _PATH_LABELS),
    ]
    series = f"{counter.metric}{{{','.join(matchers)}}}"
    # `and` drops a pod that has gone, whose errors would otherwise linger through the longer window.
    slow = f"rate({series}[{duration(_SLOW_RATE_WINDOW)}]) and {series}"
    rates = f"rate({series}[{duration(RATE_WINDOW)}]) or ({slow})"
    return f'sum by (failed) (label_replace({rates}, "failed", "true", "{counter.status_label}", "5.."))'
