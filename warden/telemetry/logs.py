"""The service's log, on standard error. Every message and traceback is cleared of secrets on its way out."""

import json
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from warden.common.text import printable
from warden.redaction import redact_text
from warden.secrets import masked
from warden.telemetry.spans import current_ids

# Only these libraries are logged, and not the root logger: ADK's lines quote prompts, and httpx's quote URLs.
_LIBRARIES = ("uvicorn", "opentelemetry", "asyncio")
_incident: ContextVar[str | None] = ContextVar("incident", default=None)


def start_logging(log_format: str, level: str) -> None:
    is_json = log_format == "json" or (log_format == "auto" and not sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines() if is_json else TextLines())
    for name, least in {"warden": level.upper(), **dict.fromkeys(_LIBRARIES, "WARNING")}.items():
        logger = logging.getLogger(name)
        logger.handlers = [handler]
        logger.setLevel(least)
    threading.excepthook = _log_thread_fault


@contextmanager
def about(incident_id: str) -> Iterator[None]:
    """Lines that are logged inside it name the incident."""
    token = _incident.set(incident_id)
    try:
        yield
    finally:
        _incident.reset(token)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": _time(record),
            "severity": record.levelname,
            "logger": record.name,
            "message": _message(record),
            "incident": _incident.get(),
            **current_ids(),
            "exception": _redacted(self.formatException(record.exc_info)) if record.exc_info else None,
        }
        return json.dumps({key: value for key, value in line.items() if value is not None})


class TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        trace = f"\n{_redacted(self.formatException(record.exc_info))}" if record.exc_info else ""
        # Indented, so that untrusted text can't pass for a line of its own.
        return f"{_time(record)} {record.levelname} {_message(record)}{trace}".replace("\n", "\n    ")


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")


def _message(record: logging.LogRecord) -> str:
    try:
        return _redacted(record.getMessage())
    except (TypeError, ValueError):  # logging would print the arguments itself, unmasked
        return _redacted(str(record.msg))


def _redacted(text: str) -> str:
    """Masks twice, since removing a control character can either break up a secret or form one."""
    return redact_text(masked(printable(masked(text)))).rstrip()


def _log_thread_fault(fault: threading.ExceptHookArgs) -> None:
    logging.getLogger(__name__).error("A thread ended with a fault", exc_info=fault.exc_value)
