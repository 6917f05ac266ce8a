"""What was observed during a stretch of load. Tallies add up over time and over processes."""

from array import array
from collections import Counter
from dataclasses import dataclass, field

import grpc

from shortlist.client import ItemList
from shortlist.errors import ShortlistError
from shortlist.statuses import code_of
from shortlist_cli.load.plan import LoadMethod


@dataclass
class LoadCounts:
    latencies: "dict[LoadMethod, array[float]]" = field(
        default_factory=lambda: {method: array("f") for method in LoadMethod}
    )
    """The latencies in seconds of the calls that were answered."""
    failures: Counter[tuple[LoadMethod, str]] = field(default_factory=Counter)
    """The number of failed calls, by method and gRPC status."""
    messages: dict[str, str] = field(default_factory=dict)
    """One example for each status."""
    degraded: int = 0
    impersonal: int = 0
    """Answers to `Recommend` that knew nothing of the user."""
    held_up: int = 0
    """Calls that fell due while every connection was busy."""
    overslept_seconds: float = 0.0
    """The total time by which the other calls left after they were due."""
    unsent: int = 0

    @property
    def calls(self) -> int:
        return sum(map(len, self.latencies.values())) + self.failures.total()

    def count(self, method: LoadMethod, outcome: ItemList | ShortlistError | None, seconds: float) -> None:
        if isinstance(outcome, ShortlistError):
            cause = outcome.__cause__
            status = (cause.code() if isinstance(cause, grpc.RpcError) else code_of(outcome)).name
            self.failures[method, status] += 1
            self.messages.setdefault(status, str(outcome))
            return
        self.latencies[method].append(seconds)
        if outcome is not None:
            self.degraded += outcome.degraded
            self.impersonal += method is LoadMethod.RECOMMEND and not outcome.personalized

    def add(self, other: "LoadCounts") -> None:
        for method, latencies in other.latencies.items():
            self.latencies[method].extend(latencies)
        self.failures.update(other.failures)
        self.messages = other.messages | self.messages
        self.degraded += other.degraded
        self.impersonal += other.impersonal
        self.held_up += other.held_up
        self.overslept_seconds += other.overslept_seconds
        self.unsent += other.unsent


@dataclass(frozen=True)
class Update:
    """What one process has seen since its last update. The two times run from the end of the warm-up."""

    tally: LoadCounts
    seconds: float
    cpu_seconds: float
    last: bool
