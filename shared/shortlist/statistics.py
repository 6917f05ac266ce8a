"""What all users have done with each item. The trainer sums the log, and the services add later events."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shortlist.arrays import Doubles, Flags, Floats, Keys, Offsets, Records, with_room
from shortlist.clock import Clock
from shortlist.columns import ITEM_HALF_LIVES, Item
from shortlist.kernels import kernel
from shortlist.log import Log

_FADING = len(ITEM_HALF_LIVES)
_SUMS = Item.FIRST_AGE.value
_REBASE_AFTER = 1
"""Horizons. A later event weighs up to 2^16 times more by then, which float32 still holds with ease."""


@dataclass(frozen=True)
class ItemStatistics:
    """A row for each item key, with the columns of `Item`, and rows to spare.

    Fades and ages are measured from `origin`, not from now, so that passing time rewrites no row. An item with no
    `WEIGHT` has no ages.
    """

    table: Floats
    origin: int
    """In log time."""
    totals: Doubles
    """Of the columns that are sums."""

    @classmethod
    def of(cls, table: Floats, origin: int) -> "ItemStatistics":
        return cls(table, origin, table[:, :_SUMS].sum(axis=0, dtype=np.float64))

    @classmethod
    def empty(cls, origin: int) -> "ItemStatistics":
        return cls.of(np.zeros((0, len(Item)), np.float32), origin)

    def with_room(self, size: int) -> "ItemStatistics":
        return ItemStatistics(with_room(self.table, size), self.origin, self.totals)

    def lag(self, clock: Clock) -> float:
        """How many horizons now is past the origin."""
        return (clock.now - self.origin) / clock.horizon

    def added(self, log: Log, signals: Records, counted: Flags, clock: Clock) -> "ItemStatistics":
        """With the `counted` events of the log added; the others only give them their context. Writes in place."""
        if self.lag(clock) > _REBASE_AFTER:
            return self._rebased(clock).added(log, signals, counted, clock)
        touched = np.bincount(log.events["item"][counted]) > 0
        rows = np.cumsum(touched, dtype=np.int32) - 1
        table = with_room(self.table, len(touched))
        keys = np.flatnonzero(touched)
        before = table[keys].astype(np.float64)
        after = before.copy()
        _add(log.offsets, log.events, signals, counted, self.lag(clock), rows, after)
        table[keys] = after
        return ItemStatistics(table, self.origin, self.totals + (after - before)[:, :_SUMS].sum(axis=0))

    @cached_property
    def active_items(self) -> int:
        return int(np.count_nonzero(self.table[:, Item.WEIGHT]))

    def _rebased(self, clock: Clock) -> "ItemStatistics":
        table = self.table.copy()
        table[:, :_FADING] *= np.exp2(-self.lag(clock) / ITEM_HALF_LIVES)
        table[:, _SUMS:] += self.lag(clock)
        return ItemStatistics.of(table, clock.now)


@kernel
def _add(
    offsets: Offsets, events: Records, signals: Records, counted: Flags, lag: float, rows: Keys, table: Doubles
) -> None:
    for user in range(len(offsets) - 1):
        activity, last_fade = 0.0, 0.0
        for position in range(offsets[user], offsets[user + 1]):
            signal = signals[position]
            weight, age = signal["weight"], signal["age"] - lag
            fade_16 = np.exp2(-age / 16)
            fade_1 = fade_16**16
            # Only earlier events count toward activity, so an event's part never changes once it is added.
            activity = weight + (activity * last_fade / fade_1 if fade_1 else 0.0)
            last_fade = fade_1
            if not counted[position]:
                continue
            item = table[rows[events[position]["item"]]]
            if weight:
                item[Item.FIRST_AGE] = max(item[Item.FIRST_AGE], age) if item[Item.WEIGHT] else age
                item[Item.LAST_AGE] = min(item[Item.LAST_AGE], age) if item[Item.WEIGHT] else age
            item[Item.FADE_SIXTEENTH] += weight * fade_1**16
            item[Item.FADE_QUARTER] += weight * fade_1**4
            item[Item.FADE_1] += weight * fade_1
            item[Item.FADE_4] += weight * fade_16**4
            item[Item.FADE_16] += weight * fade_16
            item[Item.TRENDING] += weight * fade_1**2 / np.sqrt(max(activity, 1.0))
            item[Item.GOALS_FADE_1] += signal["goal"] * fade_1
            item[Item.INTENT_FADE_1] += signal["intent"] * fade_1
            item[Item.WEIGHT] += weight
            item[Item.GOALS] += signal["goal"]
            item[Item.REPEATS] += signal["repeat"]
            item[Item.AUDIENCE] += weight * np.log(np.float32(1 + min(position - offsets[user], 999)))
            if not np.isnan(signal["value"]):
                item[Item.VALUES] += 1
                item[Item.VALUE_SUM] += signal["value"]
            if not np.isnan(signal["rating"]):
                item[Item.RATINGS] += 1
                item[Item.RATING_SUM] += signal["rating"]
