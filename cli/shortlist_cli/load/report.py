"""The figures of a load test, and the reasons to doubt them."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shortlist_cli.load.plan import LoadMethod, Plan
from shortlist_cli.load.tally import LoadCounts

PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "p99.9": 99.9, "max": 100}
BUSY_CORE = 0.7
"""Past this share of a core, the threads of a Python process spend their time waiting for each other."""
LATE_MS = 0.5
LATE_SHARE = 0.25
"""Sending late matters when it is, on average, over `LATE_MS` and over this share of the latency."""
HELD_UP_SHARE = 0.01
"""From here on, waiting for a connection reaches the 99th percentile."""
IMPERSONAL_SHARE = 0.5


@dataclass(frozen=True)
class LoadFigures:
    answered: int
    failed: int
    per_second: float
    """Answers a second, without the failures."""
    latency_ms: dict[str, float]
    """The latency of the answers: `mean` and each of `PERCENTILES`. Empty if there were none."""


@dataclass(frozen=True)
class Failure:
    calls: int
    example: str


@dataclass(frozen=True)
class GeneratorUsage:
    processes: int
    connections: int
    cores: float
    """The share of a core that its busiest process used."""
    late_ms: float
    """How long after its time a call left, on average, when a connection was free for it."""
    bottleneck: bool


@dataclass(frozen=True)
class LoadReport:
    address: str
    rate: float | None
    seconds: float
    total: LoadFigures
    methods: dict[LoadMethod, LoadFigures]
    errors: dict[str, Failure]
    """The failures, by gRPC status."""
    degraded: int
    unsent: int
    generator: GeneratorUsage
    warnings: list[str]


def summarise(plan: Plan, tally: LoadCounts, seconds: float, cpu_seconds: Sequence[float]) -> LoadReport:
    """Return the report of a run. `cpu_seconds` has an entry for each process."""
    if plan.rate:
        # The last call of a slow schedule is answered well before its turn is over.
        seconds = max(seconds, min(tally.calls / plan.rate, plan.seconds))
    total = figures(tally, list(LoadMethod), seconds)
    cores = max(cpu_seconds) / seconds if seconds else 0.0
    late_ms = 1000 * tally.overslept_seconds / max(tally.calls - tally.held_up, 1)
    late = late_ms > max(LATE_MS, LATE_SHARE * total.latency_ms.get("mean", 0))
    generator = GeneratorUsage(
        plan.processes, plan.connections, round(cores, 2), round(late_ms, 3), cores > BUSY_CORE or late
    )
    return LoadReport(
        address=plan.address,
        rate=plan.rate,
        seconds=round(seconds, 3),
        total=total,
        methods={method: figures(tally, [method], seconds) for method in plan.mix},
        errors=_errors(tally),
        degraded=tally.degraded,
        unsent=tally.unsent,
        generator=generator,
        warnings=list(_warnings(tally, generator)),
    )


def figures(tally: LoadCounts, methods: Collection[LoadMethod], seconds: float) -> LoadFigures:
    milliseconds = 1000 * np.concatenate([tally.latencies[method] for method in methods])
    latency = {}
    if len(milliseconds):
        points = np.percentile(milliseconds, list(PERCENTILES.values()), method="inverted_cdf")
        latency = {"mean": milliseconds.mean(), **dict(zip(PERCENTILES, points, strict=True))}
    return LoadFigures(
        answered=len(milliseconds),
        failed=sum(calls for (method, _), calls in tally.failures.items() if method in methods),
        per_second=round(len(milliseconds) / seconds, 1) if seconds else 0.0,
        latency_ms={name: round(float(value), 3) for name, value in latency.items()},
    )


def _errors(tally: LoadCounts) -> dict[str, Failure]:
    by_status: Counter[str] = Counter()
    for (_, status), calls in tally.failures.items():
        by_status[status] += calls
    return {status: Failure(calls, tally.messages[status]) for status, calls in by_status.most_common()}


def _warnings(tally: LoadCounts, generator: GeneratorUsage) -> Iterator[str]:
    if generator.cores > BUSY_CORE:
        yield (
            f"The generator is the bottleneck (one of its processes used {generator.cores:.0%} of a core), so the "
            "gateway may be faster than shown: raise --processes, or run it on another machine."
        )
    elif generator.bottleneck:
        yield (
            f"The generator is the bottleneck (it sent calls {generator.late_ms:.1f} ms late on average, which counts "
            "as latency): run it on a machine with idle cores."
        )
    if tally.held_up + tally.unsent > HELD_UP_SHARE * tally.calls:
        yield (
            f"The rate was not held ({tally.held_up:,} calls waited for one of the {generator.connections} "
            f"connections, and {tally.unsent:,} were never sent): lower --rate, or raise --concurrency."
        )
    if tally.degraded:
        yield f"{tally.degraded:,} answers were degraded, and so skipped a stage: see `shortlist status`."
    if tally.impersonal > IMPERSONAL_SHARE * len(tally.latencies[LoadMethod.RECOMMEND]):
        yield "Most users were unknown to the gateway, and their lists cost less: give --users the ids that it has."
