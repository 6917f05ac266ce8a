"""Turns a scored shortlist into the list that a caller gets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shortlist.data.catalogue import Catalogue
from shortlist.data.queries import Filter, ListQuery, Reason, Recommendations
from shortlist.data.times import wall_clock
from shortlist.errors import UnavailableError
from shortlist.numeric.arrays import Array, Doubles, Floats, Keys
from shortlist.numeric.kernels import best_places
from shortlist.recommend.pipeline import Pipeline, Scored, ServingPlan
from shortlist.recommend.reasons import BOOSTED, reasons_for
from shortlist.recommend.rules import VarietyCount, boost_factors
from shortlist.recommend.stages import UserRequest
from shortlist.recommend.store_view import StoreViews
from shortlist.retrieval.shortlist import RetrievalOptions


@dataclass(frozen=True, slots=True)
class ListRound:
    """One user's candidates from one run of the pipeline, best first. Only variety rules need more than one round."""

    scored: Scored
    user: int
    catalogue: Catalogue
    rows: Array
    """The candidates' rows in the shortlist."""
    scores: Doubles
    """Their scores, with the boosts."""
    admitted: Sequence[int]
    """The indices, in `rows`, of those that entered the list."""

    @property
    def items(self) -> Keys:
        """The candidates' keys."""
        keys: Keys = self.scored.shortlist.items[self.rows]
        return keys


@dataclass(frozen=True, slots=True)
class ListBuilder:
    """Answers one query with one model version."""

    pipeline: Pipeline
    views: StoreViews
    plan: ServingPlan
    query: ListQuery

    def answers(self, requests: Sequence[UserRequest]) -> list[Recommendations]:
        """Return a list for each user."""
        scored, catalogue = self._run(requests)
        if self.query.variety:
            return [
                self.answer_from(list(self._rounds(scored, user, request, catalogue)))
                for user, request in enumerate(requests)
            ]
        orders = (self._order(scored, user, self.query.count, catalogue) for user in range(len(requests)))
        return [self._answer(scored, user, *order, catalogue) for user, order in enumerate(orders)]

    def rounds(self, request: UserRequest, extra: Sequence[int] = ()) -> Iterator[ListRound]:
        """Yield the rounds that build one user's list. The `extra` item keys join the first round's candidates."""
        scored, catalogue = self._run([request], extra=extra)
        return self._rounds(scored, 0, request, catalogue)

    def answer_from(self, rounds: Sequence[ListRound]) -> Recommendations:
        """Return the list of the items that the rounds admitted."""
        parts = []
        for one in rounds:
            admitted = list(one.admitted)
            parts.append(self._answer(one.scored, one.user, one.rows[admitted], one.scores[admitted], one.catalogue))
        return _concatenate(parts)

    def reasons(self, scored: Scored, user: int, rows: Array, catalogue: Catalogue) -> list[list[Reason]]:
        """Return the reasons for each of these rows of the shortlist."""
        reasons = reasons_for(scored, user, rows, self.contributions(scored, user, rows), catalogue)
        factors = boost_factors(scored.shortlist.items[rows], self.query.boosts, catalogue, wall_clock())
        return [[BOOSTED, *own] if factor > 1 else own for own, factor in zip(reasons, factors, strict=True)]

    def contributions(self, scored: Scored, user: int, rows: Array) -> Floats | None:
        """Return the features' contributions with a column for each of the rows, or None if no ranker can say."""
        if scored.matrix is None or not scored.is_personal(user):
            return None
        try:
            return self.pipeline.ranking.contributions(
                self.plan.version, self.plan.ranker, scored.matrix.take(rows, axis=1)
            )
        except UnavailableError:
            return None  # The reasons are still true, only not in order.

    def _run(
        self, requests: Sequence[UserRequest], more_filters: tuple[Filter, ...] = (), extra: Sequence[int] = ()
    ) -> tuple[Scored, Catalogue]:
        query = self.query
        favoured = tuple(boost.filters for boost in query.boosts if boost.factor > 1)
        filters = query.filters + more_filters
        options = RetrievalOptions(query.count, filters, query.repeats, extra, query.explain, favoured)
        scored = self.pipeline.run(self.plan, requests, options)
        return scored, self.views.view_with_keys(scored.shortlist.items, scored.shortlist.causes).catalogue

    def _order(self, scored: Scored, user: int, count: int, catalogue: Catalogue) -> tuple[Array, Doubles]:
        """Return the user's best rows of the shortlist, and their scores."""
        rows, scores = scored.rows(user), scored.scores(user)
        if self.query.boosts:
            scores *= boost_factors(scored.shortlist.items[rows], self.query.boosts, catalogue, wall_clock())
        order = best_places(scores, count)
        return order + rows.start, scores[order]

    def _rounds(self, scored: Scored, user: int, request: UserRequest, catalogue: Catalogue) -> Iterator[ListRound]:
        """Yield a round, and another without the used-up values for as long as variety rules keep the list short."""
        counts, room = VarietyCount(self.query.variety, catalogue), self.query.count
        while True:
            rows, scores = self._order(scored, user, len(scored.shortlist.items), catalogue)
            items = scored.shortlist.items[rows]
            admitted = counts.admit(items, room) if self.query.variety else range(min(room, len(items)))
            yield ListRound(scored, user, catalogue, rows, scores, admitted)
            room -= len(admitted)
            if not room or not admitted or not self.query.variety:
                return
            request = replace(request, excluded=[*request.excluded, *items[admitted].tolist()])
            (scored, catalogue), user = self._run([request], counts.filters()), 0

    def _answer(self, scored: Scored, user: int, rows: Array, scores: Doubles, catalogue: Catalogue) -> Recommendations:
        item_ids = catalogue.ids.of_keys(scored.shortlist.items[rows])
        reasons = self.reasons(scored, user, rows, catalogue) if self.query.explain else ()
        return Recommendations(
            item_ids, scores.tolist(), self.plan.version, scored.is_personal(user), scored.degraded, reasons
        )


def _concatenate(parts: Sequence[Recommendations]) -> Recommendations:
    """Join the parts of a list. Scores from different shortlists do not compare, so earlier ones cap a refill's."""
    return replace(
        parts[0],
        item_ids=[item for part in parts for item in part.item_ids],
        scores=np.minimum.accumulate([score for part in parts for score in part.scores]).tolist(),
        degraded=any(part.degraded for part in parts),
        reasons=[reasons for part in parts for reasons in part.reasons],
    )
