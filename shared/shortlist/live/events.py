"""The log time and the item statistics of one model version, kept up with the stored events.

They are a function of what is stored: a process that has followed the events one by one holds the same figures as one
that has just started.
"""

import time
from collections.abc import Sequence

import numpy as np

from shortlist.bundle.files import Bundle
from shortlist.data.event_log import EventLog
from shortlist.data.log_time import LogTime, counted_until
from shortlist.data.records import Head
from shortlist.model.columns import ItemColumn
from shortlist.model.item_statistics import ItemStatistics, WeighedLog
from shortlist.model.signals.calibration import with_running_times
from shortlist.model.signals.meanings import Meanings, strong_times
from shortlist.numeric.arrays import Keys, Times, owners_of, with_room
from shortlist.store import Store
from shortlist.store.histories import Histories, HistoryCache

_REST_PER_RECOUNT = 20
"""After a recount, the next that can wait does so for this many times as long. A busy site merges users all day."""

_MIN_RECOUNT_TO_REST_AFTER = 0.5
"""Seconds. A quicker recount is not worth any wait."""

_MAX_SHARE_FOLLOWED = 0.25
"""With more new events than this share of the log, as after a large import, a recount is the quicker way."""


class EventFollower:
    """Keeps a version's log time and item statistics current. One thread follows, and any may read `current`."""

    def __init__(self, store: Store, version: int, bundle: Bundle) -> None:
        self._store = store
        self._spec = bundle.spec()
        self._store_uuid = store.head().store_uuid
        self._revision = bundle.manifest.revision
        self._running_times, self._durations_revision = np.zeros((0, 2), np.float32), 0
        self._has_watches = Meanings(self._spec, bundle.manifest.event_types).has_watches
        if self._has_watches:
            self._running_times, self._durations_revision = bundle.content().running_times.copy(), self._revision
        self._event_types: Sequence[str] = ()
        self._heavy_users = HistoryCache()
        log_time = bundle.log_time()
        self._first_origin = log_time.now
        self._counted_until = log_time.newest
        self._waiting: dict[int, int] = {}
        """By user key, the earliest time of an event that is dated too far ahead to count yet."""
        self._is_sound = log_time.is_complete
        """Whether new events can be added to `current`. If not, it must be counted afresh first."""
        self._is_outdated = False
        """Whether `current` still holds events that have since been removed, or have changed their meaning."""
        self._rests_until = 0.0
        table = store.models.statistics(version) if log_time.is_complete else None
        self.current = (
            log_time,
            ItemStatistics.empty(log_time.now) if table is None else ItemStatistics.from_table(table, log_time.now),
        )

    def is_behind(self, head: Head) -> bool:
        changed_at = max(head.events_revision, head.rewrite_revision, head.items_revision if self._has_watches else 0)
        is_due = min(self._waiting.values(), default=np.inf) <= counted_until(self._spec.time_unit)
        return changed_at > self._revision or is_due or self._must_recount

    def follow(self) -> None:
        """Bring `current` up to the store as it stands. After a failure it may be called again."""
        with self._store.histories() as histories:
            head = histories.head()
            if head.store_uuid != self._store_uuid or head.revision < self._revision:
                return  # The store has been replaced, and this version is about to be loaded anew.
            self._event_types = histories.event_types()
            meanings = Meanings(self._spec, self._event_types)
            until = max(counted_until(self._spec.time_unit), self._counted_until)
            self._has_watches = meanings.has_watches
            if self._has_watches:
                self._follow_durations(histories, head)
            if head.rewrite_revision > self._revision:
                self._is_outdated, self._heavy_users = True, HistoryCache()
            if self._must_recount or not self._added(histories, meanings, until):
                self._recount(histories, meanings, until)
            self._revision, self._counted_until = head.revision, until

    @property
    def _must_recount(self) -> bool:
        return not self._is_sound or (self._is_outdated and time.monotonic() >= self._rests_until)

    def _follow_durations(self, histories: Histories, head: Head) -> None:
        """Take in the items' durations. A new one changes what the item's earlier watches mean."""
        if head.items_revision > self._durations_revision:
            new = with_running_times(self._running_times, histories.items(self._durations_revision), self._spec)
            changed = np.flatnonzero((with_room(self._running_times, len(new))[: len(new)] != new).any(axis=1))
            table = self.current[1].table
            self._is_outdated |= bool(table[changed[changed < len(table)], ItemColumn.EVENTS].any())
            self._running_times = new
        self._durations_revision = head.revision

    def _added(self, histories: Histories, meanings: Meanings, until: int) -> bool:
        """Replace the part of each user who has new events. Returns False if a recount is needed instead."""
        log_time, statistics = self.current
        if histories.count_after(self._revision) > _MAX_SHARE_FOLLOWED * statistics.totals[ItemColumn.EVENTS]:
            return False
        due = [user for user, moment in self._waiting.items() if moment <= until]
        # The table is written in place, so a read that fails half way leaves nothing to build on.
        self._is_sound = False
        for user in due:
            del self._waiting[user]
        for users, log, is_new in histories.changed(self._revision, due, self._heavy_users):
            times = log.events["time"]
            was_counted, counts = ~is_new & (times <= self._counted_until), times <= until
            later = log_time.with_events(*self._times(log.where(counts & ~was_counted)))
            if not later.keeps_times_of(log_time):
                return False
            added, removed = (self._part(log.where(flags), meanings) for flags in (counts, was_counted))
            log_time, statistics = later, statistics.updated(later, added, removed)
            self._note_waiting(users, log, until)
        self.current, self._is_sound = (log_time, statistics), True
        return True

    def _recount(self, histories: Histories, meanings: Meanings, until: int) -> None:
        """Count every event afresh, a block of users at a time."""
        started, self._is_sound = time.monotonic(), False
        self._waiting, self._heavy_users = {}, HistoryCache()
        log_time = self._new_log_time(histories, until)
        statistics = ItemStatistics.empty(self._first_origin)
        for users, log in histories.all():
            statistics = statistics.updated(log_time, self._part(log.where(log.events["time"] <= until), meanings))
            self._note_waiting(users, log, until)
        self.current, self._is_sound, self._is_outdated = (log_time, statistics), True, False
        took = time.monotonic() - started
        self._rests_until = time.monotonic() + _REST_PER_RECOUNT * took if took > _MIN_RECOUNT_TO_REST_AFTER else 0.0

    def _new_log_time(self, histories: Histories, until: int) -> LogTime:
        log_time, is_empty = self.current[0], True
        if not log_time.max_credit:
            log_time = self._clock_as_trained(histories, log_time)
        for _, log in histories.all():
            times, strong = self._times(log.where(log.events["time"] <= until))
            if len(times):
                log_time, is_empty = (log_time.restarted if is_empty else log_time.with_events)(times, strong), False
        return log_time

    def _clock_as_trained(self, histories: Histories, old: LogTime) -> LogTime:
        """Build the log time of a bundle of format 1 again, from the events of its time."""
        blocks = [self._times(log.where(log.events["time"] <= old.newest)) for _, log in histories.all()]
        nothing = np.empty(0, np.int64)
        times = np.concatenate([[old.newest], *(times for times, _ in blocks)])
        return LogTime.from_times(
            np.sort(times), np.sort(np.concatenate([nothing, *(own for _, own in blocks)])), old.unit
        )

    def _times(self, log: EventLog) -> tuple[Times, Times]:
        """Return the times of all the events, and of the strong ones."""
        strong = strong_times(log, self._event_types, self._spec.task.goal, self._spec.signals)
        return log.events["time"].copy(), strong

    def _part(self, log: EventLog, meanings: Meanings) -> WeighedLog:
        return WeighedLog(log, meanings.signals(log, self._running_times))

    def _note_waiting(self, users: Keys, log: EventLog, until: int) -> None:
        ahead = np.flatnonzero(log.events["time"] > until)[::-1]
        if len(ahead):
            owners = users[owners_of(log.offsets)[ahead]]
            self._waiting.update(zip(owners.tolist(), log.events["time"][ahead].tolist(), strict=True))
