"""OpenTelemetry spans, which hold names and ids, and no text from a cluster, a model or an exception.

The provider is Warden's own, and never the global one. So ADK's spans, which record prompts, tool results
and exceptions, have nowhere to go.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import version

from opentelemetry import trace
from opentelemetry.context import Context

from warden.domain.errors import BadInput

_tracer: trace.Tracer = trace.NoOpTracer()
# Warden tracks its own current span, since inside an agent's run OpenTelemetry's is one of ADK's.
_current: ContextVar[trace.Span] = ContextVar("span", default=trace.INVALID_SPAN)


def start_exporting() -> None:
    """Only where the OTEL_ variables name a collector. The provider flushes when the process exits."""
    global _tracer
    if not _is_wanted():
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    own = Resource.create({"service.name": "warden", "service.version": version("warden")})
    try:
        provider = TracerProvider(resource=own.merge(OTELResourceDetector().detect()))
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    except ValueError as error:
        raise BadInput("An OTEL_ variable has a value that OpenTelemetry refuses. Correct it.") from error
    _tracer = provider.get_tracer("warden")


def _is_wanted() -> bool:
    def exporter(name: str) -> str | None:
        for_traces = os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}")
        return for_traces or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")

    is_off = os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true"
    if is_off or "otlp" not in (os.environ.get("OTEL_TRACES_EXPORTER") or "otlp") or not exporter("ENDPOINT"):
        return False
    if exporter("PROTOCOL") not in (None, "http/protobuf"):
        raise BadInput(
            "Warden exports spans only as http/protobuf. Set OTEL_EXPORTER_OTLP_PROTOCOL to that, "
            "with the collector's HTTP port."
        )
    return True


@contextmanager
def span(name: str, attributes: Mapping[str, str | int]) -> Iterator[None]:
    parent = trace.set_span_in_context(_current.get(), Context())
    started = _tracer.start_span(name, parent, attributes=attributes)
    token = _current.set(started)
    try:
        yield
    except Exception as error:
        fail(error.__cause__ or error)
        raise
    finally:
        _current.reset(token)
        started.end()


def fail(error: BaseException) -> None:
    """Marks the current span. Only the error's type is kept, since its text may hold anything."""
    _current.get().set_status(trace.StatusCode.ERROR)
    _current.get().set_attribute("error.type", type(error).__name__)


def current_ids() -> dict[str, str]:
    ids = _current.get().get_span_context()
    return {"trace_id": f"{ids.trace_id:032x}", "span_id": f"{ids.span_id:016x}"} if ids.is_valid else {}
