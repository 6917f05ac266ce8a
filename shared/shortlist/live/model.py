"""One model version, kept up with the items and events that have come since it was trained."""

import threading
from dataclasses import dataclass, replace

import numpy as np

from shortlist.bundle.files import Bundle
from shortlist.content.items import ItemContent
from shortlist.errors import VersionNotLoadedError
from shortlist.features import FeatureSet
from shortlist.following import StoreView
from shortlist.model import FirstStage
from shortlist.profile import log_of
from shortlist.signals.interpreter import Interpreter
from shortlist.signals.meanings import Meanings
from shortlist.state import ModelState
from shortlist.statistics import ItemStatistics
from shortlist.store import Store


@dataclass(frozen=True, slots=True)
class _Items:
    """What follows the catalogue."""

    view: StoreView
    meanings: Meanings
    content: ItemContent
    first_stage: FirstStage


class LiveModel:
    """Items are followed by whoever needs them first. Events are followed in the background, however long it takes."""

    def __init__(self, store: Store, version: int, bundle: Bundle, view: StoreView) -> None:
        self._store = store
        self._recipe = bundle.recipe()
        self.features = FeatureSet(self._recipe)
        names = self.features.names
        wanted = [feature.name for feature in bundle.manifest.features]
        self.feature_rows = None if wanted == names else [names.index(name) for name in wanted]
        """Which rows of today's matrix the bundle's ranker was trained on, if not all."""
        clock = bundle.clock()
        self._events_revision = bundle.manifest.revision
        self._events = clock, ItemStatistics.of(store.models.statistics(version), clock.now)
        self._items = self._read_items(view, bundle.content(), bundle.first_stage(), bundle.manifest.revision)
        self._lock = threading.Lock()
        self._state = self._compose(self._items)

    @property
    def newest_event_time(self) -> int:
        return self._events[0].newest

    def state(self, view: StoreView) -> ModelState:
        """With all the items and event types of the view."""
        if self._lacks(view):
            with self._lock:
                if self._lacks(view):
                    old = self._items
                    items = self._read_items(view, old.content, old.first_stage, old.view.head.revision)
                    # In this order, so that a thread which finds nothing lacking gets the new state.
                    self._state = self._compose(items)
                    self._items = items
        return self._state

    def follow_events(self, view: StoreView) -> None:
        """Add the events up to the view's revision, with the function that the trainer used. For one thread only."""
        if view.head.events_revision <= self._events_revision:
            return
        state = self.state(view)
        clock, statistics = self._events
        # The table is written in place, so nothing is added until every block has been read: a failed read can repeat.
        blocks = [
            (log_of(profiles), new)
            for profiles, new in self._store.new_events(self._events_revision, view.head.revision)
        ]
        clock = clock.after(np.concatenate([[clock.newest], *(new.events["time"] for _, new in blocks)]))
        interpreter = replace(state.interpreter, clock=clock)
        statistics = statistics.with_room(state.catalogue.size)
        for log, new in blocks:
            statistics = statistics.added(log, interpreter.signals(log), log.among(new), clock)
        with self._lock:
            self._events, self._events_revision = (clock, statistics), view.head.revision
            self._state = self._compose(self._items)

    def _lacks(self, view: StoreView) -> bool:
        own = self._items.view
        if view.head.store_uuid != own.head.store_uuid:
            raise VersionNotLoadedError("The store has been restored, and its model is loading: try again shortly.")
        return view.head.revision > own.head.revision and (
            view.catalogue is not own.catalogue or view.schema is not own.schema
        )

    def _read_items(self, view: StoreView, content: ItemContent, first_stage: FirstStage, after: int) -> _Items:
        content, embeddings = (
            content.with_room(view.catalogue.size),
            first_stage.embeddings.with_room(view.catalogue.size),
        )
        for rows in self._store.items(after) if view.head.items_revision > after else ():
            size = int(rows.keys[-1]) + 1
            content, embeddings = content.with_room(size), embeddings.with_room(size)
            content.write(rows, self._recipe.items, self._recipe.signals.watch)
            embeddings.write(rows.keys, content.tokens)
        meanings = Meanings(self._recipe, view.schema.event_types)
        return _Items(view, meanings, content, replace(first_stage, embeddings=embeddings))

    def _compose(self, items: _Items) -> ModelState:
        clock, statistics = self._events
        catalogue = items.view.catalogue
        interpreter = Interpreter(self._recipe, items.meanings, clock, items.content, catalogue.size)
        return ModelState(interpreter, items.first_stage, statistics.with_room(catalogue.size), catalogue).prepared()
