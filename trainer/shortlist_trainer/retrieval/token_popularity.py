"""Computes the popularity of each attribute token."""

import numpy as np

from shortlist.model.columns import ItemColumn
from shortlist.numeric.arrays import Floats
from shortlist_trainer.retrieval.fit_data import FitData


def fit_token_popularity(data: FitData) -> Floats:
    """Return each token's mean share of recent events, over its items that have had any.

    One average item is added to each mean, so that a rare token says little.
    """
    active = (data.train_set.statistics.table[: data.size, ItemColumn.WEIGHT] > 0).astype(np.float32)
    has = (data.token_weights > 0).T.astype(np.float32)
    popularity: Floats = ((has @ data.recent_shares + 1) / (has @ active + 1)).astype(np.float32)
    popularity[0] = 0
    return popularity
