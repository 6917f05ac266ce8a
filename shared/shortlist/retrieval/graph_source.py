"""A source that spreads a user's history along a fitted graph of items."""

import numpy as np

from shortlist.data.queries import ReasonKind
from shortlist.model.columns import PairColumn
from shortlist.model.item_graph import ItemGraph
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits, Keys
from shortlist.retrieval.shortlist import Shortlist
from shortlist.retrieval.source import Source, SourceResult
from shortlist.settings.section import Section

MAX_LINKS_FOLLOWED = 6_000
"""The links followed for one user and source, so that a long history costs little more than a short one."""


def graph_source(name: str, quota: int, weight: PairColumn, settings: type[Section] = Section) -> Source:
    """Return a source whose fitter makes an `ItemGraph`. Each item of a history counts by the column `weight`."""

    def retrieve(state: ModelState, user_batch: UserBatch, eligible: Bits, count: int) -> SourceResult:
        graph, weights = state.first_stage.fitted(name, ItemGraph), user_batch.pairs[:, weight.value].copy()
        scores = graph.spread(user_batch.offsets, user_batch.items, weights, state.catalogue.size, MAX_LINKS_FOLLOWED)
        return SourceResult(scores.best(eligible, state.catalogue.ids.tiebreaks, count), scores.look_up)

    def causes(state: ModelState, user_batch: UserBatch, shortlist: Shortlist) -> Keys:
        graph, found = state.first_stage.fitted(name, ItemGraph), np.empty(len(shortlist.items), np.int32)
        for user in range(len(user_batch.users)):
            history, rows = slice(*user_batch.offsets[user : user + 2]), slice(*shortlist.offsets[user : user + 2])
            weights = user_batch.pairs[history, weight.value].copy()
            found[rows] = graph.strongest(user_batch.items[history], weights, shortlist.items[rows])
        return found

    return Source(name, ReasonKind.BECAUSE_OF, retrieve, quota, settings, is_fitted=True, causes=causes)
