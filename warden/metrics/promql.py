"""The few pieces of PromQL that queries share. Every outside value goes through `quoted`."""

import json
from datetime import UTC, datetime, timedelta

from warden.domain.objects import Ref
from warden.metrics.pod_names import pod_pattern

# A trend is read at one step throughout. Its 1,441 points are well within Prometheus's limit of 11,000.
LOOK_BACK = timedelta(hours=6)
STEP = timedelta(seconds=15)


def quoted(text: str) -> str:
    """JSON's quoting is also PromQL's, except for the pairs of escapes that it writes for an emoji."""
    return json.dumps(text, ensure_ascii=False)


def pods_of(workload: Ref) -> str:
    """Label matchers, without their braces."""
    return f"namespace={quoted(workload.namespace)},pod=~{quoted(pod_pattern(workload))}"


def duration(span: timedelta) -> str:
    return f"{span.total_seconds():.0f}s"


def clock(time: datetime) -> str:
    return f"{time.astimezone(UTC):%H:%M:%S} UTC"
