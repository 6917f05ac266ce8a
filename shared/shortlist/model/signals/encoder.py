"""Reads events and profiles the way one model version does, at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from pyroaring import BitMap

from shortlist.data.event_log import EVENT, EventLog
from shortlist.data.log_time import LogTime
from shortlist.data.profile import Profile, log_of
from shortlist.data.times import wall_clock
from shortlist.model.columns import UserColumn
from shortlist.model.content.items import ItemContent
from shortlist.model.signals.aggregates import Recency, sum_pairs, sum_users
from shortlist.model.signals.meanings import SESSION_VIEW, Meanings
from shortlist.model.signals.visits import browsed_in_present_visits, present_moment
from shortlist.model.spec import ModelSpec
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats, Keys, Offsets, Records, offsets_of


@dataclass(frozen=True)
class EventEncoder:
    spec: ModelSpec
    meanings: Meanings
    log_time: LogTime
    content: ItemContent
    catalogue_size: int

    def signals(self, log: EventLog) -> Records:
        """Return a `SIGNAL` for each event."""
        return self.meanings.signals(log, self.content.running_times, self.log_time.ages(log.events["time"]))

    def pairs(self, log: EventLog, signals: Records) -> tuple[Offsets, Keys, Floats]:
        """Return each user's distinct items, with the columns of `PairColumn`."""
        return sum_pairs(log.offsets, log.events, signals, self._recency, self.catalogue_size)

    def user_batch(self, profiles: Sequence[Profile], excluded: Sequence[Sequence[int]] | None = None) -> UserBatch:
        """Encode profiles as the batch that sources and features read.

        `excluded` has, for each, further items to block.
        """
        log = log_of(profiles)
        signals, totals = self.signals(log), np.array([profile.total for profile in profiles], np.int64)
        users = sum_users(log.offsets, log.events, signals, self.meanings.context_flags(log.contexts), totals)
        first_times = [profile.first_time if profile.total else self.log_time.newest for profile in profiles]
        users[:, UserColumn.SINCE_FIRST.value] = self.log_time.ages(np.array(first_times, np.int64))
        spans = zip(profiles, pairwise(log.offsets.tolist()), strict=True)
        blocked = [self.meanings.blocked(profile, signals[start:end]) for profile, (start, end) in spans]
        for items, further in zip(blocked, excluded or (), strict=False):
            items.update(further)
        seen = [self.meanings.seen(profile) for profile in profiles]
        browsed = browsed_in_present_visits(log.offsets, log.events, signals, self.log_time.newest, wall_clock())
        attribute_tokens = self.spec.users.tokens([profile.attributes for profile in profiles])
        return UserBatch(*self.pairs(log, signals), users, attribute_tokens, *_batch(seen), *_batch(blocked), *browsed)

    def with_session(self, profile: Profile, items: Sequence[int], event_type: int = SESSION_VIEW) -> Profile:
        """Return the profile as if the user had just viewed these items, in this order."""
        if not items:
            return profile
        latest = max([self.log_time.newest, *profile.events["time"][-1:].tolist()])
        events = np.zeros(len(items), EVENT)
        events["time"] = max(latest, present_moment(latest, wall_clock())) + 1 + np.arange(len(items))
        events["item"], events["type"], events["value"] = items, event_type, np.nan
        return profile.merged(Profile.from_events(events, [""]))

    @cached_property
    def _recency(self) -> Recency:
        return Recency.from_settings(self.spec.lightfm, self.log_time.span / self.log_time.unit)


def _batch(sets: Sequence[BitMap]) -> tuple[Offsets, Keys]:
    keys = np.frombuffer(bytearray().join([items.to_array() for items in sets]), np.int32)
    return offsets_of(map(len, sets)), keys
