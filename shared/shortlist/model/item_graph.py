"""Weighted links from keys to items, and the spreading of a history along them."""

from dataclasses import dataclass

import numpy as np

from shortlist.numeric.arrays import Floats, Keys, Offsets
from shortlist.numeric.kernels import EMPTY, kernel, slot_of, table_size
from shortlist.numeric.sparse_scores import SparseScores


@dataclass(frozen=True, slots=True)
class ItemGraph:
    """For each key, some items and their weights, the strongest first. A key past the end has none."""

    offsets: Offsets
    items: Keys
    weights: Floats

    def spread(self, offsets: Offsets, keys: Keys, weights: Floats, catalogue_size: int, budget: int) -> SparseScores:
        """Return, for each user, the weighted mean of the links of their keys.

        About `budget` links are followed for a user. Where there are more, weak keys follow only their best ones.
        """
        return SparseScores(
            *_spread(offsets, keys, weights, self.offsets, self.items, self.weights, catalogue_size, budget)
        )

    def strongest(self, keys: Keys, weights: Floats, items: Keys) -> Keys:
        """Return, for each item, the key that links to it the most strongly, or `EMPTY`."""
        return _strongest(keys, weights, self.offsets, self.items, self.weights, items)


@kernel
def _depths(keys: Keys, weights: Floats, link_offsets: Offsets, budget: int) -> Offsets:
    """Return how many of each key's links to follow: in proportion to its weight, with leftovers going to the rest."""
    depths = np.zeros(len(keys), np.int64)
    weight_left = weights.sum()
    for index, key in enumerate(keys):
        if weights[index] > 0 and 0 <= key < len(link_offsets) - 1:
            due = int(budget * min(1.0, weights[index] / max(weight_left, 1e-30))) + 1
            depths[index] = min(due, link_offsets[key + 1] - link_offsets[key])
            budget = max(budget - depths[index], 0)
        weight_left -= weights[index]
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
        for index, depth in enumerate(_depths(keys[own], weights[own], link_offsets, budget)):
            depths[offsets[user] + index] = depth
        # Many links lead to the same item, and every slot is read in the end, so this table is tighter than others.
        starts[user + 1] = starts[user] + table_size(depths[own].sum() * 5 // 8 + 1, catalogue_size)
    tables, all_sums = np.full(starts[-1], EMPTY, np.int32), np.zeros(starts[-1], np.float32)
    for user in range(len(offsets) - 1):
        table, sums = tables[starts[user] : starts[user + 1]], all_sums[starts[user] : starts[user + 1]]
        total = weights[offsets[user] : offsets[user + 1]].sum()
        for index in range(offsets[user], offsets[user + 1]):
            if depths[index]:
                share, first = weights[index] / total, link_offsets[keys[index]]
                items, strengths = link_items[first : first + depths[index]], link_weights[first:]
                for link, item in enumerate(items):
                    slot = slot_of(table, item)
                    table[slot] = item
                    sums[slot] += share * strengths[link]
    return starts, tables, all_sums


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
    for index, key in enumerate(keys):
        if key < len(link_offsets) - 1:
            for link in range(link_offsets[key], link_offsets[key + 1]):
                row, strength = rows[slot_of(table, link_items[link])], weights[index] * link_weights[link]
                if row != EMPTY and strength > strengths[row]:
                    causes[row], strengths[row] = key, strength
    return causes
