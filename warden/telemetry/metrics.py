"""The Prometheus metrics that Warden serves about itself.

Every label's values come from the code or the settings, and never from an alert, so that a sender can't
create series without limit.
"""

from collections import Counter as Tally
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from warden.domain.errors import StorageError
from warden.domain.incidents import Stage
from warden.ledger.chain import Ledger
from warden.ledger.halts import halts_of
from warden.store.protocol import Store

CONTENT_TYPE = CONTENT_TYPE_LATEST
_MOST_COUNTED = 1000  # a scrape must stay cheap in a storm

ALERTS = Counter("warden_alerts_received", "Alerts and bodies stored.", ["source", "disposition"])
ROUTED = Counter("warden_alerts_routed", "What became of accepted alerts.", ["estate", "disposition"])
OUTCOMES = Counter("warden_outcomes", "Changes of outcome.", ["estate", "outcome"])
STEP_SECONDS = Histogram(
    "warden_step_seconds",
    "How long each step took.",
    ["step", "result"],
    buckets=(0.05, 0.25, 1, 2.5, 5, 15, 60, 300),
)
PULL_REQUEST_SECONDS = Histogram(
    "warden_time_to_pull_request_seconds",
    "From an incident's opening to its first pull request.",
    ["estate"],
    buckets=(1, 2.5, 5, 10, 30, 60, 120, 300, 900),
)
VERDICTS = Counter("warden_verdicts", "The gate's verdicts.", ["agent", "verdict", "rule"])
TOKENS = Counter("warden_tokens", "Model tokens used.", ["estate", "engine"])
MODEL_CALLS = Counter("warden_model_calls", "Metered calls to a model.", ["agent", "model"])
MODEL_USD = Counter("warden_model_cost_usd", "The cost of calls whose price is known.", ["agent", "model"])
MODEL_FAILURES = Counter("warden_model_failures", "Steps that a model failed.", ["estate", "failure"])
FALLBACKS = Counter("warden_fallbacks", "Incidents that rules took over.", ["engine", "failure"])
NOTICES = Counter("warden_notices", "Attempts to tell people.", ["channel", "result"])
SWEEPS = Counter("warden_sweeps", "Sweeps of an estate.", ["estate", "result"])


def exposition(store: Store, ledger: Ledger, estates: Collection[str]) -> bytes:
    """This process's counters, and then the store's gauges, which every replica reports alike."""
    stored = CollectorRegistry()
    stored.register(_StoreCollector(store, ledger, tuple(estates)))
    return generate_latest() + generate_latest(stored)


@dataclass(frozen=True)
class _StoreCollector(Collector):
    store: Store
    ledger: Ledger
    estates: tuple[str, ...]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            gauges = list(self._gauges())
        except StorageError:
            gauges = []  # a zero would say that nothing is wrong
        yield GaugeMetricFamily("warden_store_up", "Whether the store answered.", value=bool(gauges))
        yield from gauges

    def _gauges(self) -> Iterator[GaugeMetricFamily]:
        counts = Tally((each.estate, each.stage) for each in self.store.open_incidents())
        incidents = GaugeMetricFamily("warden_open_incidents", "Open incidents.", labels=["estate", "stage"])
        alerts = GaugeMetricFamily("warden_waiting_alerts", "Alerts not yet routed.", labels=["estate"])
        for estate in self.estates:
            alerts.add_metric([estate], len(self.store.unrouted(estate, _MOST_COUNTED)))
            for stage in (each for each in Stage if each is not Stage.CLOSED):
                incidents.add_metric([estate, stage], counts[estate, stage])
        yield from (incidents, alerts)
        notices = self.store.due_notices(datetime.now(UTC) + timedelta(days=30), _MOST_COUNTED)
        yield GaugeMetricFamily("warden_waiting_notices", "Messages not yet delivered.", value=len(notices))
        is_halted = halts_of(self.store, self.ledger) is not None
        yield GaugeMetricFamily("warden_halted", "Whether the kill switch is on.", value=is_halted)
