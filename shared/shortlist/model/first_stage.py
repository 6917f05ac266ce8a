"""What a fitted first stage consists of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from shortlist.model.embeddings import Embeddings
from shortlist.model.index import Index
from shortlist.model.item_graph import ItemGraph
from shortlist.numeric.arrays import Array, Floats

Fitted = TypeVar("Fitted")


@dataclass(frozen=True, slots=True)
class FirstStage:
    embeddings: Embeddings
    """LightFM's. Besides their source, related items and the catalogue's new items depend on them."""
    index: Index
    source_arrays: Mapping[str, Mapping[str, Array]]
    """By source, the named arrays that its fitter made. Only the source knows what they mean."""
    token_popularity: Floats
    """For each attribute token, how much its items have been taken of late. 1 is the average item."""
    taken_together: ItemGraph | None = None
    """The graph of items taken in one visit. A first stage that only makes a window's examples has none."""

    def fitted(self, source: str, kind: Callable[..., Fitted]) -> Fitted:
        """Return a source's arrays as the dataclass that its fitter returned."""
        return kind(**self.source_arrays[source])


def arrays_of(fitted: Any) -> dict[str, Array]:
    """Return the fields of a dataclass of arrays, by name."""
    return {field.name: getattr(fitted, field.name) for field in fields(fitted)}
