"""The facts about one user that a request needs. Meaning, weights and decay apply on read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np
from pyroaring import BitMap

from shortlist.data.event_log import EVENT, EVENT_ORDER, EventLog
from shortlist.data.records import Attributes
from shortlist.data.times import NO_TIME
from shortlist.numeric.arrays import Array, Flags, Keys, Offsets, Records, Times, offsets_of, owners_of

NEWEST_EVENTS = 1_000
"""A profile keeps this many events of each type, so that a heavy user costs little more than a typical one.

The store does not know what the types mean, so none may push out another: many views leave the purchases alone.
"""

WHOLE_EVENT = np.dtype(f"V{EVENT.itemsize}")
"""Viewed so, events are copied whole, which is far faster than field by field."""


def mark_of(event_type: int, negative: bool) -> int:
    """Return the key of an item set. A negative value has its own, because a purchase of -1 is a return."""
    return 2 * event_type + negative


def marks_of(events: Records) -> Keys:
    """Return `mark_of` for each event."""
    marks: Keys = 2 * events["type"] + (events["value"] < 0)
    return marks


@dataclass(frozen=True, slots=True)
class Profile:
    """The newest events, totals, and the exact set of items for each event type. The default is a stranger."""

    events: Records = field(default_factory=lambda: np.empty(0, EVENT))
    contexts: Sequence[str] = ()
    total: int = 0
    first_time: int = NO_TIME
    items: Mapping[int, BitMap] = field(default_factory=dict)
    """The items of all the user's events, by `mark_of` their type."""
    attributes: Attributes = field(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        """Compare two profiles. Events are compared as bytes, so that one missing value equals another."""
        return isinstance(other, Profile) and self._facts() == other._facts()

    def _facts(self) -> tuple[object, ...]:
        return self.events.tobytes(), list(self.contexts), self.total, self.first_time, self.items, self.attributes

    @classmethod
    def from_events(cls, events: Records, contexts: Sequence[str]) -> "Profile":
        """Return the profile of a user with these events, which are in `EVENT_ORDER`."""
        return profiles_of(EventLog(offsets_of([len(events)]), events, contexts))[0]

    def merged(self, other: "Profile") -> "Profile":
        """Return the profile of both users' events, with this one's attributes.

        The order of merging does not matter.
        """
        return merged_profiles([self], [other])[0]


def order_of(events: Records, owners: Keys) -> Array:
    """Return the positions that sort events by their owners, and then into `EVENT_ORDER`."""
    order, tied = grouped_order(owners, events["time"])
    if tied.any():
        # Few of a user's events share their time, and only those need the slow sort by every field.
        indices = np.flatnonzero(np.append(tied, False) | np.append(False, tied))
        rows = order[indices]
        order[indices] = rows[np.lexsort([*(events[name][rows] for name in reversed(EVENT_ORDER)), owners[rows]])]
    return order


def grouped_order(owners: Keys, numbers: Times) -> tuple[Array, Flags]:
    """Return the indices that sort rows by owner and number, and which rows then tie with the next."""
    by_number = numbers.argsort()
    # Two plain sorts are several times faster than one `lexsort`.
    ranks = np.sort(owners[by_number].astype(np.int64) << 32 | np.arange(len(owners)))
    order = by_number[ranks & 0xFFFFFFFF]
    return order, (np.diff(ranks >> 32) == 0) & (np.diff(numbers[order]) == 0)


def profiles_of(log: EventLog) -> list[Profile]:
    """Return the profile of each user in a log. They may share its memory."""
    marks = marks_of(log.events).tolist()
    items, times = log.events["item"].tolist(), log.events["time"]
    return [
        Profile(events, contexts, end - start, times.item(start), _item_sets(marks[start:end], items[start:end]))
        if end > start
        else Profile()
        for (start, end), (events, contexts) in zip(pairwise(log.offsets.tolist()), _newest(log), strict=True)
    ]


def merged_profiles(profiles: Sequence[Profile], others: Sequence[Profile]) -> list[Profile]:
    """Return each profile merged with its counterpart among the others."""
    pairs = list(zip(profiles, others, strict=True))
    halves = log_of(list(chain.from_iterable(pairs)))
    log = EventLog(halves.offsets[::2], halves.events, halves.contexts)
    _put_in_order(log, seams=halves.offsets[1::2])
    return [
        Profile(
            events,
            contexts,
            own.total + other.total,
            _first_time(own, other),
            _united(own.items, other.items),
            own.attributes,
        )
        for (own, other), (events, contexts) in zip(pairs, _newest(log), strict=True)
    ]


def log_of(profiles: Sequence[Profile]) -> EventLog:
    """Return the profiles' events as one batch."""
    return joined_log([profile.events for profile in profiles], [profile.contexts for profile in profiles])


def joined_log(events: Sequence[Records], contexts: Sequence[Sequence[str]]) -> EventLog:
    """Join several users' events, each numbered by contexts of their own, into one log."""
    # numpy joins records far more slowly than bytes.
    joined = np.frombuffer(bytearray().join([part.tobytes() for part in events]), EVENT)
    offsets, texts = offsets_of(map(len, events)), list(chain.from_iterable(contexts))
    indices = {text: place for place, text in enumerate(sorted(set(texts)))}
    if len(texts) < len(indices) * len(contexts):
        firsts = offsets_of(map(len, contexts))[:-1].repeat(np.diff(offsets))
        joined["context"] = np.array([indices[text] for text in texts], np.int32)[firsts + joined["context"]]
    return EventLog(offsets, joined, list(indices))


def _put_in_order(log: EventLog, seams: Offsets) -> None:
    """Sort each user's events, which are two ordered runs. New events are mostly the latest, so few users need it."""
    times = log.events["time"]
    disordered = (log.offsets[:-1] < seams) & (seams < log.offsets[1:])
    disordered[disordered] = times[seams[disordered]] <= times[seams[disordered] - 1]
    if disordered.any():
        owners = owners_of(log.offsets)
        rows = np.flatnonzero(disordered[owners])
        events = log.events.take(rows)
        log.events.view(WHOLE_EVENT)[rows] = events.take(order_of(events, owners[rows])).view(WHOLE_EVENT)


def _item_sets(marks: list[int], items: list[int]) -> dict[int, BitMap]:
    sets = {mark: BitMap() for mark in set(marks)}
    for mark, item in zip(marks, items, strict=True):
        sets[mark].add(item)
    return sets


def _first_time(own: Profile, other: Profile) -> int:
    if own.total and other.total:
        return min(own.first_time, other.first_time)
    return own.first_time if own.total else other.first_time


def _united(own: Mapping[int, BitMap], other: Mapping[int, BitMap]) -> dict[int, BitMap]:
    items = dict(own)
    for mark, added in other.items():
        items[mark] = items[mark] | added if mark in items else added
    return items


def newest_of_each_type(log: EventLog) -> EventLog:
    """Return the events that the users' profiles keep."""
    heavy = np.flatnonzero(np.diff(log.offsets) > NEWEST_EVENTS).tolist()
    if not heavy:
        return log
    keep = np.ones(len(log.events), np.bool_)
    for user in heavy:
        marks = marks_of(log.of_user(user)) - mark_of(-1, False)  # A request's views have the type -1.
        for mark in np.flatnonzero(np.bincount(marks) > NEWEST_EVENTS):
            keep[log.offsets[user] + np.flatnonzero(marks == mark)[:-NEWEST_EVENTS]] = False
    return log.where(keep)


def _newest(log: EventLog) -> list[tuple[Records, Sequence[str]]]:
    """Return, for each user, the events that a profile keeps, with only the contexts that they use."""
    if len(log.events) > NEWEST_EVENTS:
        log = newest_of_each_type(log)
    spans = pairwise(log.offsets.tolist())
    if len(log.contexts) <= 1:
        return [(log.events[start:end], list(log.contexts) if end > start else []) for start, end in spans]
    events, contexts = _with_own_contexts(log)
    return [(events[start:end], own) for (start, end), own in zip(spans, contexts, strict=True)]


def _with_own_contexts(log: EventLog) -> tuple[Records, list[list[str]]]:
    """Return a copy of the events, in which each user's are numbered by that user's contexts."""
    count = len(log.contexts)
    floors, lengths = np.arange(0, (log.users + 1) * count, count), log.offsets[1:] - log.offsets[:-1]
    pairs = floors[:-1].repeat(lengths) + log.events["context"]
    ordered = np.sort(pairs)
    used = np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
    firsts = used.searchsorted(floors)
    events = np.frombuffer(bytearray(log.events.tobytes()), EVENT)
    events["context"] = used.searchsorted(pairs) - firsts[:-1].repeat(lengths)
    texts = [log.contexts[pair % count] for pair in used.tolist()]
    return events, [texts[start:end] for start, end in pairwise(firsts.tolist())]
