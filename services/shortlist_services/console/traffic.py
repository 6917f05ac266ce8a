"""The gateway's recent calls, from samples of its own Prometheus metrics. With several workers these are the sums."""

import math
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from itertools import pairwise

from prometheus_client import CollectorRegistry

SAMPLE_SECONDS = 10
MAX_SAMPLES = 90
"""A quarter of an hour. A longer memory is for Prometheus to keep."""

_MIN_STEP_SECONDS = 1.0
"""A rate over less would be mostly noise."""


@dataclass(frozen=True, slots=True)
class CallCounts:
    """The calls of one method."""

    by_code: Counter[str] = field(default_factory=Counter)
    within: Counter[float] = field(default_factory=Counter)
    """How many were answered within each number of seconds."""

    @property
    def count(self) -> int:
        return self.by_code.total()

    @property
    def failures(self) -> dict[str, int]:
        return {code: count for code, count in self.by_code.items() if code != "OK"}

    def since(self, earlier: "CallCounts") -> "CallCounts":
        within = Counter({bound: count - earlier.within[bound] for bound, count in self.within.items()})
        return CallCounts(self.by_code - earlier.by_code, within)

    def milliseconds(self, quantile: float) -> float | None:
        """Return a quantile of the latency, interpolated within a bucket, as Prometheus does."""
        rank = quantile * self.within[math.inf]
        for (low, below), (high, up_to) in pairwise([(0.0, 0), *sorted(self.within.items())]):
            if 0 < rank <= up_to:
                return 1_000 * (low if high == math.inf else low + (high - low) * (rank - below) / (up_to - below))
        return None


@dataclass(frozen=True, slots=True)
class TrafficSample:
    time: float
    methods: dict[str, CallCounts]

    def counts_for(self, method: str) -> CallCounts:
        return self.methods.get(method) or CallCounts()

    @property
    def count(self) -> int:
        return sum(calls.count for calls in self.methods.values())


class Traffic:
    """Recent samples of the metrics. Its owner must call `record_sample` every `SAMPLE_SECONDS`."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self._registry = registry
        self._samples = deque([self.read()], MAX_SAMPLES)

    def record_sample(self) -> None:
        self._samples.append(self.read())

    def read(self) -> TrafficSample:
        """Return the totals since the server started."""
        methods: dict[str, CallCounts] = {}
        for sample in (sample for family in self._registry.collect() for sample in family.samples):
            labels = sample.labels
            if labels.get("service") != "gateway":
                continue
            if sample.name == "shortlist_requests_total":
                methods.setdefault(labels["method"], CallCounts()).by_code[labels["code"]] = int(sample.value)
            elif sample.name == "shortlist_request_seconds_bucket":
                methods.setdefault(labels["method"], CallCounts()).within[float(labels["le"])] = int(sample.value)
        return TrafficSample(time.monotonic(), methods)

    def steps_until(self, now: TrafficSample) -> list[tuple[TrafficSample, TrafficSample]]:
        earlier = [sample for sample in self._samples.copy() if sample.time <= now.time - _MIN_STEP_SECONDS]
        return list(pairwise([*earlier, now]))
