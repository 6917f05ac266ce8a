"""Log time: the time of the events, with long stretches that are empty or nearly empty taken out.

Every age, decay and window is in log time, and "now" is the newest log time. So an export that ended years ago
serves well today, and still does after a tester's clicks or live traffic have joined it. A clock depends only on which
events it was given, never on their order.
"""

from functools import cached_property

import numpy as np
from pydantic import BaseModel, ConfigDict

from shortlist.arrays import Array, Floats, Times
from shortlist.times import SECOND, wall_clock

_PERIODS_PER_HORIZON = 8
"""Events are counted by period. A period with few of them is quiet, and any other is busy."""

_USUAL_SHARE = 0.75
"""The usual count and gap hold for this share of the events, so that neither a trickle nor a rush sets them."""

_QUIET_DIVISOR = 30
"""A quiet period has this many times fewer events than usual. A shop's low season has more, and must age its lists."""

_MIN_USUAL_EVENTS = 5
"""Where a period usually has fewer events, a single one is no trickle."""

_MAX_QUIET_HORIZONS = 0.75
_MAX_QUIET_GAPS = 10
"""A quiet stretch is taken out when it is longer than both. So nights stay, and no window is left nearly empty."""

_MAX_HORIZONS_AHEAD = 1 / 16
"""An event that is dated this far past the wall clock counts at once. It gains at most twofold in the fastest decay."""


def counted_until(horizon: int) -> int:
    """Return the latest timestamp that counts by now. An event that is dated later waits for its time."""
    return wall_clock() + int(horizon * _MAX_HORIZONS_AHEAD)


class Clock(BaseModel):
    """Maps timestamps to log time."""

    model_config = ConfigDict(frozen=True)

    horizon: int
    oldest: int
    newest: int
    usual_gap: int
    """What a stretch that is taken out shrinks to."""
    longest_gap: int
    """The longest quiet stretch that stays."""
    busy_events: int = 0
    """How many events make a period busy. 0 in a bundle of format 1, whose clock must be built again."""
    spans: tuple[tuple[int, int, int], ...] = ()
    """The first time, last time and events (up to `busy_events`) of each busy run, and of each quiet period outside."""
    is_complete: bool = False
    """Whether it holds every event of the log that it was built from, none of them having been dated too far ahead."""

    @classmethod
    def of(cls, times: Times, horizon: int) -> "Clock":
        """Build the clock of a log from the sorted times of all its events."""
        counted = times[: times.searchsorted(max(counted_until(horizon), times[0]), side="right")]
        usual_gap, long_gap = _usual_gaps(counted)
        empty = cls(
            horizon=horizon,
            oldest=int(counted[0]),
            newest=int(counted[0]),
            usual_gap=usual_gap,
            longest_gap=max(int(horizon * _MAX_QUIET_HORIZONS), _MAX_QUIET_GAPS * long_gap),
            busy_events=_busy_events(counted // _period_of(horizon)),
            is_complete=len(counted) == len(times),
        )
        return empty.with_events(counted)

    def without_events(self) -> "Clock":
        """Return a clock with the same idea of what is usual, to which a log can be added afresh."""
        return self._with(spans=())

    def with_events(self, times: Times) -> "Clock":
        """Return the clock once events at these times have been added."""
        if not len(times):
            return self
        times, period = np.sort(times), _period_of(self.horizon)
        starts = _starts_of_runs(times // period)
        ends = np.append(starts[1:], len(times))
        added = np.column_stack([times[starts], times[ends - 1], ends - starts])
        spans = self._with_busy_runs_joined(_united(np.concatenate([self._spans, added]), period))
        return self._with(oldest=int(spans[0, 0]), newest=int(spans[-1, 1]), spans=spans.tolist())

    def keeps_times_of(self, earlier: "Clock") -> bool:
        """Whether every event of an earlier clock still has the log time that it had."""
        edges = np.concatenate([earlier._spans[:, :2].ravel(), *(clock._corners[0] for clock in (self, earlier))])
        edges = edges[(earlier.oldest <= edges) & (edges <= earlier.newest)]
        return np.array_equal(self.log_time(edges), earlier.log_time(edges))

    def log_time(self, moments: Times) -> Times:
        corners, removed = self._corners
        if not len(corners):
            return moments
        # Exact in integers: a float could not hold the microseconds of every century.
        passed = corners.searchsorted(moments, side="right")
        within = np.where(passed % 2 == 1, moments - corners[passed - 1], 0)
        log_times: Times = moments - removed[passed // 2] - within
        return log_times

    def ages(self, moments: Times) -> Floats:
        """Return how many horizons ago each moment was. One that is ahead of the log has age 0."""
        ages = (self.now - self.log_time(moments)).astype(np.float32)
        ages *= np.float32(1 / self.horizon)
        return np.maximum(ages, 0, out=ages)

    def moment_before(self, duration: int) -> int:
        """Return the latest timestamp that lies this much log time before now."""
        corners, removed = self._corners
        target = self.now - duration
        return target + int(removed[self.log_time(corners[::2]).searchsorted(target, side="right")])

    @cached_property
    def now(self) -> int:
        return int(self.log_time(np.array([self.newest]))[0])

    @property
    def span(self) -> int:
        """How much log time the log covers."""
        return self.now - self.oldest

    @cached_property
    def _spans(self) -> Times:
        return np.array(self.spans, np.int64).reshape(-1, 3)

    @cached_property
    def _corners(self) -> tuple[Times, Times]:
        """The moments at which log time stops and starts again, in turn, and how much is taken out before each stop."""
        busy = self._spans[self._spans[:, 2] >= self.busy_events]
        quiet = np.array([self.oldest, *busy[:, :2].ravel(), self.newest] if len(busy) else [], np.int64).reshape(-1, 2)
        stops = quiet[quiet[:, 1] - quiet[:, 0] > self.longest_gap] + [self.usual_gap, 0]
        return stops.ravel().astype(np.int64), np.cumsum(np.append(0, stops[:, 1] - stops[:, 0]))

    def _with_busy_runs_joined(self, spans: Times) -> Times:
        """Join busy spans over the quiet stretches that stay. No later event could get such a stretch taken out."""
        busy = np.flatnonzero(spans[:, 2] >= self.busy_events)
        is_near = spans[busy[1:], 0] - spans[busy[:-1], 1] <= self.longest_gap
        joins = np.zeros(len(spans) + 1, np.int64)
        joins[busy[:-1][is_near] + 1] += 1
        joins[busy[1:][is_near] + 1] -= 1
        joined = _reduced(spans, np.flatnonzero(np.cumsum(joins[:-1]) == 0))
        joined[:, 2] = np.minimum(joined[:, 2], self.busy_events)
        return joined

    def _with(self, **changes: object) -> "Clock":
        # `model_copy` would carry the cached properties along.
        return Clock.model_validate({name: getattr(self, name) for name in Clock.model_fields} | changes)


def _period_of(horizon: int) -> int:
    return max(horizon // _PERIODS_PER_HORIZON, 1)


def _starts_of_runs(values: Array) -> Array:
    return np.flatnonzero(np.append(True, values[1:] != values[:-1]))


def _usual_gaps(times: Times) -> tuple[int, int]:
    """Return the median and a long gap between distinct times. Each gap counts once for every event at its end."""
    starts = _starts_of_runs(times)
    if len(starts) == 1:
        return SECOND, SECOND
    gaps = np.diff(times[starts]).repeat(np.diff(starts[1:], append=len(times)))
    usual, long = np.quantile(gaps, [0.5, _USUAL_SHARE], method="lower", overwrite_input=True).tolist()
    return usual, long


def _busy_events(periods: Times) -> int:
    counts = np.diff(_starts_of_runs(periods), append=len(periods))
    usual = int(np.quantile(counts, 1 - _USUAL_SHARE, weights=counts, method="inverted_cdf"))
    return max(usual // _QUIET_DIVISOR, 2) if usual >= _MIN_USUAL_EVENTS else 1


def _united(spans: Times, period: int) -> Times:
    """Sort spans, and make one of those that share a period."""
    spans = spans[np.argsort(spans[:, 0], kind="stable")]
    reached = np.maximum.accumulate(spans[:, 1]) // period
    return _reduced(spans, np.flatnonzero(np.append(True, spans[1:, 0] // period > reached[:-1])))


def _reduced(spans: Times, starts: Array) -> Times:
    lasts, counts = np.maximum.reduceat(spans[:, 1], starts), np.add.reduceat(spans[:, 2], starts)
    return np.column_stack([spans[starts, 0], lasts, counts])
