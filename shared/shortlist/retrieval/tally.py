"""Sparse sums for a batch of users, and the weighted links that most of them are spread along."""

from dataclasses import dataclass

import numpy as np

from shortlist.numeric.arrays import Bits, Floats, Keys, Offsets
from shortlist.numeric.kernels import EMPTY, kernel, pick_best, slot_of, table_size


@dataclass(frozen=True, slots=True)
class Links:
    """For each key, some items and their weights, the strongest first. A key past the end has none."""

    offsets: Offsets
    items: Keys
    weights: Floats

    def spread(self, offsets: Offsets, keys: Keys, weights: Floats, catalogue_size: int, budget: int) -> "Tally":
        """For each user, the weighted mean of the links of their keys.

        About `budget` links are followed for a user. Where there are more, weak keys follow only their best ones.
        """
        return Tally(*_spread(offsets, keys, weights, self.offsets, self.items, self.weights, catalogue_size, budget))

    def strongest(self, keys: Keys, weights: Floats, items: Keys) -> Keys:
        """For each item, the key that links to it the most strongly, or `EMPTY`."""
        return _strongest(keys, weights, self.offsets, self.items, self.weights, items)


@dataclass(frozen=True, slots=True)
class Tally:
    """An open-addressed table of sums for each user."""

    offsets: Offsets
    keys: Keys
    sums: Floats

    @classmethod
    def of(cls, offsets: Offsets, keys: Keys, weights: Floats, catalogue_size: int) -> "Tally":
        """Of keys that are distinct for each user."""
        return cls(*_tabulate(offsets, keys, weights, catalogue_size))

    def best(self, eligible: Bits, tiebreaks: Keys, count: int) -> Keys:
        """A row for each user: the eligible keys with the highest sums."""
        return _best(self.offsets, self.keys, self.sums, eligible, tiebreaks, count)

    def look_up(self, offsets: Offsets, keys: Keys, out: Floats) -> None:
        """Write the sums of each user's keys into the first row of `out`."""
        _look_up(self.offsets, self.keys, self.sums, offsets, keys, out)


@kernel
def _depths(keys: Keys, weights: Floats, link_offsets: Offsets, budget: int) -> Offsets:
    """How many of each key's links to follow: in proportion to its weight, and what one leaves goes to the rest."""
    depths = np.zeros(len(keys), np.int64)
    weight_left = weights.sum()
    for place, key in enumerate(keys):
        if weights[place] > 0 and 0 <= key < len(link_offsets) - 1:
            due = int(budget * min(1.0, weights[place] / max(weight_left, 1e-30))) + 1
            depths[place] = min(due, link_offsets[key + 1] - link_offsets[key])
            budget = max(budget - depths[place], 0)
        weight_left -= weights[place]
    return depths


@kernel
def _spread(
    offsets: Offsets,
    keys: Keys,
    weights: Floats,
    link_offsets: Offsets,
    link_items: Keys,
    link_weights: Floats,
    catalogue_size: int,
    budget: int,
) -> tuple[Offsets, Keys, Floats]:
    depths, starts = np.empty(len(keys), np.int64), np.zeros(len(offsets), np.int64)
    for user in range(len(offsets) - 1):
        own = slice(offsets[user], offsets[user + 1])
        for place, depth in enumerate(_depths(keys[own], weights[own], link_offsets, budget)):
            depths[offsets[user] + place] = depth
        # Many links lead to the same item, and every slot is read in the end, so this table is tighter than others.
        starts[user + 1] = starts[user] + table_size(depths[own].sum() * 5 // 8 + 1, catalogue_size)
    tables, all_sums = np.full(starts[-1], EMPTY, np.int32), np.zeros(starts[-1], np.float32)
    for user in range(len(offsets) - 1):
        table, sums = tables[starts[user] : starts[user + 1]], all_sums[starts[user] : starts[user + 1]]
        total = weights[offsets[user] : offsets[user + 1]].sum()
        for place in range(offsets[user], offsets[user + 1]):
            if depths[place]:
                share, first = weights[place] / total, link_offsets[keys[place]]
                items, strengths = link_items[first : first + depths[place]], link_weights[first:]
                for link, item in enumerate(items):
                    slot = slot_of(table, item)
                    table[slot] = item
                    sums[slot] += share * strengths[link]
    return starts, tables, all_sums


@kernel
def _tabulate(offsets: Offsets, keys: Keys, weights: Floats, catalogue_size: int) -> tuple[Offsets, Keys, Floats]:
    starts = np.zeros(len(offsets), np.int64)
    for user in range(len(offsets) - 1):
        starts[user + 1] = starts[user] + table_size(offsets[user + 1] - offsets[user], catalogue_size)
    tables, sums = np.full(starts[-1], EMPTY, np.int32), np.zeros(starts[-1], np.float32)
    for user in range(len(offsets) - 1):
        table = tables[starts[user] : starts[user + 1]]
        for place in range(offsets[user], offsets[user + 1]):
            slot = slot_of(table, keys[place])
            table[slot], sums[starts[user] + slot] = keys[place], weights[place]
    return starts, tables, sums


@kernel
def _best(starts: Offsets, tables: Keys, sums: Floats, eligible: Bits, tiebreaks: Keys, count: int) -> Keys:
    best = np.empty((len(starts) - 1, count), np.int32)
    for user in range(len(best)):
        own = slice(starts[user], starts[user + 1])
        pick_best(tables[own], sums[own], eligible[user], tiebreaks, best[user])
    return best


@kernel
def _look_up(starts: Offsets, tables: Keys, sums: Floats, offsets: Offsets, keys: Keys, out: Floats) -> None:
    for user in range(len(starts) - 1):
        table = tables[starts[user] : starts[user + 1]]
        for row in range(offsets[user], offsets[user + 1]):
            out[0, row] = sums[starts[user] + slot_of(table, keys[row])]


@kernel
def _strongest(
    keys: Keys, weights: Floats, link_offsets: Offsets, link_items: Keys, link_weights: Floats, items: Keys
) -> Keys:
    causes, strengths = np.full(len(items), EMPTY, np.int32), np.zeros(len(items), np.float32)
    table = np.full(table_size(len(items), 2**31), EMPTY, np.int32)
    rows = np.full(len(table), EMPTY, np.int32)
    for row, item in enumerate(items):
        slot = slot_of(table, item)
        table[slot], rows[slot] = item, row
    for place, key in enumerate(keys):
        if key < len(link_offsets) - 1:
            for link in range(link_offsets[key], link_offsets[key + 1]):
                row, strength = rows[slot_of(table, link_items[link])], weights[place] * link_weights[link]
                if row != EMPTY and strength > strengths[row]:
                    causes[row], strengths[row] = key, strength
    return causes
