"""What all users have done with each item. The trainer sums the log, and the services follow later events.

A user's part in the sums depends only on that user's events, taken as a whole. So the part can be replaced when more
events come, and the order in which they come makes no difference.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shortlist.data.event_log import EventLog
from shortlist.data.log_time import LogTime
from shortlist.model.columns import ITEM_HALF_LIVES, ItemColumn
from shortlist.numeric.arrays import Doubles, Flags, Floats, Keys, Offsets, Records, Times, with_room
from shortlist.numeric.kernels import kernel

_DECAYING = len(ITEM_HALF_LIVES)
_SUMS = ItemColumn.FIRST_AGE.value
_ROUNDING = 1e-6
"""When a part is taken out of a sum, less than this share of it can only be left over from rounding."""

_MAX_EVENTS_OF_AUDIENCE = 999


class WeighedLog(NamedTuple):
    """Whole users' events, and what they say."""

    log: EventLog
    signals: Records


@dataclass(frozen=True)
class ItemStatistics:
    """A row for each item key, with the columns of `ItemColumn`, and rows to spare.

    Decays and ages are measured from `origin`, not from now, so that passing time rewrites no row. An item with no
    `EVENTS` has no ages.
    """

    table: Floats
    origin: int
    """The log time at which an event weighs 1. It moves by whole time units, so that every process has the same."""
    totals: Doubles
    """The total of each column that is a sum."""
    remainders: Floats
    """What rounding the table has cut off. Without it, a sum would depend on how its terms were batched."""

    @classmethod
    def from_table(cls, table: Floats, origin: int) -> "ItemStatistics":
        return cls(table, origin, table[:, :_SUMS].sum(axis=0, dtype=np.float64), np.zeros(table.shape, np.float32))

    @classmethod
    def empty(cls, origin: int) -> "ItemStatistics":
        return cls.from_table(np.zeros((0, len(ItemColumn)), np.float32), origin)

    def with_room(self, size: int) -> "ItemStatistics":
        return ItemStatistics(with_room(self.table, size), self.origin, self.totals, with_room(self.remainders, size))

    def lag(self, log_time: LogTime) -> float:
        """Return how many time units now is past the origin."""
        return (log_time.now - self.origin) / log_time.unit

    def updated(self, log_time: LogTime, added: WeighedLog, removed: WeighedLog | None = None) -> "ItemStatistics":
        """Return the statistics with some users' part added, in place of their `removed` one. Writes in place.

        The removed events must be among the added ones, and the log time must have them all.
        """
        if not 0 <= self.lag(log_time) < 1:
            return self._rebased(log_time).updated(log_time, added, removed)
        touched = np.bincount(added.log.events["item"]) > 0
        keys, rows = np.flatnonzero(touched), np.cumsum(touched, dtype=np.int32) - 1
        grown = self.with_room(len(touched))
        before = grown.table[keys].astype(np.float64) + grown.remainders[keys]
        after = before.copy()
        # Adding goes first, because an item's count of events says whether it has ages yet.
        parts = [(added, 1.0), (removed, -1.0)] if removed else [(added, 1.0)]
        for part, sign in parts:
            log_times = log_time.at(part.log.events["time"])
            _add(
                part.log.offsets,
                part.log.events,
                part.signals,
                log_times,
                self.origin,
                log_time.unit,
                sign,
                rows,
                after,
            )
        sums = after[:, :_SUMS]
        sums[sums < _ROUNDING * before[:, :_SUMS]] = 0
        sums[np.flatnonzero(after[:, ItemColumn.WEIGHT] < _ROUNDING)[:, None], _WEIGHTED] = 0
        grown.table[keys] = rounded = after.astype(np.float32)
        grown.remainders[keys] = after - rounded
        totals = self.totals + (after - before)[:, :_SUMS].sum(axis=0)
        return ItemStatistics(grown.table, self.origin, totals, grown.remainders)

    @cached_property
    def active_items(self) -> int:
        return int(np.count_nonzero(self.table[:, ItemColumn.WEIGHT]))

    def _rebased(self, log_time: LogTime) -> "ItemStatistics":
        """Move the origin to within a time unit of now.

        An event then weighs at most 2^16, which float32 holds with ease.
        """
        units = (log_time.now - self.origin) // log_time.unit
        exact = self.table + self.remainders.astype(np.float64)
        if units > 0:  # Log time goes back only for an empty table, which is being counted afresh.
            exact[:, :_DECAYING] *= np.exp2(-units / ITEM_HALF_LIVES)
            exact[:, _SUMS:] += units
        table = exact.astype(np.float32)
        origin, remainders = self.origin + units * log_time.unit, (exact - table).astype(np.float32)
        return ItemStatistics(table, origin, exact[:, :_SUMS].sum(axis=0), remainders)


_WEIGHTED = [*range(ItemColumn.TRENDING + 1), ItemColumn.WEIGHT.value, ItemColumn.AUDIENCE.value]
"""The columns that are 0 for an item whose events have no weight."""


@kernel
def customers(offsets: Offsets, signals: Records) -> Flags:
    """Return which users have consumed something or met the goal. A crawler has any number of ids, but does neither."""
    flags = np.zeros(len(offsets) - 1, np.bool_)
    for user in range(len(flags)):
        for signal in signals[offsets[user] : offsets[user + 1]]:
            flags[user] |= signal["goal"] or signal["consumed"]
    return flags


@kernel
def _add(
    offsets: Offsets,
    events: Records,
    signals: Records,
    log_times: Times,
    origin: int,
    unit: int,
    sign: float,
    rows: Keys,
    table: Doubles,
) -> None:
    for user, is_customer in enumerate(customers(offsets, signals)):
        start, end = offsets[user], offsets[user + 1]
        activity, earlier_events, last_age = 0.0, 0, np.inf
        while start < end:
            # The events of one moment, such as an order's lines, have no order, so each is taken to be in the middle.
            stop, moment_weight, moment_events = start, 0.0, 0
            while stop < end and events[stop]["time"] == events[start]["time"]:
                moment_weight += signals[stop]["weight"]
                moment_events += 0 if signals[stop]["ignored"] else 1
                stop += 1
            age = (origin - log_times[start]) / unit
            decay_16 = np.exp2(-age / 16)
            activity *= np.exp2(age - last_age)
            damping = 1 / np.sqrt(max(activity + (moment_weight + min(moment_weight, 1.0)) / 2, 1.0))
            audience = np.log(1 + min(earlier_events + max(moment_events - 1, 0) / 2, _MAX_EVENTS_OF_AUDIENCE))
            for row in range(start, stop):
                item = table[rows[events[row]["item"]]]
                _add_event(signals[row], age, decay_16, damping, audience, is_customer, sign, item)
            activity, earlier_events, last_age = activity + moment_weight, earlier_events + moment_events, age
            start = stop


@kernel
def _add_event(
    signal: np.void,
    age: float,
    decay_16: float,
    damping: float,
    audience: float,
    is_customer: bool,
    sign: float,
    item: Doubles,
) -> None:
    weight, decay_1 = sign * signal["weight"], decay_16**16
    if signal["has_weighted_type"]:
        # A least and a greatest age cannot be taken back, so they go by what no later event can change.
        item[ItemColumn.FIRST_AGE] = max(item[ItemColumn.FIRST_AGE], age) if item[ItemColumn.EVENTS] else age
        item[ItemColumn.LAST_AGE] = min(item[ItemColumn.LAST_AGE], age) if item[ItemColumn.EVENTS] else age
        item[ItemColumn.EVENTS] += sign
    if not np.isnan(signal["value"]):
        item[ItemColumn.VALUES] += sign
        item[ItemColumn.VALUE_SUM] += sign * signal["value"]
    if not np.isnan(signal["rating"]):
        item[ItemColumn.RATINGS] += sign
        item[ItemColumn.RATING_SUM] += sign * signal["rating"]
    if not is_customer:
        item[ItemColumn.VISITORS_TRENDING] += weight * decay_1**2 * damping
        return
    item[ItemColumn.DECAY_SIXTEENTH] += weight * decay_1**16
    item[ItemColumn.DECAY_QUARTER] += weight * decay_1**4
    item[ItemColumn.DECAY_1] += weight * decay_1
    item[ItemColumn.DECAY_4] += weight * decay_16**4
    item[ItemColumn.DECAY_16] += weight * decay_16
    item[ItemColumn.TRENDING] += weight * decay_1**2 * damping
    item[ItemColumn.WEIGHT] += weight
    item[ItemColumn.AUDIENCE] += weight * audience
    if signal["intent"]:
        item[ItemColumn.INTENT_DECAY_1] += sign * decay_1
    if signal["goal"]:
        item[ItemColumn.GOALS_DECAY_1] += sign * decay_1
        item[ItemColumn.GOALS] += sign
    if signal["repeat"]:
        item[ItemColumn.REPEATS] += sign
