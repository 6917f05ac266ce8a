"""Follows the catalogue and the registry."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from shortlist.bundle.checks import read_manifest
from shortlist.bundle.manifest import Manifest
from shortlist.data.catalogue import Catalogue
from shortlist.data.queries import Filter
from shortlist.data.records import Head, ItemRows, Registry, Schema
from shortlist.errors import ShortlistError, UnavailableError
from shortlist.live.pacing import is_large_change, paced
from shortlist.numeric.arrays import Keys
from shortlist.recommend.store_view import StoreView
from shortlist.store import Store
from shortlist.store.item_changes import withdrawn_after
from shortlist.store.lineage import timeline_of

logger = logging.getLogger(__name__)

STALE_AFTER = 1.5
"""Seconds. A change must show everywhere within two, so a copy that is older catches up before it is used."""
POLL_SECONDS = 0.25

_MAX_WAIT = 10.0


class StoreFollower:
    """Thread-safe. A process that only ranks needs no items, and its catalogue stays empty."""

    def __init__(self, store: Store) -> None:
        self.needs_items = False
        self.is_polled = False
        """Whether a background thread calls `poll`, so that requests can leave a large change to it."""
        self.view: StoreView | None = None
        self._store = store
        self._read_at = 0.0
        self._fresh_at = 0.0
        """As `_read_at`, but it also moves while a large change is read and the old view is kept safe to use."""
        self._timeline: str | None = ""
        self._timeline_read_at = 0.0
        self._lock = threading.Lock()
        self._waiting: set[int] = set()
        """The threads that are in `catch_up`."""

    @property
    def is_current(self) -> bool:
        return time.monotonic() - self._fresh_at < STALE_AFTER

    def current(self) -> StoreView:
        """Return a view that is not stale."""
        return self.view if self.is_current and self.view else self.catch_up()

    def view_with_keys(self, *keys: Keys | Sequence[int], filters: Sequence[Filter] = ()) -> StoreView:
        """Return a view with these items and attributes, which a caller that is a little ahead may have named."""
        view = self.current()
        newest = max([np.asarray(some).max() for some in keys if len(some)], default=-1)
        if newest >= view.catalogue.size or any(rule.attribute not in view.catalogue.columns for rule in filters):
            view = self.catch_up()
        if newest >= view.catalogue.size:
            raise UnavailableError("The store was replaced while the request was under way", "try again.")
        return view

    def view_with_ids(self, item_ids: Sequence[str]) -> StoreView:
        """Return a view with each of these items that the store has, even if it came a moment ago."""
        view = self.current()
        known = len(view.catalogue.ids.known(item_ids))
        if known == len(item_ids) or (head := self._store.head()) == view.head:
            return view
        if not _has_forked(view.head, head) and self._is_large(view.head, head):
            stored = self._store.item_attributes(item_ids)
            if sum(item_id in stored for item_id in item_ids) == known:
                return view
        return self.catch_up()

    def catch_up(self) -> StoreView:
        """Return a view with every write that was committed before this call.

        No read is paced while the caller waits.
        """
        self._waiting.add(threading.get_ident())
        try:
            return self.poll()
        finally:
            self._waiting.discard(threading.get_ident())

    def poll(self) -> StoreView:
        """Catch up as `catch_up` does, but from a background thread, which lets a large change be read slowly."""
        asked_at = time.monotonic()
        if not self._lock.acquire(timeout=_MAX_WAIT):
            raise UnavailableError("The catalogue is still catching up with the store", "try again shortly.")
        try:
            if self.view is None or self._read_at < asked_at:
                read_at = time.monotonic()
                view = self.view = self._next(self.view, self._store.head())
                self._read_at, self._fresh_at = read_at, max(read_at, self._fresh_at)
                return view
            return self.view
        finally:
            self._lock.release()

    def _next(self, old: StoreView | None, head: Head) -> StoreView:
        timeline = self._read_timeline(old is None or _followed(head) != _followed(old.head))
        if old is None or _has_forked(old.head, head) or timeline != self._timeline:
            if old:
                logger.warning("The store was restored or has failed over, so it is being read again.")
            # The head is read again, in case the first reading was the old server's last answer.
            head, schema = self._store.head(), self._store.schema()
            catalogue = Catalogue()
            if self.needs_items:
                catalogue = catalogue.updated(self._store.items(0), schema.item_kinds, head.curated)
            epoch = old.epoch + 1 if old else 0
            view = StoreView(head, schema, catalogue, *self._models(None), epoch, self._next_sequence())
            self._timeline = timeline
            return view
        if head == old.head:
            return old
        schema = old.schema if head.schema_revision == old.head.schema_revision else self._store.schema()
        catalogue = self._catalogue(old, head, schema)
        same_models = head.registry_revision == old.head.registry_revision
        models = (old.registry, old.manifests, old.unreadable) if same_models else self._models(old)
        return StoreView(head, schema, catalogue, *models, old.epoch, self._next_sequence())

    def _next_sequence(self) -> int:
        return self.view.sequence + 1 if self.view else 0

    def _read_timeline(self, has_news: bool) -> str | None:
        """Return the database's timeline.

        A promoted standby may have lost commits and taken as many others, which the head would not show.
        """
        if self._timeline is None or not (has_news or time.monotonic() - self._timeline_read_at > POLL_SECONDS):
            return self._timeline
        timeline = timeline_of(self._store.database)
        if timeline == self._timeline:
            self._timeline_read_at = time.monotonic()
        return timeline

    def _is_large(self, old: Head, head: Head) -> bool:
        changed = head.items_revision != old.items_revision
        return self.is_polled and changed and is_large_change(self._store, old.revision)

    def _catalogue(self, old: StoreView, head: Head, schema: Schema) -> Catalogue:
        before = old.head.items_revision, old.head.curated, old.schema.item_kinds
        if not self.needs_items or (head.items_revision, head.curated, schema.item_kinds) == before:
            return old.catalogue
        after = old.head.revision if old.schema.item_kinds.items() <= schema.item_kinds.items() else 0
        if not (self.is_polled and is_large_change(self._store, after)):
            return old.catalogue.updated(self._store.items(after), schema.item_kinds, head.curated)
        catalogue = old.catalogue.updated(self._beside_requests(old, after), schema.item_kinds, head.curated)
        return catalogue.withdrawing(withdrawn_after(self._store.database, head.revision))

    def _beside_requests(self, view: StoreView, after: int) -> Iterator[ItemRows]:
        """Yield the changed items slowly. Requests go on with the old view, which loses each item that is withdrawn."""
        revision, checked_at = view.head.revision, 0.0
        for rows in paced(self._store.items(after), lambda: bool(self._waiting)):
            if (now := time.monotonic()) - checked_at > POLL_SECONDS:
                head = self._store.head()
                catalogue = view.catalogue.withdrawing(withdrawn_after(self._store.database, revision))
                view = self.view = replace(view, catalogue=catalogue, sequence=view.sequence + 1)
                revision, checked_at, self._fresh_at = head.revision, now, now
            yield rows

    def _models(self, old: StoreView | None) -> tuple[Registry, Mapping[int, Manifest], Mapping[int, str]]:
        """Read the registry and its manifests. One of a newer release leaves the other versions usable."""
        registry, manifests, unreadable = self._store.models.registry(), {}, {}
        for model in registry.models:
            try:
                manifests[model.version] = (old and old.manifests.get(model.version)) or read_manifest(model)
            except ShortlistError as error:
                unreadable[model.version] = str(error)
        return registry, manifests, unreadable


def _followed(head: Head) -> tuple[int, int, int]:
    return head.items_revision, head.schema_revision, head.registry_revision


def _has_forked(old: Head, new: Head) -> bool:
    """Return whether the new head cannot have come from the old one, since each write takes a later revision."""
    moves = zip(_followed(old), _followed(new), strict=True)
    rewritten = any(later != earlier and later <= old.revision for earlier, later in moves)
    return new.store_uuid != old.store_uuid or new.revision < old.revision or rewritten
