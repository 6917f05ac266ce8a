"""From a scored shortlist to the list that a caller gets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shortlist.data.catalogue import Catalogue
from shortlist.data.queries import Filter, ListQuery, Reason, Recommendations
from shortlist.data.times import wall_clock
from shortlist.errors import UnavailableError
from shortlist.numeric.arrays import Array, Doubles, Floats
from shortlist.numeric.kernels import best_places
from shortlist.recommend.pipeline import Pipeline, Scored, ServingPlan
from shortlist.recommend.reasons import BOOSTED, reasons_for
from shortlist.recommend.rules import VarietyCount, boost_factors
from shortlist.recommend.stages import UserRequest
from shortlist.recommend.store_view import StoreViews
from shortlist.retrieval.shortlist import RetrievalOptions


@dataclass(frozen=True, slots=True)
class ListBuilder:
    """One query, answered by one model version."""

    pipeline: Pipeline
    follower: StoreViews
    plan: ServingPlan
    query: ListQuery

    def answers(self, requests: Sequence[UserRequest]) -> list[Recommendations]:
        scored, catalogue = self._run(requests)
        if self.query.variety:
            return [self._varied(scored, user, user_request, catalogue) for user, user_request in enumerate(requests)]
        orders = (self._order(scored, user, self.query.count, catalogue) for user in range(len(requests)))
        return [self._answer(scored, user, *order, catalogue) for user, order in enumerate(orders)]

    def _run(self, requests: Sequence[UserRequest], further: tuple[Filter, ...] = ()) -> tuple[Scored, Catalogue]:
        query = self.query
        favoured = tuple(boost.filters for boost in query.boosts if boost.factor > 1)
        options = RetrievalOptions(query.count, query.filters + further, query.repeats, (), query.explain, favoured)
        scored = self.pipeline.run(self.plan, requests, options)
        return scored, self.follower.view_with_keys(scored.shortlist.items, scored.shortlist.causes).catalogue

    def _order(self, scored: Scored, user: int, count: int, catalogue: Catalogue) -> tuple[Array, Doubles]:
        """The user's best rows of the shortlist, and their scores."""
        rows, scores = scored.rows(user), scored.scores(user)
        if self.query.boosts:
            scores *= boost_factors(scored.shortlist.items[rows], self.query.boosts, catalogue, wall_clock())
        order = best_places(scores, count)
        return order + rows.start, scores[order]

    def _varied(self, scored: Scored, user: int, user_request: UserRequest, catalogue: Catalogue) -> Recommendations:
        """While the list is short, the pipeline runs again without the values that are used up."""
        counts, parts = VarietyCount(self.query.variety, catalogue), list[Recommendations]()
        room = self.query.count
        while True:
            rows, scores = self._order(scored, user, len(scored.shortlist.items), catalogue)
            admitted = counts.admit(scored.shortlist.items[rows], room)
            parts.append(self._answer(scored, user, rows[admitted], scores[admitted], catalogue))
            room -= len(admitted)
            if not room or not admitted:
                break
            user_request = replace(
                user_request, excluded=[*user_request.excluded, *scored.shortlist.items[rows[admitted]].tolist()]
            )
            (scored, catalogue), user = self._run([user_request], counts.filters()), 0
        return _joined(parts)

    def _answer(self, scored: Scored, user: int, rows: Array, scores: Doubles, catalogue: Catalogue) -> Recommendations:
        item_ids = catalogue.ids.of_keys(scored.shortlist.items[rows])
        reasons = self._reasons(scored, user, rows, catalogue) if self.query.explain else ()
        return Recommendations(
            item_ids, scores.tolist(), self.plan.version, scored.is_personal(user), scored.degraded, reasons
        )

    def _reasons(self, scored: Scored, user: int, rows: Array, catalogue: Catalogue) -> list[list[Reason]]:
        reasons = reasons_for(scored, user, rows, self._contributions(scored, user, rows), catalogue)
        factors = boost_factors(scored.shortlist.items[rows], self.query.boosts, catalogue, wall_clock())
        return [[BOOSTED, *own] if factor > 1 else own for own, factor in zip(reasons, factors, strict=True)]

    def _contributions(self, scored: Scored, user: int, rows: Array) -> Floats | None:
        if scored.matrix is None or not scored.is_personal(user):
            return None
        try:
            return self.pipeline.ranking.contributions(
                self.plan.version, self.plan.ranker, scored.matrix.take(rows, axis=1)
            )
        except UnavailableError:
            return None  # The reasons are still true, only not in order.


def _joined(parts: Sequence[Recommendations]) -> Recommendations:
    """Scores from different shortlists do not compare, so a refill's are capped by those before it."""
    return replace(
        parts[0],
        item_ids=[item for part in parts for item in part.item_ids],
        scores=np.minimum.accumulate([score for part in parts for score in part.scores]).tolist(),
        degraded=any(part.degraded for part in parts),
        reasons=[reasons for part in parts for reasons in part.reasons],
    )
