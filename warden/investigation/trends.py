"""Adds Prometheus's history to a cluster's state, to date a failure and to see it end.

This matters where the pods are ready but requests fail. Where a pod itself fails, its status dates the
failure better than any metric, and Prometheus isn't asked.
"""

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
    """The state with the error rate's trend and the alert's own. A failed query becomes a gap."""
    # `gather` reads routes where no pod fails or a route is in question, which is when metrics can help.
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
