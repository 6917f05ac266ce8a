"""OpenTelemetry traces: a span for each call and each stage, joined across services by `traceparent`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from shortlist.statuses import code_of
from shortlist_services.telemetry.calls import Headers, current_call

_EXPORT_SECONDS = 2
"""A collector that is away must not hold up the end of the process."""
_TIMEOUT_VARIABLES = ("OTEL_EXPORTER_OTLP_TIMEOUT", "OTEL_EXPORTER_OTLP_TRACES_TIMEOUT")


class Traces:
    """The service's name, sampling and batching follow the standard OTEL_* variables."""

    def __init__(self, service: str, endpoint: str) -> None:
        # What is passed to the SDK overrides its variables, so our defaults must give way here.
        defaults = {"service.name": f"shortlist-{service}", "shortlist.service": service}
        resource = Resource.create({**defaults, **OTELResourceDetector().detect().attributes})
        timeout = None if any(map(os.environ.get, _TIMEOUT_VARIABLES)) else _EXPORT_SECONDS
        self._provider = TracerProvider(resource=resource)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint, timeout=timeout)))
        self._tracer = self._provider.get_tracer("shortlist")
        self._propagator = TraceContextTextMapPropagator()

    @contextmanager
    def span(self, name: str, headers: Headers | None = None) -> Iterator[None]:
        """With headers it is a call's span, and without a stage's. Error messages may quote ids, so only codes go."""
        with self._tracer.start_as_current_span(
            name,
            context=None if headers is None else self._propagator.extract(headers),
            kind=SpanKind.INTERNAL if headers is None else SpanKind.SERVER,
            attributes={"shortlist.request_id": current_call.get().request_id},
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                yield
            except Exception as error:
                span.set_status(StatusCode.ERROR, code_of(error).name)
                raise

    def headers(self) -> list[tuple[str, str]]:
        carrier: dict[str, str] = {}
        self._propagator.inject(carrier)
        return list(carrier.items())

    def close(self) -> None:
        self._provider.shutdown()
