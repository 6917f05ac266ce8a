"""What a fitted first stage consists of."""

from collections.abc import Mapping
from dataclasses import dataclass

from shortlist.numeric.arrays import Floats
from shortlist.retrieval.embeddings import Embeddings
from shortlist.retrieval.index import Index
from shortlist.retrieval.tally import Links


@dataclass(frozen=True, slots=True)
class FirstStage:
    embeddings: Embeddings
    index: Index
    links: Mapping[str, Links]
    """By name: from items to items, and (`content`) from tokens to items."""
    token_heat: Floats
    """For each token, how much its items have been taken of late. 1 is the average item."""
