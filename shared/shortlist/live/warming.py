"""Runs every kernel once while a model loads, so that no request waits for numba."""

import numpy as np

from shortlist.arrays import bits_of
from shortlist.features import FeatureSet
from shortlist.profile import Profile
from shortlist.ranking.forest import Forest
from shortlist.retrieval.shortlisting import shortlist_for
from shortlist.stages import Selection
from shortlist.state import ModelState


def warm_state(state: ModelState, features: FeatureSet) -> None:
    interpreter = state.interpreter
    tastes = interpreter.tastes([interpreter.with_session(Profile(), state.trending.order[:1].tolist())])
    everything = bits_of(np.ones(state.catalogue.size, np.bool_))
    features.matrix(state, tastes, shortlist_for(state, tastes, Selection(1, explain=True), everything))


def warm_forest(forest: Forest) -> None:
    matrix = np.zeros((forest.leaf_contributions.shape[2], 2), np.float32)
    forest.scores(matrix)
    forest.contributions(matrix)
