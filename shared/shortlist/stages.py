"""The three stages of a request, and the batches of arrays that pass between them.

The library implements each protocol, and a gRPC client implements it again by forwarding. Any call may raise
`UnavailableError`, or `VersionNotLoadedError` for a version that the stage does not hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from shortlist.columns import Pair
from shortlist.data.queries import Filter, Relation, Repeats
from shortlist.numeric.arrays import Floats, Keys, Offsets


@dataclass(frozen=True, slots=True)
class Visitor:
    """Whom a list is for. The id may be empty or unknown."""

    user_id: str
    session: Sequence[int] = ()
    """The keys of the items that were just viewed, oldest first."""
    excluded: Sequence[int] = ()
    """Item keys that the list must not hold."""


@dataclass(frozen=True, slots=True)
class Selection:
    """What the shortlist may hold."""

    count: int
    filters: tuple[Filter, ...] = ()
    repeats: Repeats = Repeats.DEFAULT
    extra: Sequence[int] = ()
    """Item keys that join every shortlist, whatever the sources and the rules above say."""
    explain: bool = False
    favoured: tuple[tuple[Filter, ...], ...] = ()
    """The filters of each boost. The best items that pass one join the shortlist, so that it has something to lift."""


@dataclass(frozen=True, slots=True)
class Tastes:
    """What a batch of users' profiles mean to one model version."""

    offsets: Offsets
    items: Keys
    """The distinct items in each history, the latest first."""
    pairs: Floats
    """A row for each of `items`, with the columns of `columns.Pair`."""
    users: Floats
    """A row for each user: the columns of `columns.User`, then the share of each event context."""
    traits: Keys
    """A row for each user: the tokens of their attributes, padded with 0."""
    seen_offsets: Offsets
    seen: Keys
    barred_offsets: Offsets
    barred: Keys
    """Disliked, returned or excluded by the request: never recommended."""
    browsed_offsets: Offsets
    browsed: Keys
    """Viewed, saved or put in the cart in the present visit: recommended only if the request allows repeats."""

    def is_known(self, user: int) -> bool:
        """Whether there is anything to make a personal list from: an item that they liked, or their attributes."""
        affinities = self.pairs[self.offsets[user] : self.offsets[user + 1], Pair.AFFINITY.value]
        return bool(np.count_nonzero(affinities) or np.count_nonzero(self.traits[user]))


@dataclass(frozen=True, slots=True)
class Shortlist:
    """Each user's candidates, in first-stage order."""

    offsets: Offsets
    items: Keys
    scores: Floats
    """A row for each of the sources' scores, and a column for each of `items`."""
    origins: Keys
    """For each of `items`, a bit for each source that proposed it."""
    causes: Keys
    """With `Selection.explain`, the item in the history that speaks most for each of `items`, or -1."""


class Features(Protocol):
    def tastes(self, version: int, visitors: Sequence[Visitor]) -> Tastes:
        """Read the users' profiles."""

    def matrix(self, version: int, tastes: Tastes, shortlist: Shortlist) -> Floats:
        """The ranker's input: a row for each feature, and a column for each candidate."""

    def trending(self, version: int, tastes: Tastes, selection: Selection) -> Shortlist:
        """A shortlist of what is trending, for when the candidate service is down."""


class Candidates(Protocol):
    def shortlist(self, version: int, tastes: Tastes, selection: Selection) -> Shortlist:
        """A few hundred items that each user may be shown."""

    def related(self, version: int, tastes: Tastes, selection: Selection, relation: Relation, items: Keys) -> Shortlist:
        """For a batch of one user, the items most related to `items`, with one row of scores.

        An item that only fills up the list has the origin 0.
        """


class Ranking(Protocol):
    def scores(self, version: int, matrix: Floats) -> Floats:
        """A score for each column of the matrix."""

    def contributions(self, version: int, matrix: Floats) -> Floats:
        """How much each feature moved each score, in the shape of the matrix."""
