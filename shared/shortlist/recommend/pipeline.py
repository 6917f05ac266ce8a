"""The way of a request: four steps, the same in one process and across the four services."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shortlist.bundle.manifest import HORIZON, RANKER, Manifest
from shortlist.errors import UnavailableError, VersionNotLoadedError
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Doubles, Floats
from shortlist.recommend.stages import Candidates, Features, Ranking, UserRequest
from shortlist.retrieval.layout import BLEND
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist

logger = logging.getLogger(__name__)

IMPERSONAL = ("trending", "popular")
"""The orderings that are the same for every user."""

_HALF_SCORE_RANK = 10
"""Without a ranker, the candidate with this many ahead of it scores one half."""


@dataclass(frozen=True, slots=True)
class ServingPlan:
    """Which model version answers a request, and what orders its lists."""

    version: int
    manifest: Manifest
    ranker: str
    baseline: str | None
    """The first-stage score that orders the lists in the ranker's place, if one does."""

    @classmethod
    def for_version(cls, version: int, manifest: Manifest, baseline: str | None = None, ranker: str = HORIZON) -> Self:
        """Return the plan for a version. An experiment's `baseline` overrides the one that training chose."""
        return cls(version, manifest, ranker, baseline or manifest.rankers[ranker].baseline)


@dataclass(frozen=True, slots=True)
class Scored:
    """A batch of shortlists, and as much as the stages could say about them."""

    plan: ServingPlan
    """The plan as it was carried out: a stage that had to be skipped leaves a baseline in it."""
    user_batch: UserBatch
    shortlist: Shortlist
    degraded: bool = False
    matrix: Floats | None = None
    ranker_scores: Floats | None = None

    def rows(self, user: int) -> slice:
        return slice(self.shortlist.offsets[user], self.shortlist.offsets[user + 1])

    def is_personal(self, user: int) -> bool:
        return self.ordering(user) not in IMPERSONAL

    def scores(self, user: int) -> Doubles:
        """Return a score from 0 to 1 for each of a user's candidates."""
        ordering = self.ordering(user)
        if ordering == RANKER and self.ranker_scores is not None:
            probabilities: Doubles = 1 / (1 + np.exp(-self.ranker_scores[self.rows(user)].astype(np.float64)))
            return probabilities
        return _scores_from_ranks(
            self.shortlist.scores[self.plan.manifest.score_names.index(ordering), self.rows(user)]
        )

    def ordering(self, user: int) -> str:
        """Return what orders a user's candidates: the ranker, or the name of a first-stage score."""
        ordering = self.plan.baseline or RANKER
        return ordering if self.user_batch.is_known(user) else ordering_for_strangers(ordering)


@dataclass(frozen=True, slots=True)
class Pipeline:
    features: Features
    candidates: Candidates
    ranking: Ranking

    def run(self, plan: ServingPlan, requests: Sequence[UserRequest], options: RetrievalOptions) -> Scored:
        """Score a shortlist for each user. Without the profiles there is no right answer, so that step may fail."""
        user_batch = self.features.user_batch(plan.version, requests)
        try:
            shortlist = self.candidates.shortlist(plan.version, user_batch, options)
        except UnavailableError as error:
            _skip("candidates", error)
            shortlist = self.features.trending(plan.version, user_batch, options)
            return Scored(replace(plan, baseline="trending"), user_batch, shortlist, degraded=True)
        if plan.baseline or not any(map(user_batch.is_known, range(len(requests)))):
            return Scored(plan, user_batch, shortlist)
        try:
            matrix = self.features.matrix(plan.version, plan.ranker, user_batch, shortlist)
            scores = self.ranking.scores(plan.version, plan.ranker, matrix)
        except UnavailableError as error:
            _skip("ranking", error)
            return Scored(replace(plan, baseline=BLEND), user_batch, shortlist, degraded=True)
        return Scored(plan, user_batch, shortlist, matrix=matrix, ranker_scores=scores)


def ordering_for_strangers(ordering: str) -> str:
    """Return what stands in for an ordering when nothing is known of the user: what is trending."""
    return ordering if ordering in IMPERSONAL else "trending"


def _scores_from_ranks(scores: Floats) -> Doubles:
    """Return scores from 0 to 1 that depend only on the order, since first-stage scores have no common scale."""
    by_rank = np.empty(len(scores))
    by_rank[np.argsort(-scores, kind="stable")] = _HALF_SCORE_RANK / (_HALF_SCORE_RANK + np.arange(len(scores)))
    return by_rank


def _skip(stage: str, error: UnavailableError) -> None:
    """Log a skipped stage, or raise if it is only still loading: the previous version can then answer in full."""
    if isinstance(error, VersionNotLoadedError):
        raise error
    logger.debug("Answering without %s: %s", stage, error)
