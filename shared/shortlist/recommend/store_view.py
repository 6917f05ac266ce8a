"""What a request may know of the store without reading it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from shortlist.bundle.manifest import Manifest
from shortlist.data.catalogue import Catalogue
from shortlist.data.queries import Filter
from shortlist.data.records import Head, Registry, Schema
from shortlist.numeric.arrays import Keys


@dataclass(frozen=True, slots=True)
class StoreView:
    """The store as it stood at `head`, or a little later."""

    head: Head
    schema: Schema
    catalogue: Catalogue
    registry: Registry
    manifests: Mapping[int, Manifest]
    unreadable: Mapping[int, str] = field(default_factory=dict)
    """Why each of the registry's other versions has no manifest here."""
    epoch: int = 0
    """Rises with a restore or a failover, after which keys, revisions and versions may mean other things."""
    sequence: int = 0
    """Rises with each view of this process."""


class StoreViews(Protocol):
    """Gives views that are recent enough for a request. Any call may raise `UnavailableError`."""

    def current(self) -> StoreView:
        """Return a view that is at most a second or two old."""

    def view_with_keys(self, *keys: Keys | Sequence[int], filters: Sequence[Filter] = ()) -> StoreView:
        """Return a view that has these item keys and filters' attributes."""

    def view_with_ids(self, item_ids: Sequence[str]) -> StoreView:
        """Return a view with each of these items that the store has."""

    def catch_up(self) -> StoreView:
        """Return a view with every write that was committed before this call."""
