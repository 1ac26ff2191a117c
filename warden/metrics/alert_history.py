"""An alert's own history, from the `ALERTS` series that Prometheus writes while it is pending or firing.

The series says nothing of the times between. An alert is also absent while Prometheus is down, so absence
counts as good only at a moment when Prometheus was scraping.
"""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import pairwise

from warden.domain.alerts import Alert, Subject
from warden.domain.evidence import Citation, Trend
from warden.metrics.promql import LOOK_BACK, STEP, clock, quoted

# The first of these that a series has is its namespace.
_NAMESPACE_LABELS = (
    *("destination_workload_namespace", "destination_service_namespace", "exported_namespace"),
    *("namespace", "kubernetes_namespace"),
)
_SUBJECT_LABELS = {
    None: (
        "workload",
        "destination_workload",
        "app",
        "app_kubernetes_io_name",
        "job",
        "exported_job",
        "name",
    ),
    "Pod": ("pod", "exported_pod", "pod_name", "kubernetes_pod_name"),
    "Job": ("job_name", "workload", "owner_name"),
    "Service": ("service", "exported_service", "destination_service_name"),
}


def alert_query(alert: Alert) -> str:
    """One series, which has a value at each moment when the alert was pending or firing."""
    own = f"alertname={quoted(alert.name or '')}"
    if alert.cluster:  # usually an external label, which only a store of several clusters keeps
        own += f",cluster=~{quoted(re.escape(alert.cluster) + '|')}"
    conditions = []
    if namespace := (alert.subject and alert.subject.namespace) or alert.namespace:
        conditions.append(_in_namespace(namespace))
    if alert.subject:
        conditions.append(_about(alert.subject))
    unions = [" or ".join(f"ALERTS{{{own},{each}}}" for each in choices) for choices in conditions]
    return "count(" + (" and ".join(f"({union})" for union in unions) or f"ALERTS{{{own}}}") + ")"


def _in_namespace(namespace: str) -> list[str]:
    """Alternative matchers: the series' first namespace label has this value, or it has none."""
    choices, absent = [], list[str]()
    for label in _NAMESPACE_LABELS:
        choices.append(",".join([*absent, f"{label}={quoted(namespace)}"]))
        absent.append(f'{label}=""')
    return [*choices, ",".join(absent)]


def _about(subject: Subject) -> list[str]:
    """Alternative matchers: some label names the subject, or the series has no label that could."""
    kind = re.sub(r"[^a-z]", "", (subject.kind or "").lower()) or "kind"  # Flux's events give any kind
    labels = _SUBJECT_LABELS.get(subject.kind, (kind, f"exported_{kind}", "workload", "owner_name", "name"))
    name = quoted(f"([^/]+/)?{re.escape(subject.name)}")  # a job may be namespace/name
    return [*(f"{label}=~{name}" for label in labels), ",".join(f'{label}=""' for label in labels)]


def alert_trend(
    name: str, active: Sequence[datetime], now: datetime, was_scraping: Callable[[datetime], bool]
) -> Trend | None:
    """`active` holds the steps, oldest first, at which the alert was pending or firing."""
    if not active:
        return None
    starts = [active[0]]
    starts += [later for earlier, later in pairwise(active) if later - earlier > 1.5 * STEP]
    first_bad, last_bad = starts[-1], active[-1]
    is_cut = first_bad - (now - LOOK_BACK) < STEP / 2
    last_good = first_bad - STEP if not is_cut and was_scraping(first_bad - STEP) else None

    began = f"was already active at {clock(first_bad)}" if is_cut else f"became active at {clock(first_bad)}"
    if now - last_bad < STEP / 2:
        is_failing, state = True, "and is still pending or firing"
    elif was_scraping(now):
        is_failing, state = False, f"and had ended by {clock(last_bad + STEP)}"
    else:
        is_failing, state = True, "and may still be, since Prometheus has stopped scraping"
    quote = f"{name} {began}, {state}."
    if len(starts) > 1:
        quote += f" It has been active {len(starts)} times since {clock(starts[0])}."
    return Trend(
        citation=Citation("metric ALERTS", quote),
        is_failing=is_failing,
        last_good=last_good,
        first_bad=first_bad,
    )
