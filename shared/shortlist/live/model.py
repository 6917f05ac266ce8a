"""One model version, kept up with the items and events that have come since it was trained."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace

from shortlist.bundle.files import Bundle
from shortlist.data.records import ItemRows
from shortlist.errors import VersionNotLoadedError
from shortlist.features import FeatureSet
from shortlist.live.events import EventFollower
from shortlist.live.pacing import is_large_change, paced
from shortlist.model.content.items import ItemContent
from shortlist.model.first_stage import FirstStage
from shortlist.model.signals.encoder import EventEncoder
from shortlist.model.signals.meanings import Meanings
from shortlist.model.state import ModelState
from shortlist.recommend.store_view import StoreView
from shortlist.store import Store


@dataclass(frozen=True, slots=True)
class _Items:
    """What follows the catalogue."""

    view: StoreView
    meanings: Meanings
    content: ItemContent
    first_stage: FirstStage
    encoded: int
    """The revision up to which changed items are in the content and the embeddings."""

    @property
    def is_behind(self) -> bool:
        return self.view.head.items_revision > self.encoded

    def with_room(self, size: int) -> "_Items":
        first_stage = replace(self.first_stage, embeddings=self.first_stage.embeddings.with_room(size))
        return replace(self, content=self.content.with_room(size), first_stage=first_stage)


class LiveModel:
    """A few changed items are followed by whoever needs them first; many, and all events, in the background."""

    def __init__(self, store: Store, version: int, bundle: Bundle, view: StoreView) -> None:
        self._store = store
        self._spec = bundle.spec()
        self.features = FeatureSet(self._spec)
        rankers = bundle.manifest.rankers.items()
        self.feature_rows = {name: self.features.rows_of(ranker.features) for name, ranker in rankers}
        self._events = EventFollower(store, version, bundle)
        meanings = Meanings(self._spec, view.schema.event_types)
        items = _Items(view, meanings, bundle.content(), bundle.first_stage(), bundle.manifest.revision)
        self._items = items.with_room(view.catalogue.size)
        self._is_encoding = False
        self._lock = threading.Lock()
        self._state = self._compose(self._items)

    @property
    def newest_event_time(self) -> int:
        return self._events.current[0].newest

    def state(self, view: StoreView) -> ModelState:
        """Return the model's state, with all the items and event types of the view.

        After a large change, attributes wait for `follow_items`.
        """
        if self._lacks(view):
            with self._lock:
                if self._lacks(view):
                    items = self._with_view(self._items, view)
                    if items.is_behind and not self._is_encoding and not is_large_change(self._store, items.encoded):
                        items = self._encoded(items, self._store.items(items.encoded))
                    self._publish(items)
        return self._state

    def follow_items(self, view: StoreView, beside_requests: bool) -> None:
        """Encode a change that was too large for a request to wait for. For one thread only."""
        self.state(view)
        with self._lock:
            items = self._items
            self._is_encoding = items.is_behind
        if items.is_behind:
            try:
                blocks = self._store.items(items.encoded)
                items = self._encoded(items, paced(blocks) if beside_requests else blocks)
                with self._lock:
                    self._publish(self._with_view(items, self._items.view))
            finally:
                self._is_encoding = False

    def follow_events(self, view: StoreView) -> None:
        """Bring the item statistics up to the store, if the view shows that it has moved. For one thread only."""
        if self._events.is_behind(view.head):
            self._events.follow()
            with self._lock:
                self._state = self._compose(self._items)

    def _lacks(self, view: StoreView) -> bool:
        own = self._items.view
        if view.epoch != own.epoch:
            raise VersionNotLoadedError(
                "The store was restored or has failed over, and its model is loading", "try again shortly."
            )
        return view.sequence > own.sequence and (view.catalogue is not own.catalogue or view.schema is not own.schema)

    def _with_view(self, items: _Items, view: StoreView) -> _Items:
        """Return the items with room for the view's new ones, which have no attributes until they are encoded."""
        meanings = Meanings(self._spec, view.schema.event_types)
        return replace(items.with_room(view.catalogue.size), view=view, meanings=meanings)

    def _encoded(self, items: _Items, blocks: Iterable[ItemRows]) -> _Items:
        for rows in blocks:
            items = items.with_room(int(rows.keys[-1]) + 1)
            content = items.content
            content.write(rows, self._spec.items, self._spec.signals.watch)
            items.first_stage.embeddings.write(rows.keys, content.tokens)
        return replace(items, encoded=items.view.head.revision)

    def _publish(self, items: _Items) -> None:
        # In this order, so that a thread which finds nothing lacking gets the new state.
        self._state = self._compose(items)
        self._items = items

    def _compose(self, items: _Items) -> ModelState:
        log_time, statistics = self._events.current
        catalogue = items.view.catalogue
        encoder = EventEncoder(self._spec, items.meanings, log_time, items.content, catalogue.size)
        return ModelState(encoder, items.first_stage, statistics.with_room(catalogue.size), catalogue).prepared()
