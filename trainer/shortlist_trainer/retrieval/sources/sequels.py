"""Fits item transitions."""

import numpy as np
from scipy import sparse

from shortlist.model.item_graph import ItemGraph
from shortlist.retrieval.sources.sequels import SEQUELS, SequelSettings
from shortlist_trainer.retrieval.fit_data import FitData

_MAX_PAIRS = 1_000_000
_SHRINKAGE = 1.0
"""Added to an item's count of transitions, so that a single one is no certainty."""


def fit(data: FitData) -> ItemGraph:
    """Link each item to what users took soon after it, with recent transitions counting most."""
    pairs = data.pairs.sample_recent_users(np.bincount(data.pairs.users), _MAX_PAIRS)
    follows = sparse.csr_matrix((data.size, data.size), dtype=np.float32)
    for distance in range(1, SequelSettings(**SEQUELS.settings_in(data.spec)).reach + 1):
        later = np.flatnonzero(pairs.users[distance:] == pairs.users[:-distance])
        weights = pairs.affinity[later] / np.sqrt(distance)
        follows += data.matrix(pairs.items[later + distance], pairs.items[later], weights, data.size)
    leaving, arriving = (np.asarray(follows.sum(axis=axis)).ravel() + _SHRINKAGE for axis in (1, 0))
    return data.strongest(sparse.diags(leaving**-0.75) @ follows @ sparse.diags(arriving**-0.25))
