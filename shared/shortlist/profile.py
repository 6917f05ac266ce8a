"""The facts about one user that a request needs. Meaning, weights and decay apply on read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from pyroaring import BitMap

from shortlist.arrays import Records, offsets_of
from shortlist.log import EVENT, EVENT_ORDER, Log
from shortlist.records import Attributes
from shortlist.times import NO_TIME

NEWEST_EVENTS = 1_000
"""A profile keeps this many events, so that a heavy user costs little more than a typical one."""


def mark_of(event_type: int, negative: bool) -> int:
    """The key of an item set. A negative value has its own, because a purchase of -1 is a return."""
    return 2 * event_type + negative


@dataclass(frozen=True, slots=True)
class Profile:
    """The newest events, totals, and the exact set of items for each event type. The default is a stranger."""

    events: Records = field(default_factory=lambda: np.empty(0, EVENT))
    contexts: Sequence[str] = ()
    total: int = 0
    first_time: int = NO_TIME
    items: Mapping[int, BitMap] = field(default_factory=dict)
    """By `mark_of`, over all of the user's events."""
    attributes: Attributes = field(default_factory=dict)

    @classmethod
    def of(cls, events: Records, contexts: Sequence[str]) -> "Profile":
        """The profile of a user with these events, which are in `EVENT_ORDER`."""
        if not len(events):
            return cls()
        marks = 2 * events["type"] + (events["value"] < 0)
        items = {mark: BitMap(events["item"][marks == mark].tolist()) for mark in sorted(set(marks.tolist()))}
        return cls(*_newest(events, contexts), len(events), int(events["time"][0]), items)

    def merged(self, other: "Profile") -> "Profile":
        """The profile of both users' events, with this one's attributes. The order of merging does not matter."""
        if not self.total or not other.total:
            return self if self.total else replace(other, attributes=self.attributes)
        both = log_of([self, other])
        events = both.events[np.lexsort([both.events[name] for name in reversed(EVENT_ORDER)])]
        marks = sorted({*self.items, *other.items})
        items = {mark: self.items.get(mark, BitMap()) | other.items.get(mark, BitMap()) for mark in marks}
        first_time = min(self.first_time, other.first_time)
        return Profile(*_newest(events, both.contexts), self.total + other.total, first_time, items, self.attributes)


def log_of(profiles: Sequence[Profile]) -> Log:
    """The profiles' events as one batch."""
    offsets = offsets_of(len(profile.events) for profile in profiles)
    contexts = sorted({context for profile in profiles for context in profile.contexts})
    events = np.frombuffer(bytearray().join(profile.events.tobytes() for profile in profiles), EVENT)
    places = {context: place for place, context in enumerate(contexts)}
    for profile, start, end in zip(profiles, offsets, offsets[1:], strict=False):
        if 0 < len(profile.contexts) < len(contexts):
            renumbered = np.array([places[context] for context in profile.contexts])
            events["context"][start:end] = renumbered[profile.events["context"]]
    return Log(offsets, events, contexts)


def _newest(events: Records, contexts: Sequence[str]) -> tuple[Records, Sequence[str]]:
    """The events that a profile keeps, with only the contexts that they use."""
    kept = events[-NEWEST_EVENTS:].copy()
    used = sorted(set(kept["context"].tolist()))
    if len(used) < len(contexts):
        kept["context"] = np.searchsorted(used, kept["context"])
    return kept, [contexts[place] for place in used]
