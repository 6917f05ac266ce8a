"""The sources' proposals become one shortlist."""

import numpy as np

from shortlist.numeric.arrays import Bits, Floats, Keys, Offsets
from shortlist.numeric.kernels import EMPTY, holds, kernel, pick_best, slot_of, table_size

RRF_K = 10.0
"""The k of reciprocal-rank fusion. It keeps one source's first place from outvoting several sources that agree."""

_USUAL_QUOTA = 100.0


@kernel
def fuse(
    proposals: Keys, bounds: Offsets, extras: Keys, filler: Keys, eligible: Bits, tiebreaks: Keys, size: int
) -> tuple[Offsets, Keys, Keys, Floats]:
    """Fuse the sources' proposals, and return the shortlists' offsets and each candidate's key, origins and score.

    Source `s` has columns `bounds[s]:bounds[s + 1]` of the proposals. The best `size` by reciprocal-rank fusion come
    first; if there are fewer, the first eligible items of `filler` follow; and then the user's row of `extras`.
    """
    most = size + extras.shape[1]
    offsets = np.zeros(len(proposals) + 1, np.int64)
    items = np.empty(len(proposals) * most, np.int32)
    origins, blend = np.zeros(len(items), np.int32), np.zeros(len(items), np.float32)
    slots = table_size(proposals.shape[1] + most, len(tiebreaks))
    for user in range(len(proposals)):
        table, votes, voters = np.full(slots, EMPTY, np.int32), np.zeros(slots, np.float32), np.zeros(slots, np.int32)
        for source in range(len(bounds) - 1):
            quota = bounds[source + 1] - bounds[source]
            for index, key in enumerate(proposals[user, bounds[source] : bounds[source + 1]]):
                if key != EMPTY:
                    slot = slot_of(table, key)
                    table[slot] = key
                    votes[slot] += quota / (RRF_K * _USUAL_QUOTA + _USUAL_QUOTA * index)
                    voters[slot] |= 1 << source
        row = start = offsets[user]
        pick_best(table, votes, eligible[user], tiebreaks, items[start : start + size])
        while row < start + size and items[row] != EMPTY:
            slot = slot_of(table, items[row])
            origins[row], blend[row], voters[slot] = voters[slot], votes[slot], EMPTY
            row += 1
        for key in filler:
            if row == start + size:
                break
            if holds(eligible[user], key):
                row += _append(table, voters, key, items, row)
        for key in extras[user]:
            if key != EMPTY:
                row += _append(table, voters, key, items, row)
        offsets[user + 1] = row
    return offsets, items[: offsets[-1]], origins[: offsets[-1]], blend[: offsets[-1]]


@kernel
def _append(table: Keys, voters: Keys, key: int, items: Keys, row: int) -> bool:
    """Put a key in a row, unless the shortlist has it. The voters of those that it has are `EMPTY`."""
    slot = slot_of(table, key)
    if voters[slot] == EMPTY:
        return False
    table[slot], voters[slot], items[row] = key, EMPTY, key
    return True
