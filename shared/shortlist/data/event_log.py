"""Events as arrays, grouped by user: the form in which the trainer and the services read them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shortlist.numeric.arrays import Flags, Offsets, Records, Times, owners_of

EVENT = np.dtype([("time", "<i8"), ("item", "<i4"), ("type", "<i4"), ("value", "<f4"), ("context", "<i4")])
"""A missing value is NaN. `context` indexes a sorted list of texts that travels with the events."""

EVENT_ORDER = ("time", "item", "type", "value", "context")
"""Every field takes part, so that a user's events have one order however they arrived."""

UNTYPED = 0
"""The key of the event type with the empty name."""

_SCATTER = 0x5851F42D4C957F2D
"""A large odd multiplier, for hashing."""


@dataclass(frozen=True, slots=True)
class EventLog:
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

    def of_users(self, positions: slice) -> "EventLog":
        start, stop, _ = positions.indices(self.users)
        offsets = self.offsets[start : stop + 1]
        return EventLog(offsets - offsets[0], self.events[offsets[0] : offsets[-1]], self.contexts)

    def where(self, keep: Flags) -> "EventLog":
        """Return the same users, with only the flagged events."""
        kept = np.flatnonzero(keep)
        return EventLog(np.searchsorted(kept, self.offsets), self.events[kept], self.contexts)

    def among(self, part: "EventLog") -> Flags:
        """Return which events are in a part of this log.

        Of several that are alike, as many as the part has: the last.
        """
        own, theirs = self._hashes(), np.sort(part._hashes())
        order = np.argsort(own, kind="stable")
        own = own[order]
        alike_after = own.searchsorted(own, side="right") - np.arange(len(own)) - 1
        among = np.empty(len(own), np.bool_)
        among[order] = alike_after < theirs.searchsorted(own, side="right") - theirs.searchsorted(own)
        return among

    def _hashes(self) -> Times:
        hashes: Times = self.events["time"]
        # NaN has several bit patterns, so a missing value is given one.
        values = np.nan_to_num(self.events["value"], nan=np.inf, posinf=np.inf).view(np.int32)
        for part in (owners_of(self.offsets), self.events["item"], self.events["type"], values):
            hashes = hashes * _SCATTER + part
        return hashes
