"""One model version, kept up with the items and events that have come since it was trained."""

import threading
from dataclasses import dataclass, replace

from shortlist.bundle.files import Bundle
from shortlist.content.items import ItemContent
from shortlist.errors import VersionNotLoadedError
from shortlist.features import FeatureSet
from shortlist.following import StoreView
from shortlist.live.events import EventFollower
from shortlist.model import FirstStage
from shortlist.signals.interpreter import Interpreter
from shortlist.signals.meanings import Meanings
from shortlist.state import ModelState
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
        self._events = EventFollower(store, version, bundle)
        self._items = self._read_items(view, bundle.content(), bundle.first_stage(), bundle.manifest.revision)
        self._lock = threading.Lock()
        self._state = self._compose(self._items)

    @property
    def newest_event_time(self) -> int:
        return self._events.current[0].newest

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
        if self._events.is_behind(view.head):
            self._events.follow(view.head, self.state(view).interpreter)
            with self._lock:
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
        clock, statistics = self._events.current
        catalogue = items.view.catalogue
        interpreter = Interpreter(self._recipe, items.meanings, clock, items.content, catalogue.size)
        return ModelState(interpreter, items.first_stage, statistics.with_room(catalogue.size), catalogue).prepared()
