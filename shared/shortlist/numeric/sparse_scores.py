"""Sparse scores for a batch of users, in hash tables whose size does not depend on the catalogue's."""

from dataclasses import dataclass

import numpy as np

from shortlist.numeric.arrays import Bits, Floats, Keys, Offsets
from shortlist.numeric.kernels import EMPTY, kernel, pick_best, slot_of, table_size


@dataclass(frozen=True, slots=True)
class SparseScores:
    """An open-addressed table of sums for each user."""

    offsets: Offsets
    keys: Keys
    sums: Floats

    @classmethod
    def from_entries(cls, offsets: Offsets, keys: Keys, weights: Floats, catalogue_size: int) -> "SparseScores":
        """Build the scores from each user's keys, which must be distinct, and their weights."""
        return cls(*_tabulate(offsets, keys, weights, catalogue_size))

    def best(self, eligible: Bits, tiebreaks: Keys, count: int) -> Keys:
        """Return a row for each user: the eligible keys with the highest sums."""
        return _best(self.offsets, self.keys, self.sums, eligible, tiebreaks, count)

    def look_up(self, offsets: Offsets, keys: Keys, out: Floats) -> None:
        """Write the sums of each user's keys into the first row of `out`."""
        _look_up(self.offsets, self.keys, self.sums, offsets, keys, out)


@kernel
def _tabulate(offsets: Offsets, keys: Keys, weights: Floats, catalogue_size: int) -> tuple[Offsets, Keys, Floats]:
    starts = np.zeros(len(offsets), np.int64)
    for user in range(len(offsets) - 1):
        starts[user + 1] = starts[user] + table_size(offsets[user + 1] - offsets[user], catalogue_size)
    tables, sums = np.full(starts[-1], EMPTY, np.int32), np.zeros(starts[-1], np.float32)
    for user in range(len(offsets) - 1):
        table = tables[starts[user] : starts[user + 1]]
        for index in range(offsets[user], offsets[user + 1]):
            slot = slot_of(table, keys[index])
            table[slot], sums[starts[user] + slot] = keys[index], weights[index]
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
