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
from shortlist.retrieval.retriever import shortlist_for
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist.retrieval.source import Source
from shortlist.retrieval.sources.charts import TRENDING
from shortlist.store import Store


@dataclass(frozen=True, slots=True)
class LocalCandidates:
    following: StoreFollower
    models: ModelCache[LiveModel]

    def shortlist(
        self, version: int, tastes: UserBatch, selection: RetrievalOptions, only: Source | None = None
    ) -> Shortlist:
        state, now = self._state(version, tastes, selection, selection.extra), wall_clock()
        favoured = [state.catalogue.allowed(now, filters) for filters in selection.favoured]
        return shortlist_for(state, tastes, selection, state.catalogue.allowed(now, selection.filters), favoured, only)

    def related(
        self, version: int, tastes: UserBatch, selection: RetrievalOptions, relation: Relation, items: Keys
    ) -> Shortlist:
        state = self._state(version, tastes, selection, items.tolist())
        allowed = state.catalogue.allowed(wall_clock(), selection.filters)
        return related_to(state, tastes, selection, allowed, relation, items)

    def _state(self, version: int, tastes: UserBatch, selection: RetrievalOptions, named: Sequence[int]) -> ModelState:
        filters = [*selection.filters, *(rule for filters in selection.favoured for rule in filters)]
        view = self.following.holding(tastes.items, named, filters=filters)
        return self.models.get(version).state(view)


@dataclass(frozen=True, slots=True)
class LocalFeatures:
    store: Store
    following: StoreFollower
    models: ModelCache[LiveModel]

    def tastes(self, version: int, visitors: Sequence[UserRequest]) -> UserBatch:
        model = self.models.get(version)
        profiles = self.store.profiles([visitor.user_id for visitor in visitors])
        view = self.following.current()
        if any(_is_ahead(profile, visitor, view) for profile, visitor in zip(profiles, visitors, strict=True)):
            view = self.following.catch_up()
        interpreter = model.state(view).interpreter
        profiles = [
            interpreter.with_session(*both) for both in zip(profiles, (v.session for v in visitors), strict=True)
        ]
        return interpreter.tastes(profiles, [visitor.excluded for visitor in visitors])

    def matrix(self, version: int, tastes: UserBatch, shortlist: Shortlist) -> Floats:
        model = self.models.get(version)
        matrix = model.features.matrix(
            model.state(self.following.holding(tastes.items, shortlist.items)), tastes, shortlist
        )
        return matrix if model.feature_rows is None else matrix[model.feature_rows]

    def trending(self, version: int, tastes: UserBatch, selection: RetrievalOptions) -> Shortlist:
        return LocalCandidates(self.following, self.models).shortlist(version, tastes, selection, only=TRENDING)


@dataclass(frozen=True, slots=True)
class LocalRanking:
    forests: ModelCache[Forest]

    def scores(self, version: int, matrix: Floats) -> Floats:
        return self.forests.get(version).scores(matrix)

    def contributions(self, version: int, matrix: Floats) -> Floats:
        return self.forests.get(version).contributions(matrix)


def _is_ahead(profile: Profile, visitor: UserRequest, view: StoreView) -> bool:
    """Whether the user's latest events name an item or a type that the view has yet to learn of."""
    newest_item = max([*visitor.session, *(items.max() for items in profile.items.values())], default=-1)
    return newest_item >= view.catalogue.size or max(profile.items, default=0) >= mark_of(
        len(view.schema.event_types), False
    )
