"""The clock and the item statistics of one model version, kept up with the stored events."""

from dataclasses import replace

import numpy as np

from shortlist.bundle.files import Bundle
from shortlist.profile import log_of
from shortlist.records import Head
from shortlist.signals.interpreter import Interpreter
from shortlist.statistics import ItemStatistics
from shortlist.store import Store


class EventFollower:
    """For one thread only. Others may read `current` at any time."""

    def __init__(self, store: Store, version: int, bundle: Bundle) -> None:
        self._store = store
        self._revision = bundle.manifest.revision
        clock = bundle.clock()
        self.current = clock, ItemStatistics.of(store.models.statistics(version), clock.now)

    def is_behind(self, head: Head) -> bool:
        return head.events_revision > self._revision

    def follow(self, head: Head, interpreter: Interpreter) -> None:
        """Bring `current` up to the head. The interpreter must know every item and event type of that revision."""
        clock, statistics = self.current
        # The table is written in place, so nothing is added until every block has been read: a failed read can repeat.
        blocks = [(log_of(profiles), new) for profiles, new in self._store.new_events(self._revision, head.revision)]
        clock = clock.after(np.concatenate([[clock.newest], *(new.events["time"] for _, new in blocks)]))
        interpreter = replace(interpreter, clock=clock)
        statistics = statistics.with_room(interpreter.catalogue_size)
        for log, new in blocks:
            statistics = statistics.added(log, interpreter.signals(log), log.among(new), clock)
        self.current, self._revision = (clock, statistics), head.revision
