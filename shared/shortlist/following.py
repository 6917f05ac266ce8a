"""Follows the catalogue and the registry."""

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from shortlist.arrays import Keys
from shortlist.bundle.manifest import Manifest
from shortlist.catalogue import Catalogue
from shortlist.errors import UnavailableError
from shortlist.queries import Filter
from shortlist.records import Head, Registry, Schema
from shortlist.store import Store

STALE_AFTER = 1.5
"""Seconds. A change must show everywhere within two, so a copy that is older catches up before it is used."""

_LONGEST_WAIT = 10.0


@dataclass(frozen=True, slots=True)
class StoreView:
    """The store as it stood at `head`, or a little later."""

    head: Head
    schema: Schema
    catalogue: Catalogue
    registry: Registry
    manifests: Mapping[int, Manifest]


class Following:
    """Thread-safe. A process that only ranks needs no items, and its catalogue stays empty."""

    def __init__(self, store: Store) -> None:
        self.needs_items = False
        self.view: StoreView | None = None
        self._store = store
        self._read_at = 0.0
        self._lock = threading.Lock()

    @property
    def is_current(self) -> bool:
        return time.monotonic() - self._read_at < STALE_AFTER

    def current(self) -> StoreView:
        """A view that is not stale."""
        return self.view if self.is_current and self.view else self.catch_up()

    def holding(self, *keys: Keys | Sequence[int], filters: Sequence[Filter] = ()) -> StoreView:
        """A view with these items and attributes, which a caller that is a little ahead may have named."""
        view = self.current()
        newest = max([np.asarray(some).max() for some in keys if len(some)], default=-1)
        if newest >= view.catalogue.size or any(rule.attribute not in view.catalogue.columns for rule in filters):
            view = self.catch_up()
        if newest >= view.catalogue.size:
            raise UnavailableError("The store was replaced while the request was under way: try again.")
        return view

    def knowing(self, item_ids: Sequence[str]) -> StoreView:
        """A view with each of these items that the store has, even if it came a moment ago."""
        view = self.current()
        return self.catch_up() if len(view.catalogue.ids.known(item_ids)) < len(item_ids) else view

    def catch_up(self) -> StoreView:
        """A view with every write that was committed before this call."""
        asked_at = time.monotonic()
        if not self._lock.acquire(timeout=_LONGEST_WAIT):
            raise UnavailableError("The catalogue is still catching up with the store: try again shortly.")
        try:
            if self.view is None or self._read_at < asked_at:
                read_at = time.monotonic()
                self.view = self._next(self.view, self._store.head())
                self._read_at = read_at
            return self.view
        finally:
            self._lock.release()

    def _next(self, old: StoreView | None, head: Head) -> StoreView:
        if old and head == old.head:
            return old
        if old is None or head.store_uuid != old.head.store_uuid or head.revision < old.head.revision:
            schema = self._store.schema()
            return StoreView(head, schema, self._catalogue(Catalogue(), 0, head, schema), *self._models({}))
        schema = old.schema if head.schema_revision == old.head.schema_revision else self._store.schema()
        catalogue = old.catalogue
        if (head.items_revision, head.curated, schema.item_kinds) != (
            old.head.items_revision,
            old.head.curated,
            old.schema.item_kinds,
        ):
            same_kinds = old.schema.item_kinds.items() <= schema.item_kinds.items()
            catalogue = self._catalogue(catalogue, old.head.revision if same_kinds else 0, head, schema)
        same_models = head.registry_revision == old.head.registry_revision
        return StoreView(
            head, schema, catalogue, *((old.registry, old.manifests) if same_models else self._models(old.manifests))
        )

    def _catalogue(self, catalogue: Catalogue, after: int, head: Head, schema: Schema) -> Catalogue:
        return (
            catalogue.updated(self._store.items(after), schema.item_kinds, head.curated)
            if self.needs_items
            else catalogue
        )

    def _models(self, known: Mapping[int, Manifest]) -> tuple[Registry, Mapping[int, Manifest]]:
        registry = self._store.models.registry()
        return registry, {
            model.version: known.get(model.version) or Manifest.parse(model.manifest) for model in registry.models
        }
