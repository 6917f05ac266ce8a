"""What load to make."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from shortlist.client import Client
from shortlist.errors import InvalidInputError
from shortlist.limits import DEFAULT_COUNT

MAX_SECONDS = 3_600
"""Every latency is kept, so that percentiles are exact. An hour of them still fits in memory."""
CLOSED_CONCURRENCY = 8
OPEN_CONCURRENCY = 64
"""An open loop needs idle connections, so that a slow answer does not hold up the next call."""


class LoadMethod(StrEnum):
    RECOMMEND = "recommend"
    RELATED = "related"
    RERANK = "rerank"
    RECORD = "record"


@dataclass(frozen=True)
class Plan:
    """The load to make. Without a `rate` the loop is closed: a connection calls again as soon as it has its answer."""

    address: str
    user_ids: Sequence[str] = field(default=(), repr=False)
    item_ids: Sequence[str] = field(default=(), repr=False)
    mix: Mapping[LoadMethod, float] = field(default_factory=lambda: {LoadMethod.RECOMMEND: 1.0})
    seconds: float = 10.0
    warmup_seconds: float = 1.0
    """Load that comes first, and is not measured."""
    calls: int | None = None
    """Stop early, after this many measured calls."""
    rate: float | None = None
    """Calls a second, over all processes."""
    poisson: bool = False
    """Space the calls of an open loop at random, as independent users do, and not evenly."""
    concurrency: int | None = None
    """Connections over all processes, each with at most one call in progress."""
    processes: int = 1
    count: int = DEFAULT_COUNT
    batch: int = 1
    """Events in each write."""
    event_type: str = "loadtest"
    """The type of the events written. The default has no meaning, so it moves no list."""
    timeout: float = 5.0
    api_key: str | None = field(default=None, repr=False)
    tls: bool | str | Path = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not (self.seconds > 0 and 0 <= self.warmup_seconds <= MAX_SECONDS - self.seconds):
            raise InvalidInputError(
                "A load test lasts at most an hour with its warm-up", "choose a duration within it."
            )
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise InvalidInputError(f"A rate of {self.rate:g} is no load", "give calls a second, above 0.")
        if self.poisson and self.rate is None:
            raise InvalidInputError("--poisson spaces the calls of an open loop", "add --rate.")
        if not 1 <= self.processes <= self.connections:
            raise InvalidInputError(
                f"{self.processes} processes cannot share {self.connections} connections", "raise --concurrency."
            )
        if needs_users(self.mix) and not self.user_ids:
            raise InvalidInputError("There are no users to ask for", "import events, or name a file with --users.")
        if needs_items(self.mix) and not self.item_ids:
            raise InvalidInputError(
                "This mix needs items, and there are none", "import some, or name a file with --items."
            )

    @property
    def connections(self) -> int:
        return self.concurrency or max(OPEN_CONCURRENCY if self.rate else CLOSED_CONCURRENCY, self.processes)

    def share(self, process: int) -> "Plan":
        """Return the part of this plan that one of its processes carries out."""
        return replace(
            self,
            processes=1,
            concurrency=len(range(process, self.connections, self.processes)),
            calls=None if self.calls is None else len(range(process, self.calls, self.processes)),
            rate=self.rate and self.rate / self.processes,
            seed=self.seed * self.processes + process,
        )

    def connect(self) -> Client:
        return Client(
            self.address,
            api_key=self.api_key,
            timeout=self.timeout,
            write_timeout=self.timeout,
            tls=self.tls,
            outside_experiment=True,
        )


def needs_users(mix: Mapping[LoadMethod, float]) -> bool:
    return LoadMethod.RECOMMEND in mix or LoadMethod.RERANK in mix


def needs_items(mix: Mapping[LoadMethod, float]) -> bool:
    return set(mix) != {LoadMethod.RECOMMEND}


def parse_mix(text: str) -> dict[LoadMethod, float]:
    """Read `recommend=9,record=1`. A method without a weight has 1, and one with 0 is left out."""
    try:
        parts = [part.partition("=") for part in text.split(",")]
        weights = {LoadMethod(name.strip()): float(weight if given else 1) for name, given, weight in parts}
    except ValueError:
        weights = {}
    if not (0 < sum(weights.values()) < math.inf and min(weights.values()) >= 0):
        raise InvalidInputError(
            f"{text!r} is not a mix", f"give weights to some of {', '.join(LoadMethod)}, as in recommend=9,related=1."
        )
    return {method: weight for method, weight in weights.items() if weight}
