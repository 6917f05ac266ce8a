"""Fits the linear item-to-item model."""

import numpy as np
from scipy import linalg, sparse

from shortlist.model.item_graph import ItemGraph
from shortlist.retrieval.sources.linear import LINEAR, LinearSettings
from shortlist_trainer.retrieval.fit_data import FitData, graph_of


def fit(data: FitData) -> ItemGraph:
    """Fit a ridge regression from a history to what its user took of late, after EASE (Steck, 2019).

    Unlike a cosine, it does not count twice what two similar items in a history both say. Its cost is the cube
    of the number of items, so it covers the most popular ones.
    """
    settings = LinearSettings(**LINEAR.settings_in(data.spec))
    totals = np.bincount(data.sample.items, data.sample.affinity, minlength=data.size)
    keys = np.sort(np.argsort(-totals, kind="stable")[: min(settings.max_items, np.count_nonzero(totals))])
    if len(keys) < 2:
        return graph_of(sparse.csr_matrix((1, 1)))
    histories, recents = (matrix[:, keys] for matrix in data.histories_and_recents)
    gram = (histories.T @ histories).toarray()
    gram[np.diag_indices_from(gram)] += settings.ridge * gram.diagonal().mean()
    inverse = linalg.inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    weights = inverse @ (histories.T @ recents).toarray()
    weights -= inverse * (weights.diagonal() / inverse.diagonal())  # No item may predict itself.
    count = min(data.spec.retrieval.neighbours, len(keys))
    best = np.argpartition(weights, -count, axis=1)[:, -count:]
    strengths = np.take_along_axis(weights, best, axis=1).ravel()
    return data.strongest(data.matrix(np.repeat(keys, count), keys[best.ravel()], strengths))
