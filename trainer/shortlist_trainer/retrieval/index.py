"""Builds the faiss index, and measures its recall against exact search."""

import math

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from shortlist.bundle.manifest import IndexReport
from shortlist.model.embeddings import Embeddings
from shortlist.model.index import Index
from shortlist.numeric.arrays import Array, Floats, Keys
from shortlist_trainer.dataset.dataset import DatasetAsOf

_EXACT_UP_TO = 20_000
"""Items. Up to here an exact search takes about as long as the other sources together."""

_WANTED_RECALL = 0.96
_USERS_SAMPLED = 3_000
_USERS_MEASURED = 500
_MAX_HEAD_ITEMS = 0.1
"""Of the items. Where user_batch differ so much that more would be needed, the clusters do well."""

_FIRST_BY = np.float32(1e9)
"""The bias of the favourites' centroid."""

_POINTS_PER_LIST = 40
"""faiss wants this many to place a centroid."""

_KMEANS_ROUNDS = 8


def build_index(embeddings: Embeddings, past: DatasetAsOf, seed: int) -> tuple[Index, IndexReport]:
    settings = past.dataset.spec.retrieval
    keys = np.flatnonzero(embeddings.learned)
    # With the likely results first, a search replaces few of its finds.
    keys = keys[np.argsort(-embeddings.items[keys, -1], kind="stable")]
    exact = faiss.IndexIDMap(faiss.IndexFlatIP(embeddings.items.shape[1]))
    exact.add_with_ids(embeddings.items[keys], keys)
    if settings.index == "exact" or len(keys) <= (_EXACT_UP_TO if settings.index == "auto" else _POINTS_PER_LIST):
        return Index(exact), IndexReport(kind="exact", items=len(keys), recall=1)

    queries, count = _sample_queries(embeddings, past, seed), min(settings.candidates, len(keys))
    results, measured = exact.search(queries, count)[1], min(_USERS_MEASURED, -(-len(queries) // 2))
    favourites = _favourites(results[measured:], results[:measured], int(_MAX_HEAD_ITEMS * len(keys)))
    inverted = _inverted_file(embeddings.items, favourites, keys[~np.isin(keys, favourites)], seed)
    recall = _set_probes(inverted, queries[:measured], results[:measured])
    return Index(inverted), IndexReport(kind="ivf", items=len(keys), recall=recall)


def _favourites(results: Array, other_results: Array, most: int) -> Array:
    """The commonest of the results, as many as give the wanted recall of the other users' results."""
    counts = np.bincount(results.ravel(), minlength=other_results.max() + 1)
    order = np.argsort(-counts, kind="stable")
    needed = np.quantile(np.argsort(order)[other_results], _WANTED_RECALL, method="higher") + 1
    return order[: min(int(needed), most, int(np.count_nonzero(counts)))]


def _inverted_file(items: Floats, favourites: Array, others: Array, seed: int) -> faiss.IndexIVFFlat:
    """With one more list, which every search reads first.

    Biases and long vectors put a few items into most users' results. Left to k-means, they would be in every list.
    """
    width, lists = items.shape[1], max(min(round(math.sqrt(len(others))), len(others) // _POINTS_PER_LIST), 1)
    options = {"max_points_per_centroid": _POINTS_PER_LIST, "min_points_per_centroid": 1}
    clusters = faiss.Kmeans(width, lists, niter=_KMEANS_ROUNDS, seed=seed, spherical=True, **options)
    clusters.train(items[others])
    index = faiss.index_factory(width, f"IVF{lists + 1},Flat", faiss.METRIC_INNER_PRODUCT)
    index.quantizer.add(np.vstack([clusters.centroids, _FIRST_BY * np.eye(width, dtype=np.float32)[-1]]))
    index.is_trained = True
    keys = np.concatenate([favourites, others])
    homes = np.concatenate([np.full(len(favourites), lists), clusters.assign(items[others])[1]])
    add_preassigned(index, items[keys], homes, keys)
    return index


def _sample_queries(embeddings: Embeddings, past: DatasetAsOf, seed: int) -> Floats:
    users = np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(past.log.offsets)))[:_USERS_SAMPLED]
    return embeddings.queries(past.encoder.user_batch([past.profile(user) for user in users.tolist()]))


def _set_probes(index: faiss.IndexIVFFlat, queries: Floats, exact: Keys) -> float:
    """Probe the fewest lists that give the wanted recall, and return the recall."""
    while True:
        found = index.search(queries, exact.shape[1])[1]
        recall = float(np.mean([np.isin(wanted, got).mean() for wanted, got in zip(exact, found, strict=True)]))
        if recall >= _WANTED_RECALL or index.nprobe == index.nlist:
            return recall
        index.nprobe = min(math.ceil(index.nprobe * 1.4), index.nlist)
