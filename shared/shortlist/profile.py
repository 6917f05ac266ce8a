"""The facts about one user that a request needs. Meaning, weights and decay apply on read."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from pyroaring import BitMap

from shortlist.arrays import Array, Records, offsets_of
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

    def __eq__(self, other: object) -> bool:
        """Events are compared as bytes, so that one missing value equals another."""
        return isinstance(other, Profile) and self._facts() == other._facts()

    def _facts(self) -> tuple[object, ...]:
        return self.events.tobytes(), list(self.contexts), self.total, self.first_time, self.items, self.attributes

    @classmethod
    def of(cls, events: Records, contexts: Sequence[str]) -> "Profile":
        """The profile of a user with these events, which are in `EVENT_ORDER`."""
        return profiles_of(Log(offsets_of([len(events)]), events, contexts))[0]

    def merged(self, other: "Profile") -> "Profile":
        """The profile of both users' events, with this one's attributes. The order of merging does not matter."""
        if not self.total or not other.total:
            return self if self.total else replace(other, attributes=self.attributes)
        contexts = self.contexts if self.contexts == other.contexts else sorted({*self.contexts, *other.contexts})
        events = _joined([self, other], contexts)
        if other.first_time <= self.events.item(-1)[0]:
            events = events.take(order_of(events))
        if len(events) > NEWEST_EVENTS:
            events, contexts = _newest(events, contexts)
        items = dict(self.items)
        for mark, added in other.items.items():
            items[mark] = items[mark] | added if mark in items else added
        first_time = min(self.first_time, other.first_time)
        return Profile(events, contexts, self.total + other.total, first_time, items, self.attributes)


def order_of(events: Records, *first: Array) -> Array:
    """The positions that sort events by the arrays in `first`, and then into `EVENT_ORDER`."""
    return np.lexsort([*(events[name] for name in reversed(EVENT_ORDER)), *reversed(first)])


def profiles_of(log: Log) -> list[Profile]:
    """The profile of each user in a log. They may share its memory."""
    marks = (2 * log.events["type"] + (log.events["value"] < 0)).tolist()
    items, times = log.events["item"].tolist(), log.events["time"]
    return [
        Profile(
            *_newest(log.events[start:end], log.contexts),
            end - start,
            times.item(start),
            _item_sets(marks[start:end], items[start:end]),
        )
        if end > start
        else Profile()
        for start, end in pairwise(log.offsets.tolist())
    ]


def log_of(profiles: Sequence[Profile]) -> Log:
    """The profiles' events as one batch."""
    contexts = sorted({context for profile in profiles for context in profile.contexts})
    return Log(offsets_of(len(profile.events) for profile in profiles), _joined(profiles, contexts), contexts)


def _joined(profiles: Sequence[Profile], contexts: Sequence[str]) -> Records:
    """The profiles' events end to end, numbered by `contexts`. numpy joins records far more slowly than bytes."""
    events = np.frombuffer(bytearray().join([profile.events.tobytes() for profile in profiles]), EVENT)
    end = 0
    for profile in profiles:
        start, end = end, end + len(profile.events)
        if len(profile.contexts) == 1 < len(contexts):
            events["context"][start:end] = bisect_left(contexts, profile.contexts[0])
        elif 0 < len(profile.contexts) < len(contexts):
            renumbered = np.array([bisect_left(contexts, context) for context in profile.contexts])
            events["context"][start:end] = renumbered.take(profile.events["context"])
    return events


def _item_sets(marks: list[int], items: list[int]) -> dict[int, BitMap]:
    sets = {mark: BitMap() for mark in set(marks)}
    for mark, item in zip(marks, items, strict=True):
        sets[mark].add(item)
    return sets


def _newest(events: Records, contexts: Sequence[str]) -> tuple[Records, Sequence[str]]:
    """The events that a profile keeps, with only the contexts that they use."""
    kept = events[-NEWEST_EVENTS:]
    if len(contexts) == 1:
        return kept, list(contexts)
    used = sorted(set(kept["context"].tolist()))
    if len(used) < len(contexts):
        kept = np.frombuffer(bytearray(kept.tobytes()), EVENT)
        kept["context"] = np.array(used).searchsorted(kept["context"])
    return kept, [contexts[place] for place in used]
