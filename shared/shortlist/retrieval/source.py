"""What a candidate source is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shortlist.data.queries import ReasonKind
from shortlist.model.spec import ModelSpec
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits, Floats, Keys, Offsets


class SourceResult(NamedTuple):
    """What a source makes of a batch of users."""

    proposals: Keys
    """A row for each user, best first, padded with -1."""
    score: Callable[[Offsets, Keys, Floats], None]
    """Given the merged shortlist, fills a row with the source's score, and then a row for each of its details."""


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    """Also the name of its quota, and of its score."""
    reason: ReasonKind
    retrieve: Callable[[ModelState, UserBatch, Bits, int], SourceResult]
    """Takes a row of eligible items for each user, and how many to propose."""
    details: Callable[[ModelSpec], Sequence[str]] = lambda _: ()
    """The names of further figures for the ranker. They must keep their meaning from one fit to the next."""
    comparable: bool = True
    """Whether the score keeps its meaning too. If not, the ranker sees only its z-score and rank."""
