"""When each call of one process is due."""

import random
import threading
from typing import NamedTuple

from shortlist_cli.load.plan import Plan


class Slot(NamedTuple):
    due: float
    measured: bool


class Schedule:
    """Hands out slots to any number of threads. Times are in seconds, by the caller's clock.

    An open loop's slots are due at their time however late they are taken. A stall therefore shows in the latency of
    every call that it held up, and not only in that of the few in progress.
    """

    def __init__(self, plan: Plan, start: float, phase: float = 0.0) -> None:
        """Start after `phase`, a share of the gap between two calls, so that processes do not call in step."""
        self.measured_from = start + plan.warmup_seconds
        self._end = self.measured_from + plan.seconds
        self._plan = plan
        self._calls_left = plan.calls
        self._due = start + phase / plan.rate if plan.rate else start
        self._random = random.Random(plan.seed)
        self._lock = threading.Lock()

    def take(self, now: float) -> Slot | None:
        """Return the next slot, or None when the load is over."""
        rate = self._plan.rate
        with self._lock:
            due = self._due if rate else now
            sent_at = max(due, now)
            if sent_at >= self._end or self._calls_left == 0:
                return None
            if rate:
                self._due += self._random.expovariate(rate) if self._plan.poisson else 1 / rate
            measured = sent_at >= self.measured_from
            if measured and self._calls_left is not None:
                self._calls_left -= 1
            return Slot(due, measured)

    def unsent(self, now: float) -> int:
        """Return how many calls fell due and were never taken."""
        overdue = round(max(min(now, self._end) - self._due, 0) * (self._plan.rate or 0))
        return overdue if self._calls_left is None else min(overdue, self._calls_left)
