"""Adds what Prometheus has recorded to a cluster's state, for the onset and for recovery."""

from dataclasses import replace

from warden.diagnosis.health.alert_conditions import Condition, condition_of
from warden.domain.alerts import Alert
from warden.domain.errors import Rejected
from warden.domain.evidence import ClusterState, Trend
from warden.domain.objects import Ref
from warden.metrics.prometheus import Prometheus


def with_trends(
    state: ClusterState, prometheus: Prometheus | None, alert: Alert | None, subject: Ref
) -> ClusterState:
    """Where a pod is seen to fail, its own status dates the failure better than any metric."""
    if prometheus is None or not state.has_routes:
        return state
    try:
        trends = (prometheus.error_trend(subject, state.now), _of_alert(prometheus, alert, state))
    except Rejected as error:
        return replace(state, gaps=(*state.gaps, str(error)))
    return replace(state, trends=tuple(filter(None, trends)))


def _of_alert(prometheus: Prometheus, alert: Alert | None, state: ClusterState) -> Trend | None:
    if alert is None or condition_of(alert) in (Condition.ANY, Condition.PODS, Condition.MEMORY):
        return None
    trend = prometheus.alert_trend(alert, state.now)
    # An alert about one pod also ends when that pod is replaced.
    if trend is None or (not trend.is_failing and alert.subject and alert.subject.kind == "Pod"):
        return None
    # A rule looks back over a window of unknown length, so its quiet time shows nothing to have been well.
    return replace(trend, last_good=None, is_the_alerts=True)
