"""Which items each user of a batch may be shown."""

import numpy as np

from shortlist.data.queries import Repeats
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits, Keys, Offsets
from shortlist.numeric.kernels import kernel


def eligible_items(allowed: Bits, user_batch: UserBatch, repeats: Repeats, repeats_by_default: bool) -> Bits:
    """Return a bitmap of the items that each user may be shown.

    Every source searches within it, so a narrow filter still gives a full list.
    """
    only_seen = repeats is Repeats.ONLY
    no_seen = repeats is Repeats.EXCLUDE or (repeats is Repeats.DEFAULT and not repeats_by_default)
    eligible = np.repeat(allowed[None], len(user_batch.users), axis=0)
    if only_seen or no_seen:
        _clear(eligible, user_batch.seen_offsets, user_batch.seen)
    if only_seen:
        eligible ^= allowed
    if len(user_batch.blocked):
        _clear(eligible, user_batch.blocked_offsets, user_batch.blocked)
    if len(user_batch.browsed) and repeats is not Repeats.ALLOW:
        _clear(eligible, user_batch.browsed_offsets, user_batch.browsed)
    return eligible


@kernel
def _clear(eligible: Bits, offsets: Offsets, keys: Keys) -> None:
    """Take each user's keys out of their bitmap."""
    for user, bits in enumerate(eligible):
        for key in keys[offsets[user] : offsets[user + 1]]:
            if key >> 3 < len(bits):
                bits[key >> 3] &= ~(1 << (key & 7))
