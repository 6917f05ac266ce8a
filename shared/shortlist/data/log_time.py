"""Log time: the time of the events, which stands still while next to nothing happens.

Every age, decay and window is in log time, and "now" is the newest log time. So an export that ended years ago
serves well today, and still does after a tester's clicks or live traffic have joined it.

Time is paid for by *strong* events: those of a goal type, and any consumption. Each earns credit for a few times as
long as such an event has taken so far, and passing time spends it. Little credit can be saved up, so a weekend is
covered and an idle month is not. A log time depends only on which events it was given, never on their order.
"""

from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer

from shortlist.data.times import wall_clock
from shortlist.numeric.arrays import Floats, Times
from shortlist.numeric.kernels import kernel

_PERIODS_PER_UNIT = 16
"""Events are counted by period, and pay only for later periods. So one that arrives in order retimes no other."""

_CREDIT_PER_EVENT = 4
"""The credit that an event earns, in average times between events. Time keeps up down to a quarter of usual trade."""

_MAX_CREDIT_UNITS = 1 / 4
_MAX_CREDIT_GAPS = 2
"""The larger of these can be saved up. So no window is left nearly empty, and the gaps of a monthly log stay."""

_IDLE_CREDITS = 2
"""A pause of over this many times the most credit takes no log time, so a first event after an export ages nothing."""

_LONG_GAP = 0.75
"""The quantile of gaps, by events, that counts as a long but usual one. A trickle has too few events to set it."""

_FULL_PERIOD = 0.9
"""A period counts for no more events than this quantile of periods has, so that a rush does not set the average."""

_MAX_UNITS_AHEAD = 1 / 16
"""An event that is dated this far past the wall clock counts at once. It gains at most twofold in the fastest decay."""

_Integers = Annotated[
    np.ndarray, BeforeValidator(lambda given: np.asarray(given, np.int64)), PlainSerializer(lambda held: held.tolist())
]


def counted_until(unit: int) -> int:
    """Return the latest timestamp that counts by now. An event that is dated later waits for its time."""
    return wall_clock() + int(unit * _MAX_UNITS_AHEAD)


class LogTime(BaseModel):
    """Maps timestamps to log time."""

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True)

    unit: int
    oldest: int
    newest: int
    max_credit: int = 0
    """0 in a bundle of format 1, whose log time must be built again."""
    max_count: int = 0
    periods: _Integers = np.empty(0, np.int64)
    """The numbers of the periods that have strong events, in order."""
    counts: _Integers = np.empty(0, np.int64)
    """How many strong events each has, up to `max_count`."""
    is_complete: bool = False
    """Whether it holds every event of the log that it was built from, none of them having been dated too far ahead."""

    @classmethod
    def from_times(cls, times: Times, strong_times: Times, unit: int) -> "LogTime":
        """Build the log time of a log from the sorted times of all its events, and of the strong ones."""
        until = max(counted_until(unit), times[0])
        counted, strong = (some[: some.searchsorted(until, side="right")] for some in (times, strong_times))
        periods, counts = _runs(strong // _period_of(unit))
        max_count = int(np.quantile(counts, _FULL_PERIOD, method="lower")) if len(counts) else 1
        return cls(
            unit=unit,
            oldest=int(counted[0]),
            newest=int(counted[-1]),
            max_credit=max(int(unit * _MAX_CREDIT_UNITS), _MAX_CREDIT_GAPS * _long_gap(strong)),
            max_count=max_count,
            periods=periods,
            counts=np.minimum(counts, max_count),
            is_complete=len(counted) == len(times),
        )

    def restarted(self, times: Times, strong_times: Times) -> "LogTime":
        """Return a log time with the same limits, and with only these events, of which there must be some."""
        first = int(times[0])
        return self._with(oldest=first, newest=first, periods=[], counts=[]).with_events(times, strong_times)

    def with_events(self, times: Times, strong_times: Times) -> "LogTime":
        """Return the log time once events at these times have been added, of which some are strong."""
        added, added_counts = _runs(np.sort(strong_times // _period_of(self.unit)))
        periods, rows = np.unique(np.concatenate([self.periods, added]), return_inverse=True)
        counts = np.bincount(rows, np.concatenate([self.counts, added_counts]))
        oldest, newest = int(times.min(initial=self.oldest)), int(times.max(initial=self.newest))
        return self._with(oldest=oldest, newest=newest, periods=periods, counts=np.minimum(counts, self.max_count))

    def keeps_times_of(self, earlier: "LogTime") -> bool:
        """Return whether every event of an earlier log time still has the log time that it had."""
        corners = np.concatenate([[earlier.oldest, earlier.newest], self._stops[0], earlier._stops[0]])
        corners = corners[(earlier.oldest <= corners) & (corners <= earlier.newest)]
        return np.array_equal(self.at(corners), earlier.at(corners))

    def at(self, moments: Times) -> Times:
        return _log_times(np.ascontiguousarray(moments), *self._stops)

    def ages(self, moments: Times) -> Floats:
        """Return how many time units ago each moment was. One that is ahead of the log has age 0."""
        ages = (self.now - self.at(moments)).astype(np.float32)
        ages *= np.float32(1 / self.unit)
        return np.maximum(ages, 0, out=ages)

    def moment_before(self, duration: int) -> int:
        """Return the latest timestamp, up to the newest event's, that lies this much log time before now."""
        if not duration:
            return self.newest
        corners, removed = self._stops
        target = self.now - duration
        return target + int(removed[self.at(corners[::2]).searchsorted(target, side="right")])

    @cached_property
    def now(self) -> int:
        return int(self.at(np.array([self.newest]))[0])

    @property
    def span(self) -> int:
        """How much log time the log covers."""
        return self.now - self.oldest

    @cached_property
    def _stops(self) -> tuple[Times, Times]:
        """The moments at which log time stops and starts again, in turn, and how much is lost before each stop."""
        corners = _corners(self.periods, self.counts, _period_of(self.unit), self.max_credit, self.newest)
        return corners, np.cumsum(np.append(0, corners[1::2] - corners[:-1:2]))

    def _with(self, **changes: object) -> "LogTime":
        # `model_copy` would carry the cached properties along.
        return LogTime.model_validate({name: getattr(self, name) for name in LogTime.model_fields} | changes)


def _period_of(unit: int) -> int:
    return max(unit // _PERIODS_PER_UNIT, 1)


def _runs(values: Times) -> tuple[Times, Times]:
    """Return the distinct ones of sorted values, and how often each comes."""
    starts = np.flatnonzero(np.diff(values, prepend=values[:1] - 1))
    return values[starts], np.diff(starts, append=len(values))


def _long_gap(times: Times) -> int:
    """Return a long but usual gap between distinct times. Each gap counts once for every event at its end."""
    distinct, counts = _runs(times)
    if len(distinct) < 2:
        return 0
    return int(np.quantile(np.diff(distinct).repeat(counts[1:]), _LONG_GAP, method="lower", overwrite_input=True))


@kernel
def _corners(periods: Times, counts: Times, period: int, max_credit: int, newest: int) -> Times:
    """Return the moments at which log time stops and starts again, in turn. The last stop has no end."""
    corners, filled = np.empty(2 * len(periods), np.int64), 0
    credit, elapsed, events = max_credit, max_credit, 0
    for row, count in enumerate(counts):
        end, events = (periods[row] + 1) * period, events + count
        credit = int(min(credit + _CREDIT_PER_EVENT * count * (elapsed / events), max_credit + period))
        is_last = row + 1 == len(periods)
        next_end = ((newest // period if is_last else periods[row + 1]) + 1) * period
        is_idle = next_end - end > _IDLE_CREDITS * max_credit + period
        if is_last:
            corners[filled] = end if is_idle else end + credit
            return corners[: filled + 1]
        spent = 0 if is_idle else min(credit, next_end - end)
        if end + spent < next_end:
            corners[filled], corners[filled + 1] = end + spent, next_end
            filled += 2
        credit, elapsed = credit - spent, elapsed + spent
    return corners


@kernel
def _log_times(moments: Times, corners: Times, removed: Times) -> Times:
    log_times = np.empty(len(moments), np.int64)
    for row, moment in enumerate(moments):
        passed = np.searchsorted(corners, moment, side="right")
        log_times[row] = (corners[passed - 1] if passed % 2 else moment) - removed[passed // 2]
    return log_times
