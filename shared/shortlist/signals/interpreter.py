"""Reads events and profiles the way one model version does, at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pyroaring import BitMap

from shortlist.arrays import Floats, Keys, Offsets, Records, offsets_of
from shortlist.clock import Clock
from shortlist.columns import User
from shortlist.content.items import ItemContent
from shortlist.log import EVENT, UNTYPED, Log
from shortlist.profile import Profile, log_of
from shortlist.recipe import Recipe
from shortlist.signals.meanings import Meanings
from shortlist.signals.summing import Recency, sum_pairs, sum_users
from shortlist.signals.weighing import RatingScale, weigh
from shortlist.stages import Tastes


@dataclass(frozen=True)
class Interpreter:
    recipe: Recipe
    meanings: Meanings
    clock: Clock
    content: ItemContent
    catalogue_size: int

    def signals(self, log: Log) -> Records:
        """A `SIGNAL` for each event."""
        return self._weigh(log, self.meanings.contexts(log.contexts)[0])

    def pairs(self, log: Log, signals: Records) -> tuple[Offsets, Keys, Floats]:
        """Each user's distinct items, with the columns of `Pair`."""
        return sum_pairs(log.offsets, log.events, signals, self._recency, self.catalogue_size)

    def tastes(self, profiles: Sequence[Profile], excluded: Sequence[Sequence[int]] | None = None) -> Tastes:
        """What the profiles mean. `excluded` has, for each, further items to bar."""
        log = log_of(profiles)
        gradings, context_flags = self.meanings.contexts(log.contexts)
        signals = self._weigh(log, gradings)
        users = sum_users(log.offsets, log.events, signals, context_flags)
        users[:, User.EVENTS.value] = [profile.total for profile in profiles]
        first_times = [profile.first_time if profile.total else self.clock.newest for profile in profiles]
        users[:, User.SINCE_FIRST.value] = self.clock.ages(np.array(first_times, np.int64))
        barred = [self.meanings.barred(profile) for profile in profiles]
        for items, further in zip(barred, excluded or (), strict=False):
            items.update(further)
        seen = [self.meanings.seen(profile) for profile in profiles]
        traits = self.recipe.users.tokens([profile.attributes for profile in profiles])
        return Tastes(*self.pairs(log, signals), users, traits, *_batch(seen), *_batch(barred))

    def with_session(self, profile: Profile, items: Sequence[int]) -> Profile:
        """The profile as if the user had just taken these items, in this order."""
        if not items:
            return profile
        events = np.zeros(len(items), EVENT)
        start = max(self.clock.newest, *profile.events["time"][-1:].tolist(), profile.first_time)
        events["time"] = start + 1 + np.arange(len(items))
        events["item"], events["type"], events["value"] = items, UNTYPED, np.nan
        return profile.merged(Profile.of(events, [""]))

    def _weigh(self, log: Log, gradings: Records) -> Records:
        ages = self.clock.ages(log.events["time"])
        running_times = self.content.running_times
        return weigh(log.offsets, log.events, ages, self.meanings.table, gradings, running_times, self._scale)

    @cached_property
    def _scale(self) -> RatingScale:
        (lowest, highest), rating = self.recipe.rating_range, self.recipe.signals.rating
        return RatingScale(float(lowest), float(highest), rating.own_mean_from, float(rating.assumed_mean))

    @cached_property
    def _recency(self) -> Recency:
        return Recency.of(self.recipe.lightfm, self.clock.span / self.clock.horizon)


def _batch(sets: Sequence[BitMap]) -> tuple[Offsets, Keys]:
    keys = np.frombuffer(bytearray().join([items.to_array() for items in sets]), np.int32)
    return offsets_of(map(len, sets)), keys
