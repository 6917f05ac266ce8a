"""Tells the logs, metrics and traces what a service does. What is off is not even imported."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar, cast

from shortlist.data.queries import Recommendations
from shortlist.errors import InvalidInputError, ShortlistError, UnavailableError
from shortlist.settings.serving import ServingSettings
from shortlist.statuses import code_of, details_of
from shortlist_services.telemetry.calls import Call, Headers
from shortlist_services.telemetry.logs import log, request_log

if TYPE_CHECKING:
    from shortlist_services.telemetry.metrics import Metrics
    from shortlist_services.telemetry.traces import Traces

_Stage = TypeVar("_Stage")

_NO_SPAN = nullcontext()


class Telemetry:
    def __init__(self, service: str, settings: ServingSettings) -> None:
        self.metrics = _metrics(service) if settings.keeps_metrics else None
        self._traces = _traces(service, settings.traces_endpoint) if settings.traces_endpoint else None
        self._log_requests = settings.log_requests

    def span(self, name: str, headers: Headers | None = None) -> AbstractContextManager[None]:
        return self._traces.span(name, headers) if self._traces else _NO_SPAN

    def trace_headers(self) -> Sequence[tuple[str, str]]:
        return self._traces.headers() if self._traces else ()

    def record_call(self, method: str, call: Call, error: Exception | None) -> None:
        """Record a call that was answered, refused or failed. A caller's mistake is theirs to log."""
        code, seconds = _code(error), time.monotonic() - call.arrived
        if self.metrics:
            self.metrics.count_call(method, code, seconds)
        if self._log_requests:
            fields = {"method": method, "code": code, "milliseconds": round(seconds * 1_000, 3)}
            request_log.info("%s ended.", method, extra={"fields": fields})
        if error is not None:
            _log_fault(method, code, error)

    def record_list(self, method: str, answer: Recommendations) -> None:
        if self.metrics:
            self.metrics.count_list(method, answer)

    def timed(self, stage: _Stage, protocol: type) -> _Stage:
        """Return the stage with each method of its protocol timed and traced, under a name like `features.matrix`."""
        if not self.metrics and not self._traces:
            return stage
        prefix, names = protocol.__name__.lower(), [name for name in vars(protocol) if not name.startswith("_")]
        methods = {name: self._timed(f"{prefix}.{name}", getattr(stage, name)) for name in names}
        return cast(_Stage, SimpleNamespace(**methods))

    def close(self) -> None:
        if self._traces:
            self._traces.close()

    def _timed(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*args: Any, **kwargs: Any) -> Any:
            started, code = time.monotonic(), "OK"
            try:
                with self.span(name):
                    return method(*args, **kwargs)
            except Exception as error:
                code = _code(error)
                raise
            finally:
                if self.metrics:
                    self.metrics.count_stage(name, code, time.monotonic() - started)

        return timed


def _code(error: Exception | None) -> str:
    return "OK" if error is None else code_of(error).name


def _log_fault(method: str, code: str, error: Exception) -> None:
    extra = {"fields": {"method": method, "code": code}}
    if not isinstance(error, ShortlistError):
        log.error("%s failed unexpectedly.", method, exc_info=error, extra=extra)
    elif isinstance(error, UnavailableError):
        log.warning("%s failed: %s", method, details_of(error), extra=extra)


def _metrics(service: str) -> "Metrics":
    from shortlist_services.telemetry.metrics import Metrics

    return Metrics(service)


def _traces(service: str, endpoint: str) -> "Traces":
    try:
        from shortlist_services.telemetry.traces import Traces
    except ModuleNotFoundError:
        raise InvalidInputError(
            "serving.traces_endpoint is set, but OpenTelemetry is not installed",
            "install Shortlist with its `traces` extra, or remove the setting.",
        ) from None
    return Traces(service, endpoint)
