"""A snapshot of the store, prepared once for all the windows of a training."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shortlist.data.catalogue import Catalogue
from shortlist.data.event_log import EventLog
from shortlist.data.log_time import LogTime
from shortlist.data.profile import Profile
from shortlist.data.records import Snapshot
from shortlist.data.times import HOUR, NO_TIME, parse_duration
from shortlist.model.content.items import ItemContent
from shortlist.model.item_statistics import ItemStatistics, WeighedLog
from shortlist.model.signals.calibration import Calibration
from shortlist.model.signals.encoder import EventEncoder
from shortlist.model.signals.meanings import Meanings, strong_times
from shortlist.model.spec import ModelSpec, Task
from shortlist.numeric.arrays import Array, Flags, Keys, Records, Times, owners_of
from shortlist.retrieval.layout import source_specs
from shortlist.settings import Settings
from shortlist_trainer.dataset.vocabulary import learn_user_vocabulary, learn_vocabulary

_MAX_CONTEXTS = 12
_CONTEXT_SHARES = (0.01, 0.99)
"""An event attribute's value is worth a feature if its share of the events is in this range."""

_INITIAL_LOAD_TIME = HOUR
"""Items listed within this time of the first one are the initial catalogue, which may be loaded in many calls."""


@dataclass(frozen=True)
class DatasetAsOf:
    """A training set: the events up to a cutoff, encoded as a model trained at that moment would encode them."""

    dataset: "Dataset"
    log: EventLog
    encoder: EventEncoder
    signals: Records

    @cached_property
    def statistics(self) -> ItemStatistics:
        log_time, part = self.encoder.log_time, WeighedLog(self.log, self.signals)
        if not log_time.is_complete:
            log = self.log.where(self.log.events["time"] <= log_time.newest)
            part = WeighedLog(log, self.encoder.signals(log))
        return ItemStatistics.empty(log_time.now).with_room(self.dataset.catalogue.size).updated(log_time, part)

    @cached_property
    def users_by_item(self) -> Array:
        """How many users had each item."""
        return np.bincount(self.encoder.pairs(self.log, self.signals)[1], minlength=self.dataset.catalogue.size)

    def profile(self, user: int) -> Profile:
        profile = Profile.from_events(self.log.of_user(user), self.log.contexts)
        return replace(profile, attributes=self.dataset.snapshot.user_attributes.get(user, {}))


@dataclass(frozen=True)
class Dataset:
    """The whole log and catalogue, with the spec of the model that is trained on them."""

    snapshot: Snapshot
    timestamps: Times
    """The times of the events, in order."""
    spec: ModelSpec
    catalogue: Catalogue
    content: ItemContent

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot, timestamps: Times, task: Task, settings: Settings) -> "Dataset":
        schema, users = snapshot.schema, list(snapshot.user_attributes.values())
        calibration = Calibration(snapshot.log, schema.event_types, lambda: snapshot.items, settings.signals)
        spec = ModelSpec(
            task=task,
            time_unit=parse_duration(settings.training.time_unit) if settings.training.time_unit else task.horizon,
            sources=source_specs(settings),
            signals=calibration.settled(task.goal),
            lightfm=settings.lightfm,
            retrieval=settings.retrieval,
            rating_range=calibration.rating_range(),
            stocked_at=_stocked_at(snapshot),
            contexts=_contexts(snapshot.log),
            items=learn_vocabulary([row for rows in snapshot.items for row in rows.attributes], schema.item_kinds),
            users=learn_user_vocabulary(users if settings.lightfm.user_features else [], schema.user_kinds),
        )
        catalogue = Catalogue().updated(snapshot.items, {}, snapshot.head.curated)
        content = ItemContent.empty(spec.items).with_room(catalogue.size)
        for rows in snapshot.items:
            content.write(rows, spec.items, spec.signals.watch)
        return cls(snapshot, timestamps, spec, catalogue, content)

    @cached_property
    def whole(self) -> DatasetAsOf:
        return self._train_set(self.snapshot.log, self.timestamps)

    @cached_property
    def owners(self) -> Keys:
        """The user of each event."""
        return owners_of(self.snapshot.log.offsets)

    @cached_property
    def user_attribute_tokens(self) -> Keys:
        """The tokens of each user's attributes, a row for each user."""
        attributes = self.snapshot.user_attributes
        tokens = self.spec.users.tokens(list(attributes.values()))
        by_user = np.zeros((max(self.snapshot.log.users, max(attributes, default=0) + 1), tokens.shape[1]), np.int32)
        by_user[list(attributes)] = tokens
        return by_user

    @cached_property
    def _strong_times(self) -> Times:
        types = self.snapshot.schema.event_types
        return np.sort(strong_times(self.snapshot.log, types, self.spec.task.goal, self.spec.signals))

    def until(self, cutoff: int) -> DatasetAsOf:
        """Return the training set of the events up to and including the cutoff."""
        log = self.snapshot.log
        return self._train_set(
            log.where(log.events["time"] <= cutoff), self.timestamps[: self.timestamps.searchsorted(cutoff, "right")]
        )

    def on_offer(self, train_set: DatasetAsOf, cutoff: int) -> Flags:
        """Return which items could have been recommended at the cutoff.

        Whether an item is hidden today says nothing about then.
        """
        size, standing = self.catalogue.size, self.catalogue.standing
        dated = existed_by(cutoff, self.content.released_at[:size], standing["listed_at"], standing["available_from"])
        has_events = np.bincount(train_set.log.events["item"], minlength=size) > 0
        on_offer: Flags = (has_events | (standing["exists"] & dated)) & self.catalogue.in_season(cutoff)
        return on_offer

    def _train_set(self, log: EventLog, timestamps: Times) -> DatasetAsOf:
        strong = self._strong_times[: self._strong_times.searchsorted(timestamps[-1], "right")]
        log_time = LogTime.from_times(timestamps, strong, self.spec.time_unit)
        meanings = Meanings(self.spec, self.snapshot.schema.event_types)
        encoder = EventEncoder(self.spec, meanings, log_time, self.content, self.catalogue.size)
        return DatasetAsOf(self, log, encoder, encoder.signals(log))


def sorted_timestamps(log: EventLog) -> Times:
    """Return the times of a log's events, in order."""
    return np.sort(log.events["time"])


def existed_by(cutoff: int, *dates: Times) -> Flags:
    """Return, for each item, whether one of its dates shows that it existed at the cutoff."""
    known: Flags = np.any([(times != NO_TIME) & (times <= cutoff) for times in dates], axis=0)
    return known


def _stocked_at(snapshot: Snapshot) -> int:
    """Return when the initial catalogue had been loaded, or `NO_TIME` if no item was ever listed."""
    listings = np.concatenate([rows.listed_at[rows.listed_at != NO_TIME] for rows in snapshot.items])
    return int(listings[listings <= listings.min() + _INITIAL_LOAD_TIME].max()) if len(listings) else NO_TIME


def _contexts(log: EventLog) -> list[tuple[str, str]]:
    """Return the names and values of the event attributes that become features."""
    shares = Counter[tuple[str, str]]()
    for context, count in zip(log.contexts, np.bincount(log.events["context"]).tolist(), strict=False):
        shares.update(dict.fromkeys(json.loads(context or "{}").items(), count))
    min_count, max_count = (share * len(log.events) for share in _CONTEXT_SHARES)
    return sorted([pair for pair, count in shares.most_common() if min_count <= count <= max_count][:_MAX_CONTEXTS])
