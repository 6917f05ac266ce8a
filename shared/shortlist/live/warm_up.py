"""Runs every kernel once while a model loads, so that no request waits for numba."""

import numpy as np

from shortlist.data.profile import Profile, log_of
from shortlist.features import FeatureSet
from shortlist.model.item_statistics import ItemStatistics, WeighedLog
from shortlist.model.state import ModelState
from shortlist.numeric.arrays import bits_of
from shortlist.numeric.kernels import best_places
from shortlist.ranking.forest import Forest
from shortlist.retrieval.retriever import retrieve_shortlist
from shortlist.retrieval.shortlist import RetrievalOptions


def warm_state(state: ModelState, features: FeatureSet) -> None:
    encoder = state.encoder
    profile = encoder.with_session(Profile(), state.trending.order[:1].tolist())
    user_batch, log = encoder.user_batch([profile]), log_of([profile])
    ItemStatistics.empty(encoder.log_time.now).updated(encoder.log_time, WeighedLog(log, encoder.signals(log)))
    state.first_stage.embeddings.write(user_batch.items[:0], state.content.tokens)
    everything = bits_of(np.ones(state.catalogue.size, np.bool_))
    features.matrix(
        state, user_batch, retrieve_shortlist(state, user_batch, RetrievalOptions(1, explain=True), everything)
    )


def warm_forest(forest: Forest) -> None:
    matrix = np.zeros((forest.leaf_contributions.shape[2], 2), np.float32)
    best_places(forest.scores(matrix).astype(np.float64), 1)
    forest.contributions(matrix)
