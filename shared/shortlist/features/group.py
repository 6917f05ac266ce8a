"""What a group of features is.

A feature must keep its meaning from one window to the next: a share, ratio, rank, z-score or age in time units, never
a raw count of the whole log or a raw LightFM score.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shortlist.data.queries import ReasonKind
from shortlist.model.spec import ModelSpec
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats
from shortlist.retrieval.shortlist import Shortlist


class Feature(NamedTuple):
    name: str
    reason: ReasonKind | None = None
    """The reason that this feature's contribution to a score counts toward."""


@dataclass(frozen=True, slots=True)
class Group:
    features: Callable[[ModelSpec], Sequence[Feature]]
    fill: Callable[[ModelState, UserBatch, Shortlist, Floats], None]
    """Writes a row for each feature."""
