"""Events as arrays, grouped by user: the form in which the trainer and the services read them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shortlist.arrays import Flags, Offsets, Records

EVENT = np.dtype([("time", "<i8"), ("item", "<i4"), ("type", "<i4"), ("value", "<f4"), ("context", "<i4")])
"""A missing value is NaN. `context` indexes a sorted list of texts that travels with the events."""

EVENT_ORDER = ("time", "item", "type", "value", "context")
"""Every field takes part, so that a user's events have one order however they arrived."""

UNTYPED = 0
"""The key of the event type with the empty name."""


@dataclass(frozen=True, slots=True)
class Log:
    """Each user's events in `EVENT_ORDER`, one user after another. A user may have none."""

    offsets: Offsets
    events: Records
    contexts: Sequence[str]
    """An event's short attributes as a JSON object, or the empty text. Sorted and distinct."""

    @property
    def users(self) -> int:
        return len(self.offsets) - 1

    def of_user(self, position: int) -> Records:
        return self.events[self.offsets[position] : self.offsets[position + 1]]

    def where(self, keep: Flags) -> "Log":
        """The same users, with only the flagged events."""
        kept = np.flatnonzero(keep)
        return Log(np.searchsorted(kept, self.offsets), self.events[kept], self.contexts)
