"""Prometheus metrics. Workers write them to files in one folder, and their supervisor serves the sums."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server
from prometheus_client.multiprocess import MultiProcessCollector

from shortlist.bundle.checks import held_back
from shortlist.data.queries import Recommendations
from shortlist.data.records import Registry
from shortlist.data.times import SECOND
from shortlist_services.listening import Listener
from shortlist_services.plan import METRICS_FOLDER

_BUCKETS = (0.00025, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self, service: str) -> None:
        self.registry = CollectorRegistry()
        self._service = service
        # Finding a series by its labels costs more than adding to it, so each is found once.
        self._requests = cache(self._counter("requests", "Calls that ended, by status.", "method", "code").labels)
        self._request_seconds = cache(
            self._histogram("request", "From a call's arrival to its answer.", "method").labels
        )
        self._stage_seconds = cache(self._histogram("stage", "A stage of a list, with its hop.", "stage").labels)
        self._stage_errors = cache(self._counter("stage_errors", "Stages that failed.", "stage", "code").labels)
        self._lists = cache(self._counter("lists", "Lists returned.", "method", "personalized", "degraded").labels)
        self._empty_lists = self._counter("empty_lists", "Lists returned with no item.").labels(service)
        self._held_back = self._gauge("model_held_back_version", "The newest version if the gate held it back, or 0.")
        self._version = self._gauge("model_version", "The active model's version, or 0.")
        self._trained = self._gauge("model_timestamp_seconds", "When the active model was trained.")
        self._last_event = self._gauge("last_event_timestamp_seconds", "The time of the newest event.")

    def count_call(self, method: str, code: str, seconds: float) -> None:
        """Count a call, and time it if it was answered: quick refusals would make an overloaded server look fast."""
        self._requests(self._service, method, code).inc()
        if code == "OK":
            self._request_seconds(self._service, method).observe(seconds)

    def count_stage(self, stage: str, code: str, seconds: float) -> None:
        self._stage_seconds(self._service, stage).observe(seconds)
        if code != "OK":
            self._stage_errors(self._service, stage, code).inc()

    def count_list(self, method: str, answer: Recommendations) -> None:
        self._lists(self._service, method, _label(answer.personalized), _label(answer.degraded)).inc()
        if not answer.item_ids:
            self._empty_lists.inc()

    def update_gauges(self, registry: Registry, newest_event_time: int | None) -> None:
        self._version.labels(self._service).set(registry.active or 0)
        held = held_back(registry)
        self._held_back.labels(self._service).set(held.version if held else 0)
        for model in registry.models:
            if model.version == registry.active:
                self._trained.labels(self._service).set(model.created_at / SECOND)
        if newest_event_time is not None:
            self._last_event.labels(self._service).set(newest_event_time / SECOND)

    def registry_of_all_workers(self) -> CollectorRegistry:
        folder = os.environ.get(METRICS_FOLDER)
        return multiprocess_registry(Path(folder)) if folder else self.registry

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"shortlist_{name}_total", description, ["service", *labels], registry=self.registry)

    def _histogram(self, name: str, description: str, *labels: str) -> Histogram:
        names = ["service", *labels]
        return Histogram(f"shortlist_{name}_seconds", description, names, registry=self.registry, buckets=_BUCKETS)

    def _gauge(self, name: str, description: str) -> Gauge:
        return Gauge(
            f"shortlist_{name}", description, ["service"], registry=self.registry, multiprocess_mode="mostrecent"
        )


def multiprocess_registry(folder: Path) -> CollectorRegistry:
    """Return the metrics of all workers that were started with this folder as PROMETHEUS_MULTIPROC_DIR."""
    registry = CollectorRegistry()
    MultiProcessCollector(registry, str(folder))  # type: ignore[no-untyped-call]
    return registry


@contextmanager
def serve_metrics(registry: CollectorRegistry, listener: Listener) -> Iterator[str]:
    """Serve the metrics over HTTP, and yield their URL."""
    server, _ = start_http_server(listener.port, listener.host, registry)
    try:
        yield f"http://{Listener(listener.host, server.server_port).address}/metrics"
    finally:
        server.shutdown()
        server.server_close()


def _label(flag: bool) -> str:
    return "true" if flag else "false"
