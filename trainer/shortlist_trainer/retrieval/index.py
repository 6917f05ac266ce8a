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

_MAX_EXACT_ITEMS = 20_000
"""Up to this many items, an exact search takes about as long as the other sources together."""

_TARGET_RECALL = 0.96
_USERS_SAMPLED = 3_000
_USERS_MEASURED = 500
_MAX_HEAD_SHARE = 0.1
"""The largest share of the items in the head list. Where users differ so much that it is full, clusters do well."""

_HEAD_BIAS = np.float32(1e9)
"""The bias of the head list's centroid, so large that every search probes that list first."""

_POINTS_PER_LIST = 40
"""faiss wants this many to place a centroid."""

_KMEANS_ROUNDS = 8


def build_index(embeddings: Embeddings, train_set: DatasetAsOf, seed: int) -> tuple[Index, IndexReport]:
    """Return an exact index for a small catalogue, and otherwise an inverted file that reaches the target recall."""
    settings = train_set.dataset.spec.retrieval
    keys = np.flatnonzero(embeddings.learned)
    # With the likely results first, a search replaces few of its finds.
    keys = keys[np.argsort(-embeddings.items[keys, -1], kind="stable")]
    exact = faiss.IndexIDMap(faiss.IndexFlatIP(embeddings.items.shape[1]))
    exact.add_with_ids(embeddings.items[keys], keys)
    if settings.index == "exact" or len(keys) <= (_MAX_EXACT_ITEMS if settings.index == "auto" else _POINTS_PER_LIST):
        return Index(exact), IndexReport(kind="exact", items=len(keys), recall=1)

    queries, count = _sample_queries(embeddings, train_set, seed), min(settings.candidates, len(keys))
    results, measured = exact.search(queries, count)[1], min(_USERS_MEASURED, -(-len(queries) // 2))
    head_items = _head_items(results[measured:], results[:measured], int(_MAX_HEAD_SHARE * len(keys)))
    inverted = _inverted_file(embeddings.items, head_items, keys[~np.isin(keys, head_items)], seed)
    recall = _set_probes(inverted, queries[:measured], results[:measured])
    return Index(inverted), IndexReport(kind="ivf", items=len(keys), recall=recall)


def _head_items(results: Array, other_results: Array, max_count: int) -> Array:
    """Return the commonest of the results, as many as give the target recall of the other users' results."""
    counts = np.bincount(results.ravel(), minlength=other_results.max() + 1)
    order = np.argsort(-counts, kind="stable")
    needed = np.quantile(np.argsort(order)[other_results], _TARGET_RECALL, method="higher") + 1
    return order[: min(int(needed), max_count, int(np.count_nonzero(counts)))]


def _inverted_file(items: Floats, head_items: Array, others: Array, seed: int) -> faiss.IndexIVFFlat:
    """Return an inverted file with one more list for the head items, which every search reads first.

    Biases and long vectors put a few items into most users' results. Left to k-means, they would be in every list.
    """
    width, lists = items.shape[1], max(min(round(math.sqrt(len(others))), len(others) // _POINTS_PER_LIST), 1)
    options = {"max_points_per_centroid": _POINTS_PER_LIST, "min_points_per_centroid": 1}
    clusters = faiss.Kmeans(width, lists, niter=_KMEANS_ROUNDS, seed=seed, spherical=True, **options)
    clusters.train(items[others])
    index = faiss.index_factory(width, f"IVF{lists + 1},Flat", faiss.METRIC_INNER_PRODUCT)
    index.quantizer.add(np.vstack([clusters.centroids, _HEAD_BIAS * np.eye(width, dtype=np.float32)[-1]]))
    index.is_trained = True
    keys = np.concatenate([head_items, others])
    assignments = np.concatenate([np.full(len(head_items), lists), clusters.assign(items[others])[1]])
    add_preassigned(index, items[keys], assignments, keys)
    return index


def _sample_queries(embeddings: Embeddings, train_set: DatasetAsOf, seed: int) -> Floats:
    users = np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(train_set.log.offsets)))[:_USERS_SAMPLED]
    return embeddings.queries(train_set.encoder.user_batch([train_set.profile(user) for user in users.tolist()]))


def _set_probes(index: faiss.IndexIVFFlat, queries: Floats, exact: Keys) -> float:
    """Probe the fewest lists that give the target recall, and return the recall."""
    while True:
        found = index.search(queries, exact.shape[1])[1]
        recall = float(np.mean([np.isin(wanted, got).mean() for wanted, got in zip(exact, found, strict=True)]))
        if recall >= _TARGET_RECALL or index.nprobe == index.nlist:
            return recall
        index.nprobe = min(math.ceil(index.nprobe * 1.4), index.nlist)
