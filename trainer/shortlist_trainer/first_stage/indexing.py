"""Builds the faiss index, and measures its recall against exact search."""

import math

import faiss
import numpy as np

from shortlist.arrays import Floats, Keys
from shortlist.bundle.manifest import IndexReport
from shortlist.retrieval.embeddings import Embeddings
from shortlist.retrieval.index import Index
from shortlist_trainer.corpus import Past

_EXACT_UP_TO = 20_000
"""Items. Up to here an exact search takes about as long as the other sources together."""

_WANTED_RECALL = 0.97
_USERS_MEASURED = 200
_POINTS_A_LIST = 40
"""faiss wants this many to place a centroid."""

_KMEANS_ROUNDS = 8


def build_index(embeddings: Embeddings, past: Past, seed: int) -> tuple[Index, IndexReport]:
    settings = past.corpus.recipe.retrieval
    keys = np.flatnonzero(embeddings.learned)
    # With the likely results first, a search replaces few of its finds.
    keys = keys[np.argsort(-embeddings.items[keys, -1], kind="stable")]
    vectors = embeddings.items[keys]
    exact = faiss.IndexIDMap(faiss.IndexFlatIP(vectors.shape[1]))
    exact.add_with_ids(vectors, keys)
    if settings.index == "exact" or len(keys) <= (_EXACT_UP_TO if settings.index == "auto" else _POINTS_A_LIST):
        return Index(exact), IndexReport(kind="exact", items=len(keys), recall=1)

    inverted = _inverted_file(vectors, seed)
    inverted.add_with_ids(vectors, keys)
    queries, count = _sample_queries(embeddings, past, seed), min(settings.candidates, len(keys))
    recall = _set_probes(inverted, queries, exact.search(queries, count)[1])
    return Index(inverted), IndexReport(kind="ivf", items=len(keys), recall=recall)


def _inverted_file(vectors: Floats, seed: int) -> faiss.IndexIVFFlat:
    lists = min(round(math.sqrt(len(vectors))), len(vectors) // _POINTS_A_LIST)
    index = faiss.index_factory(vectors.shape[1], f"IVF{lists},Flat", faiss.METRIC_INNER_PRODUCT)
    index.cp.seed, index.cp.niter, index.cp.max_points_per_centroid = seed, _KMEANS_ROUNDS, _POINTS_A_LIST
    index.train(vectors)
    return index


def _sample_queries(embeddings: Embeddings, past: Past, seed: int) -> Floats:
    users = np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(past.log.offsets)))[:_USERS_MEASURED]
    return embeddings.queries(past.interpreter.tastes([past.profile(user) for user in users.tolist()]))


def _set_probes(index: faiss.IndexIVFFlat, queries: Floats, exact: Keys) -> float:
    """Probe the fewest lists that give the wanted recall, and return the recall."""
    while True:
        found = index.search(queries, exact.shape[1])[1]
        recall = float(np.mean([np.isin(wanted, got).mean() for wanted, got in zip(exact, found, strict=True)]))
        if recall >= _WANTED_RECALL or index.nprobe == index.nlist:
            return recall
        index.nprobe = min(math.ceil(index.nprobe * 1.4), index.nlist)
