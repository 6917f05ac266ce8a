"""The way of a request: four steps, the same in one process and across the four services."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shortlist.bundle.manifest import RANKER, Manifest
from shortlist.errors import UnavailableError, VersionNotLoadedError
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Doubles, Floats
from shortlist.recommend.stages import Candidates, Features, Ranking, UserRequest
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist

logger = logging.getLogger(__name__)

_HALF_SCORE_PLACE = 10


@dataclass(frozen=True, slots=True)
class Scored:
    """A batch of shortlists, and as much as the stages could say about them."""

    manifest: Manifest
    user_batch: UserBatch
    shortlist: Shortlist
    ordering: str
    """The manifest's, unless a stage had to be skipped."""
    degraded: bool = False
    matrix: Floats | None = None
    ranker_scores: Floats | None = None

    def rows(self, user: int) -> slice:
        return slice(self.shortlist.offsets[user], self.shortlist.offsets[user + 1])

    def is_personal(self, user: int) -> bool:
        return self.ordering not in ("trending", "popular") and self.user_batch.is_known(user)

    def scores(self, user: int) -> Doubles:
        """From 0 to 1, for each of a user's candidates. A stranger's are by what is trending."""
        ordering = self.ordering if self.is_personal(user) or self.ordering == "popular" else "trending"
        if ordering == RANKER and self.ranker_scores is not None:
            chances: Doubles = 1 / (1 + np.exp(-self.ranker_scores[self.rows(user)].astype(np.float64)))
            return chances
        return _by_place(self.shortlist.scores[self.manifest.score_names.index(ordering), self.rows(user)])


@dataclass(frozen=True, slots=True)
class Pipeline:
    features: Features
    candidates: Candidates
    ranking: Ranking

    def run(
        self, version: int, manifest: Manifest, requests: Sequence[UserRequest], options: RetrievalOptions
    ) -> Scored:
        """Score a shortlist for each visitor. Without the profiles there is no right answer, so that step may fail."""
        user_batch = self.features.user_batch(version, requests)
        try:
            shortlist = self.candidates.shortlist(version, user_batch, options)
        except UnavailableError as error:
            _skip("candidates", error)
            return Scored(manifest, user_batch, self.features.trending(version, user_batch, options), "trending", True)
        if manifest.ordering != RANKER or not any(map(user_batch.is_known, range(len(requests)))):
            return Scored(manifest, user_batch, shortlist, manifest.ordering)
        try:
            matrix = self.features.matrix(version, user_batch, shortlist)
            return Scored(manifest, user_batch, shortlist, RANKER, False, matrix, self.ranking.scores(version, matrix))
        except UnavailableError as error:
            _skip("ranking", error)
            return Scored(manifest, user_batch, shortlist, "blend", True)


def _by_place(scores: Floats) -> Doubles:
    """First-stage scores have no common scale, so their order stands in for them."""
    by_place = np.empty(len(scores))
    by_place[np.argsort(-scores, kind="stable")] = _HALF_SCORE_PLACE / (_HALF_SCORE_PLACE + np.arange(len(scores)))
    return by_place


def _skip(stage: str, error: UnavailableError) -> None:
    """A stage that is only still loading is no reason to degrade: the previous version can answer in full."""
    if isinstance(error, VersionNotLoadedError):
        raise error
    logger.debug("Answering without %s: %s", stage, error)
