"""What a user has looked at in the visit that is going on now."""

import numpy as np

from shortlist.data.times import DAY, MINUTE
from shortlist.numeric.arrays import Keys, Offsets, Records
from shortlist.numeric.kernels import kernel

VISIT_PAUSE = 30 * MINUTE
"""A longer pause starts a new visit."""

_MAX_LIVE_SILENCE = 30 * DAY
"""A log whose newest event is older than this is an export or a replay, and has a present of its own."""


@kernel
def present_moment(newest: int, wall_clock: int) -> int:
    """Return the time that visits are measured against: the wall clock, or the newest event of a log that is old."""
    return wall_clock if wall_clock - newest <= _MAX_LIVE_SILENCE else newest


@kernel
def browsed_in_present_visits(
    offsets: Offsets, events: Records, signals: Records, newest: int, wall_clock: int
) -> tuple[Offsets, Keys]:
    """Return the offsets and keys of the items that each user viewed, saved or put in the cart in the present visit."""
    browsed_offsets, browsed, filled = np.zeros(len(offsets), np.int64), np.empty(len(events), np.int32), 0
    for user in range(len(offsets) - 1):
        start, end = offsets[user], offsets[user + 1]
        reached = present_moment(max(newest, events[end - 1]["time"]) if end > start else newest, wall_clock)
        for row in range(end - 1, start - 1, -1):
            if reached - events[row]["time"] > VISIT_PAUSE:
                break
            if not signals[row]["ignored"]:
                reached = min(reached, events[row]["time"])
            if signals[row]["browsed"]:
                browsed[filled] = events[row]["item"]
                filled += 1
        browsed_offsets[user + 1] = filled
    return browsed_offsets, browsed[:filled]
