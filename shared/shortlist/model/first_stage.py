"""What a fitted first stage consists of."""

from collections.abc import Mapping
from dataclasses import dataclass

from shortlist.model.embeddings import Embeddings
from shortlist.model.index import Index
from shortlist.model.item_graph import ItemGraph
from shortlist.numeric.arrays import Floats


@dataclass(frozen=True, slots=True)
class FirstStage:
    embeddings: Embeddings
    index: Index
    links: Mapping[str, ItemGraph]
    """By name: from items to items, and (`content`) from tokens to items."""
    token_popularity: Floats
    """For each token, how much its items have been taken of late. 1 is the average item."""
