"""Fits the inverted index from attribute tokens to items."""

from scipy import sparse

from shortlist.model.item_graph import ItemGraph
from shortlist_trainer.retrieval.fit_data import FitData, graph_of

_POSTINGS_PER_TOKEN = 200
_POPULARITY_POWER = 0.3
_RARE_SHARE = 0.05
"""Added to each item's share of recent events, so that one with none is still listed."""


def fit(data: FitData) -> ItemGraph:
    """Link each token to its items by TF-IDF weight times a power of recent popularity."""
    boost = sparse.diags((data.recent_shares + _RARE_SHARE) ** _POPULARITY_POWER)
    postings = data.token_weights.T @ boost
    return graph_of(data.top_of_product(sparse.identity(postings.shape[0]), postings, _POSTINGS_PER_TOKEN))
