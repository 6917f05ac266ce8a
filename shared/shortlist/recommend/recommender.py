"""The public reads. Checks a query, turns ids into keys, and runs the pipeline on the active version."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from shortlist import limits
from shortlist.data.experiments import Arm
from shortlist.data.queries import Filter, ListQuery, Recommendations, RelatedQuery, RerankQuery
from shortlist.data.times import wall_clock
from shortlist.errors import InvalidInputError, NotReadyError, UnavailableError, VersionNotLoadedError
from shortlist.experiments.assignment import Assignment, arm_index
from shortlist.recommend.explainer import explain_item, trace_funnel
from shortlist.recommend.explanation import Explanation, Funnel
from shortlist.recommend.list_builder import ListBuilder
from shortlist.recommend.pipeline import Pipeline, ServingPlan
from shortlist.recommend.rules import check_rules, filter_warnings
from shortlist.recommend.stages import UserRequest
from shortlist.recommend.store_view import StoreView, StoreViews
from shortlist.retrieval.shortlist import RetrievalOptions

Result = TypeVar("Result")


class Recommender:
    """Answers queries, from any thread. Raises `InvalidInputError`, `NotReadyError` or `UnavailableError`.

    A read that is given an `arm` is answered by that version or baseline.
    """

    def __init__(self, views: StoreViews, pipeline: Pipeline) -> None:
        self._views = views
        self._pipeline = pipeline
        self._last_served: int | None = None

    def assignment(self, user_id: str) -> Assignment | None:
        """Return the user's arm in the running experiment. A visitor without an id cannot be followed, and has none."""
        registry = self._views.current().registry
        experiment = registry.experiment
        if experiment is None or not user_id or not experiment.runs_at(now := wall_clock()):
            return None
        return Assignment(experiment, arm_index(experiment, user_id), user_id, now, registry.active)

    def recommend(self, query: ListQuery, arm: Arm | None = None) -> Recommendations:
        return self.recommend_many([query.user_id], query, arm=arm)[0]

    def recommend_many(
        self,
        user_ids: Sequence[str],
        query: ListQuery,
        excluded: Sequence[Sequence[str]] | None = None,
        arm: Arm | None = None,
    ) -> list[Recommendations]:
        """Answer the same query for each of these users. `excluded` has, for each, further ids to leave out."""
        view, requests = self._user_requests(user_ids, query, excluded)

        def answer(plan: ServingPlan) -> list[Recommendations]:
            return ListBuilder(self._pipeline, self._views, plan, query).answers(requests)

        answers = self._on_a_loaded_version(view, arm, answer)
        warnings = filter_warnings(view.catalogue, query.filters, query.boosts)
        return [replace(one, warnings=warnings) for one in answers] if warnings else answers

    def explain(self, query: ListQuery, item_id: str, arm: Arm | None = None) -> Explanation:
        """Return why an item is in the list that `recommend` gives for this query, or where it fell out."""
        limits.check_id("item_id", item_id)
        self._views.view_with_ids([item_id])  # An item that was stored a moment ago is not unknown.
        view, (request,) = self._user_requests([query.user_id], query)
        query = replace(query, explain=True)

        def answer(plan: ServingPlan) -> Explanation:
            return explain_item(ListBuilder(self._pipeline, self._views, plan, query), request, item_id)

        return self._on_a_loaded_version(view, arm, answer)

    def funnel(self, query: ListQuery, arm: Arm | None = None) -> Funnel:
        """Return the list that `recommend` gives, with each candidate's sources and first-stage rank."""
        view, (request,) = self._user_requests([query.user_id], query)

        def answer(plan: ServingPlan) -> Funnel:
            return trace_funnel(ListBuilder(self._pipeline, self._views, plan, query), request)

        funnel = self._on_a_loaded_version(view, arm, answer)
        warnings = filter_warnings(view.catalogue, query.filters, query.boosts)
        return replace(funnel, answer=replace(funnel.answer, warnings=warnings))

    def related(self, query: RelatedQuery, arm: Arm | None = None) -> Recommendations:
        """Return related items, or what is trending if none of the items is known or the candidate service is down."""
        _check_ids("item_ids", query.item_ids, limits.SESSION_ITEMS)
        if not query.item_ids:
            raise InvalidInputError("item_ids is empty", "name at least one item to relate to.")
        view = self._checked([query.user_id], query.count, query.item_ids, query.exclude_item_ids, query.filters)
        items = view.catalogue.ids.known(query.item_ids)
        user_request = UserRequest(query.user_id, excluded=items + view.catalogue.ids.known(query.exclude_item_ids))
        options = RetrievalOptions(query.count, query.filters)
        features, candidates = self._pipeline.features, self._pipeline.candidates

        def answer(plan: ServingPlan) -> Recommendations:
            version = plan.version
            user_batch, found = features.user_batch(version, [user_request]), None
            try:
                if items:
                    found = candidates.related(version, user_batch, options, query.relation, np.array(items, np.int32))
            except VersionNotLoadedError:
                raise
            except UnavailableError:
                pass
            best = found or features.trending(version, user_batch, options)
            item_ids = self._views.view_with_keys(best.items).catalogue.ids.of_keys(best.items[: query.count])
            fallback = (found.origins == 0).tolist() if found else [True] * len(item_ids)
            return Recommendations(
                item_ids,
                best.scores[0, : query.count].tolist(),
                version,
                personalized=False,
                degraded=bool(items) and not found,
                fallback=fallback if any(fallback) else (),
                warnings=filter_warnings(view.catalogue, query.filters),
            )

        return self._on_a_loaded_version(view, arm, answer)

    def rerank(self, query: RerankQuery, arm: Arm | None = None) -> Recommendations:
        """Order the items for a user. Unknown ones follow the rest, and those that the user rejected come last.

        The items join the user's usual shortlist, so that their features mean what they meant in training.
        """
        _check_ids("item_ids", query.item_ids, limits.RERANK_ITEMS)
        view = self._checked([query.user_id], 1, query.item_ids)
        ids = list(dict.fromkeys(query.item_ids))
        keys = view.catalogue.ids.keys(ids)
        shown, withheld = view.catalogue.standing_of(keys, wall_clock())
        unknown = [ids[index] for index in np.flatnonzero(~shown & ~withheld).tolist()]
        options = RetrievalOptions(1, extra=keys[shown].tolist())

        def answer(plan: ServingPlan) -> Recommendations:
            scored = self._pipeline.run(plan, [UserRequest(query.user_id)], options)
            items, blocked = scored.shortlist.items, np.isin(scored.shortlist.items, scored.user_batch.blocked)
            asked, scores = np.isin(items, keys[shown]), scored.scores(0)
            rows = np.flatnonzero(asked & ~blocked)
            rows = rows[np.argsort(-scores[rows], kind="stable")]
            item_ids = (
                view.catalogue.ids.of_keys(items[rows]) + unknown + view.catalogue.ids.of_keys(items[asked & blocked])
            )
            all_scores = scores[rows].tolist() + [0.0] * (len(item_ids) - len(rows))
            return Recommendations(item_ids, all_scores, plan.version, scored.is_personal(0), scored.degraded)

        return self._on_a_loaded_version(view, arm, answer)

    def _user_requests(
        self, user_ids: Sequence[str], query: ListQuery, excluded: Sequence[Sequence[str]] | None = None
    ) -> tuple[StoreView, list[UserRequest]]:
        """Check a query for lists, and return a view that can answer it and a request for each user."""
        _check_ids("session_item_ids", query.session_item_ids, limits.SESSION_ITEMS)
        view = self._checked(user_ids, query.count, query.session_item_ids, query.exclude_item_ids, query.filters)
        check_rules(query, view.catalogue)
        keys = view.catalogue.ids.known
        session, left_out = keys(query.session_item_ids), keys(query.exclude_item_ids)
        own = map(keys, excluded or [()] * len(user_ids))
        return view, [UserRequest(user, session, left_out + more) for user, more in zip(user_ids, own, strict=True)]

    def _checked(
        self,
        user_ids: Sequence[str],
        count: int,
        item_ids: Sequence[str],
        excluded: Sequence[str] = (),
        filters: tuple[Filter, ...] = (),
    ) -> StoreView:
        """Check what all queries have in common, and return a view that can answer this one."""
        for user_id in filter(None, user_ids):
            limits.check_id("user_id", user_id)
        if not 1 <= count <= limits.COUNT:
            raise InvalidInputError(f"count is {count:,}, and the limit is 1 to {limits.COUNT:,}.")
        _check_ids("exclude_item_ids", excluded, limits.EXCLUDED_ITEMS)
        limits.check_size("filters", len(filters), limits.FILTERS)
        view = self._views.view_with_ids([*item_ids, *excluded])
        if view.registry.active is None:
            view = self._views.catch_up()
        if view.registry.active is None:
            raise NotReadyError("There is no model yet", "import events and run `shortlist train`.")
        if filters:
            view = self._views.view_with_keys(filters=filters)
            view.catalogue.check(filters, "filters")
        return view

    def _on_a_loaded_version(self, view: StoreView, arm: Arm | None, answer: Callable[[ServingPlan], Result]) -> Result:
        """Call `answer` with the wanted version, or with another if a stage is loading that one or it is damaged."""
        failure: UnavailableError | None = None
        tested = arm.version if arm else None
        for version in dict.fromkeys([tested, view.registry.active, view.registry.previous, self._last_served]):
            if version is not None and version in view.manifests:
                plan = ServingPlan.for_version(version, view.manifests[version], arm.baseline if arm else None)
                try:
                    result = answer(plan)
                except VersionNotLoadedError as error:
                    failure = failure or error
                else:
                    self._last_served = self._last_served if version == tested else version
                    return result
        raise UnavailableError(str(failure or view.unreadable.get(view.registry.active or 0)))


def _check_ids(field: str, ids: Sequence[str], limit: int) -> None:
    limits.check_size(field, len(ids), limit)
    for index, text in enumerate(ids):
        limits.check_id(f"{field}[{index}]", text)
