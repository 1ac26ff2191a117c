"""What the service reports about its own work. Each event becomes its metrics, span and log line here."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from warden.domain.errors import WardenError
from warden.domain.incidents import Incident, Outcome
from warden.ledger.chain import Entry
from warden.store.records import Notice, ReceivedAlert
from warden.telemetry import logs, metrics, spans

_log = logging.getLogger("warden.events")


def alerts_received(alerts: Sequence[ReceivedAlert]) -> None:
    for each in alerts:
        metrics.ALERTS.labels(each.source or "unknown", _disposition(each)).inc()
    _log.debug("Stored %d alerts", len(alerts))


def _disposition(received: ReceivedAlert) -> str:
    """One of four words, where the stored one is a sentence."""
    if received.disposition is None:
        return "accepted"
    word = received.disposition.partition(":")[0].lower()
    return word if word in ("refused", "ignored") else "unmatched"


def alerts_routed(estate: str, kind: str, count: int) -> None:
    metrics.ROUTED.labels(estate, kind).inc(count)
    _log.info("%d alerts for %s: %s", count, estate, kind)


@contextmanager
def step(incident: Incident) -> Iterator[None]:
    attributes = {
        "warden.incident": incident.id,
        "warden.estate": incident.estate,
        "warden.engine": incident.engine,
    }
    started, result = time.monotonic(), "interrupted"
    try:
        with logs.about(incident.id), spans.span(f"step {incident.stage}", attributes):
            _log.debug("%s: %s", incident.id, incident.stage)
            yield
            result = "done"
    finally:
        metrics.STEP_SECONDS.labels(incident.stage, result).observe(time.monotonic() - started)


def entry_written(entry: Entry) -> None:
    body = entry.body
    if entry.kind in ("allow", "deny"):
        _verdict(entry)
    elif entry.kind == "model":
        metrics.MODEL_CALLS.labels(entry.actor_name, body["model"]).inc()
        if body["cost_usd"] is not None:
            metrics.MODEL_USD.labels(entry.actor_name, body["model"]).inc(body["cost_usd"])
    elif entry.kind == "fallback":
        metrics.FALLBACKS.labels(body["engine"], body["failure"]).inc()
        _log.warning("%s falls back to rules. %s", entry.incident, body["reason"])


def _verdict(entry: Entry) -> None:
    rule = str(entry.body.get("rule"))
    metrics.VERDICTS.labels(entry.actor_name, entry.kind, rule).inc()
    attributes: dict[str, str | int] = {
        "warden.incident": entry.incident,
        "warden.agent": entry.actor_name,
        "warden.tool": str(entry.body.get("tool")),  # redacted and cut short by the gate
        "warden.verdict": entry.kind,
        "warden.rule": rule,
        "warden.ledger.position": entry.position,
    }
    with spans.span(f"verdict {entry.kind}", attributes):
        level = logging.WARNING if entry.kind == "deny" else logging.DEBUG
        _log.log(level, "%s: %s %s (%s)", entry.actor_name, entry.kind, attributes["warden.tool"], rule)


def step_stored(before: Incident, after: Incident, now: datetime) -> None:
    spender = after.fallback.engine if after.fallback else after.engine
    metrics.TOKENS.labels(after.estate, spender).inc(max(after.usage.tokens - before.usage.tokens, 0))
    if after.failure:
        metrics.MODEL_FAILURES.labels(after.estate, after.failure).inc()
    if not after.news_since(before):
        return
    metrics.OUTCOMES.labels(after.estate, after.outcome).inc()
    if after.outcome is Outcome.PROPOSED and after.pull_request and not after.refuted:
        metrics.PULL_REQUEST_SECONDS.labels(after.estate).observe((now - after.opened).total_seconds())
    with logs.about(after.id):
        _log.info("%s %s: %s", after.id, after.workload or "", after.outcome)


def notice_delivered(notice: Notice) -> None:
    _notice(notice, "delivered", logging.INFO, "was delivered.")


def notice_failed(notice: Notice, error: WardenError) -> None:
    _notice(notice, "failed", logging.WARNING, f"will be tried again. {error}")


def notice_given_up(notice: Notice, error: WardenError) -> None:
    _notice(notice, "given_up", logging.ERROR, f"was given up, so nobody there was told. {error}")


def notice_dropped(notice: Notice) -> None:
    _notice(notice, "dropped", logging.WARNING, "was dropped: that channel is no longer in the settings.")


def _notice(notice: Notice, result: str, level: int, fate: str) -> None:
    metrics.NOTICES.labels(notice.channel, result).inc()
    with logs.about(notice.incident):
        _log.log(level, "%s: a message to %s %s", notice.incident, notice.channel, fate)


def swept(estate: str, *, has_failed: bool) -> None:
    metrics.SWEEPS.labels(estate, "failed" if has_failed else "done").inc()
    if has_failed:
        _log.warning("Swept %s, and failed", estate)
    else:
        _log.debug("Swept %s", estate)
