"""Fits the graph behind related items that are taken together."""

import numpy as np

from shortlist.model.item_graph import ItemGraph
from shortlist_trainer.retrieval.fit_data import MAX_PAIRS_PER_USER, MAX_PRODUCTS, FitData, unit_columns
from shortlist_trainer.retrieval.pairs import Pairs

_MIN_DECAY = 0.05
"""What the oldest basket still weighs."""


def fit_taken_together(data: FitData) -> ItemGraph:
    """Link items by the cosine of the visits in which they were taken. Events that meet the goal count the most."""
    signals, taken = data.train_set.signals, data.train_set.signals["weight"] > 0
    visits = np.cumsum(signals["opens_visit"], dtype=np.int32)[taken]
    weights = signals["weight"][taken] * np.exp2(-signals["age"][taken] / 16).clip(_MIN_DECAY)
    baskets = Pairs(visits, data.train_set.log.events["item"][taken], weights, weights).latest(MAX_PAIRS_PER_USER)
    baskets = baskets.sample_recent_users(np.bincount(baskets.users) ** 2, MAX_PRODUCTS)
    damping = np.bincount(baskets.users)[baskets.users] ** -0.25
    matrix = unit_columns(data.matrix(baskets.users, baskets.items, damping * np.sqrt(baskets.affinity)))
    return data.strongest_of_product(matrix.T, matrix)
