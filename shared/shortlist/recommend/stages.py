"""The three stages of a request, and the batches of arrays that pass between them.

The library implements each protocol, and a gRPC client implements it again by forwarding. Any call may raise
`UnavailableError`, or `VersionNotLoadedError` for a version that the stage does not hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from shortlist.data.queries import Relation
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats, Keys
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist


@dataclass(frozen=True, slots=True)
class UserRequest:
    """Whom a list is for. The id may be empty or unknown."""

    user_id: str
    session: Sequence[int] = ()
    """The keys of the items that were just viewed, oldest first."""
    excluded: Sequence[int] = ()
    """Item keys that the list must not hold."""


class Features(Protocol):
    def user_batch(self, version: int, requests: Sequence[UserRequest]) -> UserBatch:
        """Read the users' profiles."""

    def matrix(self, version: int, ranker: str, user_batch: UserBatch, shortlist: Shortlist) -> Floats:
        """Return the ranker's input: a row for each feature, and a column for each candidate."""

    def trending(self, version: int, user_batch: UserBatch, options: RetrievalOptions) -> Shortlist:
        """Return a shortlist of what is trending, for when the candidate service is down."""


class Candidates(Protocol):
    def shortlist(self, version: int, user_batch: UserBatch, options: RetrievalOptions) -> Shortlist:
        """Return a few hundred items that each user may be shown."""

    def related(
        self, version: int, user_batch: UserBatch, options: RetrievalOptions, relation: Relation, items: Keys
    ) -> Shortlist:
        """Return, for a batch of one user, the items most related to `items`, with one row of scores.

        An item that only fills up the list has the origin 0.
        """


class Ranking(Protocol):
    def scores(self, version: int, ranker: str, matrix: Floats) -> Floats:
        """Return a score for each column of the matrix."""

    def contributions(self, version: int, ranker: str, matrix: Floats) -> Floats:
        """Return how much each feature moved each score, in the shape of the matrix."""
