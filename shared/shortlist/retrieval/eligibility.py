"""Which items each user of a batch may be shown."""

import numpy as np

from shortlist.arrays import Bits, Keys, Offsets
from shortlist.kernels import kernel
from shortlist.queries import Repeats
from shortlist.stages import Tastes


def eligible_items(allowed: Bits, tastes: Tastes, repeats: Repeats, repeats_by_default: bool) -> Bits:
    """A bitmap for each user. Every source searches within it, so a narrow filter still gives a full list."""
    only_seen = repeats is Repeats.ONLY
    no_seen = repeats is Repeats.EXCLUDE or (repeats is Repeats.DEFAULT and not repeats_by_default)
    return _eligible(
        allowed, tastes.seen_offsets, tastes.seen, tastes.barred_offsets, tastes.barred, only_seen, no_seen
    )


@kernel
def _clear(bits: Bits, keys: Keys) -> None:
    for key in keys:
        if key >> 3 < len(bits):
            bits[key >> 3] &= ~(1 << (key & 7))


@kernel
def _eligible(
    allowed: Bits, seen_offsets: Offsets, seen: Keys, barred_offsets: Offsets, barred: Keys, only: bool, no_seen: bool
) -> Bits:
    eligible = np.empty((len(seen_offsets) - 1, len(allowed)), np.uint8)
    for user in range(len(eligible)):
        bits = eligible[user]
        for place in range(len(bits)):
            bits[place] = allowed[place]
        if only or no_seen:
            _clear(bits, seen[seen_offsets[user] : seen_offsets[user + 1]])
        for place in range(len(bits) if only else 0):
            bits[place] ^= allowed[place]
        _clear(bits, barred[barred_offsets[user] : barred_offsets[user + 1]])
    return eligible
