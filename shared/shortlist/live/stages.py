"""The library's own implementations of the three stages."""

from collections.abc import Sequence
from dataclasses import dataclass

from shortlist.data.profile import Profile, mark_of
from shortlist.data.queries import Relation
from shortlist.data.times import wall_clock
from shortlist.live.model import LiveModel
from shortlist.live.model_cache import ModelCache
from shortlist.live.store_follower import StoreFollower
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats, Keys
from shortlist.ranking.forest import Forest
from shortlist.recommend.stages import UserRequest
from shortlist.recommend.store_view import StoreView
from shortlist.retrieval.related import related_to
from shortlist.retrieval.retriever import retrieve_shortlist
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist.retrieval.source import Source
from shortlist.retrieval.sources.charts import TRENDING
from shortlist.store import Store


@dataclass(frozen=True, slots=True)
class LocalCandidates:
    follower: StoreFollower
    models: ModelCache[LiveModel]

    def shortlist(
        self, version: int, user_batch: UserBatch, options: RetrievalOptions, only: Source | None = None
    ) -> Shortlist:
        state, now = self._state(version, user_batch, options, options.extra), wall_clock()
        favoured = [state.catalogue.allowed(now, filters) for filters in options.favoured]
        return retrieve_shortlist(
            state, user_batch, options, state.catalogue.allowed(now, options.filters), favoured, only
        )

    def related(
        self, version: int, user_batch: UserBatch, options: RetrievalOptions, relation: Relation, items: Keys
    ) -> Shortlist:
        state = self._state(version, user_batch, options, items.tolist())
        allowed = state.catalogue.allowed(wall_clock(), options.filters)
        return related_to(state, user_batch, options, allowed, relation, items)

    def _state(
        self, version: int, user_batch: UserBatch, options: RetrievalOptions, named: Sequence[int]
    ) -> ModelState:
        filters = [*options.filters, *(rule for filters in options.favoured for rule in filters)]
        view = self.follower.view_with_keys(user_batch.items, named, filters=filters)
        return self.models.get(version).state(view)


@dataclass(frozen=True, slots=True)
class LocalFeatures:
    store: Store
    follower: StoreFollower
    models: ModelCache[LiveModel]

    def user_batch(self, version: int, requests: Sequence[UserRequest]) -> UserBatch:
        model = self.models.get(version)
        profiles = self.store.profiles([user_request.user_id for user_request in requests])
        view = self.follower.current()
        if any(
            _is_ahead(profile, user_request, view) for profile, user_request in zip(profiles, requests, strict=True)
        ):
            view = self.follower.catch_up()
        encoder = model.state(view).encoder
        profiles = [encoder.with_session(*both) for both in zip(profiles, (v.session for v in requests), strict=True)]
        return encoder.user_batch(profiles, [user_request.excluded for user_request in requests])

    def matrix(self, version: int, ranker: str, user_batch: UserBatch, shortlist: Shortlist) -> Floats:
        model = self.models.get(version)
        matrix = model.features.matrix(
            model.state(self.follower.view_with_keys(user_batch.items, shortlist.items)), user_batch, shortlist
        )
        rows = model.feature_rows[ranker]
        return matrix if rows is None else matrix[rows]

    def trending(self, version: int, user_batch: UserBatch, options: RetrievalOptions) -> Shortlist:
        return LocalCandidates(self.follower, self.models).shortlist(version, user_batch, options, only=TRENDING)


@dataclass(frozen=True, slots=True)
class LocalRanking:
    forests: ModelCache[dict[str, Forest]]

    def scores(self, version: int, ranker: str, matrix: Floats) -> Floats:
        return self.forests.get(version)[ranker].scores(matrix)

    def contributions(self, version: int, ranker: str, matrix: Floats) -> Floats:
        return self.forests.get(version)[ranker].contributions(matrix)


def _is_ahead(profile: Profile, user_request: UserRequest, view: StoreView) -> bool:
    """Return whether the user's latest events name an item or a type that the view has yet to learn of."""
    newest_item = max([*user_request.session, *(items.max() for items in profile.items.values())], default=-1)
    return newest_item >= view.catalogue.size or max(profile.items, default=0) >= mark_of(
        len(view.schema.event_types), False
    )
