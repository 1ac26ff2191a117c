"""The client for Prometheus's HTTP API.

Code writes every query, and confines it to one workload's pods or one alert. A model can only name a metric,
so it can't read about anything else. Answers are limited in size and time, and their labels are redacted.
"""

import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import BaseModel, ValidationError

from warden.common.text import printable
from warden.domain.alerts import Alert
from warden.domain.errors import Rejected
from warden.domain.evidence import Trend
from warden.domain.objects import Ref
from warden.metrics import alert_history, error_share, request_counters
from warden.metrics.promql import LOOK_BACK, STEP, duration, pods_of
from warden.redaction import Redactor

MAX_SERIES = 50
_MAX_BYTES = 2 * 2**20
_POINTS = 6
_SECONDS = 10
_SCRAPE_GAP = timedelta(seconds=90)  # the default interval is a minute
_UNINFORMATIVE_LABELS = (
    "__name__",
    "namespace",
    "job",
    "instance",
    "endpoint",
    "id",
    "uid",
    "name",
    "image",
    "metrics_path",
)


class _Series(BaseModel):
    metric: dict[str, str]
    values: list[tuple[float, str]]


class _Matrix(BaseModel):
    result: list[_Series]


class _Instant(BaseModel):
    metric: dict[str, str]


class _Vector(BaseModel):
    result: list[_Instant]


@dataclass(frozen=True, kw_only=True)
class Prometheus:
    """Every failure raises Rejected, so that the agent is told and the diagnosis goes on without metrics."""

    url: str
    redactor: Redactor
    token: Callable[[], str] | None = None

    def names(self, workload: Ref, now: datetime, span: timedelta) -> list[str]:
        query = {"match[]": _selector(workload), "start": (now - span).timestamp(), "end": now.timestamp()}
        names = self._get("label/__name__/values", query)
        if not isinstance(names, list):
            raise self._not_prometheus()
        return sorted(self._clean(str(name)) for name in names)

    def series(
        self, workload: Ref, metric: str, now: datetime, span: timedelta, *, as_rate: bool
    ) -> list[str]:
        """A line for each series, with its values from oldest to newest."""
        step = span.total_seconds() / (_POINTS - 1)
        selected = f"{metric}{_selector(workload)}"
        query = {
            "query": f"rate({selected}[{max(int(step), 60)}s])" if as_rate else selected,
            "start": (now - span).timestamp(),
            "end": now.timestamp(),
            "step": step,
            "timeout": f"{_SECONDS}s",
            "limit": MAX_SERIES + 1,  # older servers ignore it, so the answer's size is limited too
        }
        try:
            matrix = _Matrix.model_validate(self._get("query_range", query))
            return [
                f"{self._labels(each.metric)}: {' '.join(f'{float(value):.4g}' for _, value in each.values)}"
                for each in matrix.result
            ]
        except (ValidationError, ValueError):
            raise self._not_prometheus() from None

    def alert_trend(self, alert: Alert, now: datetime) -> Trend | None:
        """When the alert became pending, and whether it has ended. None if Prometheus has no record of it."""
        if not alert.name:
            return None
        history = self._history(alert_history.alert_query(alert), now)
        active = sorted({moment for _, values in history for moment in values})
        return alert_history.alert_trend(self._clean(alert.name), active, now, self._was_scraping)

    def error_trend(self, workload: Ref, now: datetime) -> Trend | None:
        """The share of its requests that are 5xx. None where that shows neither failing nor well."""
        counters = request_counters.counters_in(
            self._instant(request_counters.discovery_query(workload), now)
        )
        trends = []
        for counter in counters:
            samples = self._requests(request_counters.rate_query(workload, counter), now)
            trend = error_share.error_trend(self._clean(counter.metric), samples, now)
            if trend and trend.is_failing:
                return trend
            if trend:
                trends.append(trend)
        return trends[0] if trends else None

    def _requests(self, query: str, now: datetime) -> list[error_share.Sample]:
        failed: dict[datetime, float] = {}
        served: dict[datetime, float] = {}
        for labels, rates in self._history(query, now):
            counts = failed if labels.get("failed") else served
            counts.update({moment: rate * STEP.total_seconds() for moment, rate in rates.items()})
        return [
            error_share.Sample(moment, served.get(moment, 0) + failed.get(moment, 0), failed.get(moment, 0))
            for moment in sorted({*failed, *served})
        ]

    def _was_scraping(self, moment: datetime) -> bool:
        """Asks over a short range, since a plain `up` goes on answering for five minutes after the last
        scrape.
        """
        return bool(self._instant(f"count(count_over_time(up[{duration(_SCRAPE_GAP)}]))", moment))

    def _instant(self, query: str, moment: datetime) -> list[dict[str, str]]:
        """The labels of each series."""
        answer = self._get("query", {"query": query, "time": moment.timestamp(), "timeout": f"{_SECONDS}s"})
        try:
            return [each.metric for each in _Vector.model_validate(answer).result]
        except ValidationError:
            raise self._not_prometheus() from None

    def _history(self, query: str, now: datetime) -> list[tuple[dict[str, str], dict[datetime, float]]]:
        """Each series' labels, and its values at each step of the look-back."""
        # Whole seconds, or rounding could drop the last step, and a firing alert would seem to be over.
        end = int(now.timestamp())
        span = {"start": end - int(LOOK_BACK.total_seconds()), "end": end, "step": STEP.total_seconds()}
        answer = self._get("query_range", {"query": query, "timeout": f"{_SECONDS}s", **span})
        try:
            return [(each.metric, _by_time(each)) for each in _Matrix.model_validate(answer).result]
        except (ValueError, OverflowError, OSError):
            raise self._not_prometheus() from None

    def _labels(self, labels: Mapping[str, str]) -> str:
        # Redact each value alone first, since some patterns match only a whole value. Then redact the line,
        # where the quotes keep a value of several words together.
        shown = {key: self._clean(value) for key, value in labels.items() if key not in _UNINFORMATIVE_LABELS}
        return self._clean(" ".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in shown.items()))

    def _clean(self, text: str) -> str:
        return self.redactor.text(printable(text))

    def _get(self, path: str, query: Mapping[str, Any]) -> object:
        import httpx  # slow to import, and most estates have no Prometheus

        headers = {"Authorization": f"Bearer {self.token()}"} if self.token else {}
        url, body, deadline = f"{self.url.rstrip('/')}/api/v1/{path}", b"", time.monotonic() + _SECONDS
        try:
            with httpx.stream("GET", url, params=query, headers=headers, timeout=_SECONDS) as answer:
                if answer.status_code != 200:
                    raise Rejected(f"Prometheus answered {answer.status_code}, so there are no metrics.")
                for chunk in answer.iter_bytes():
                    body += chunk
                    if len(body) > _MAX_BYTES or time.monotonic() > deadline:
                        raise Rejected("Prometheus's answer is too large or too slow, so it was left out.")
            return json.loads(body)["data"]
        except httpx.HTTPError as error:
            raise Rejected(
                f"Prometheus didn't answer ({type(error).__name__}), so there are no metrics."
            ) from None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise self._not_prometheus() from None

    def _not_prometheus(self) -> Rejected:
        return Rejected("The estate's `prometheus.url` doesn't answer as Prometheus does.")


def _selector(workload: Ref) -> str:
    return f"{{{pods_of(workload)}}}"


def _by_time(series: _Series) -> dict[datetime, float]:
    values = {datetime.fromtimestamp(second, UTC): float(value) for second, value in series.values}
    return {moment: value for moment, value in values.items() if math.isfinite(value) and value >= 0}
