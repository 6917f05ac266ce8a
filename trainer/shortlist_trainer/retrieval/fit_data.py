"""What a source's fitter is given: the events up to a cutoff, and sparse matrices of them."""

from functools import cached_property

import numpy as np
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

from shortlist.model.columns import ItemColumn
from shortlist.model.item_graph import ItemGraph
from shortlist.numeric.arrays import Array, Floats
from shortlist_trainer.dataset.dataset import DatasetAsOf
from shortlist_trainer.retrieval.pairs import Pairs

MAX_PAIRS_PER_USER = 300
"""The latest pairs: a user's cost is the square of their number."""

MAX_PRODUCTS = 1e8
"""How many multiplications one set of links may take. A larger log is sampled."""

_MAX_LINKS = 8_000_000
"""In one set, so that a very large catalogue keeps fewer for each item."""

_FADED_AWAY = 1e-3
"""A lighter pair is not recent. Leaving it out saves work, and keeps products clear of slow subnormal floats."""

_SHRINKAGE = 1.0


class FitData:
    """Each matrix is built once, for all the fitters that ask for it."""

    def __init__(self, past: DatasetAsOf, pairs: Pairs, threads: int) -> None:
        self.past = past
        self.spec = past.dataset.spec
        self.size = past.dataset.catalogue.size
        self._threads = threads
        self.pairs = pairs.latest(MAX_PAIRS_PER_USER)
        self.sample = self.pairs.of_liveliest_users(np.bincount(self.pairs.users) ** 2, MAX_PRODUCTS)

    @cached_property
    def histories_and_recents(self) -> list[sparse.csr_matrix]:
        """Each has a row for every user. Heavy users count less."""
        pairs = self.sample
        damping = np.maximum(np.bincount(pairs.users, pairs.affinity), 1) ** -0.25
        recents = pairs.where(pairs.recent > _FADED_AWAY)
        parts = (pairs, pairs.affinity), (recents, recents.recent)
        return [
            self.matrix(part.users, part.items, damping[part.users] * np.sqrt(weights), len(damping))
            for part, weights in parts
        ]

    @cached_property
    def recent_shares(self) -> Floats:
        statistics = self.past.statistics
        scale = statistics.active_items / max(float(statistics.totals[ItemColumn.DECAY_1]), 1e-20)
        return statistics.table[: self.size, ItemColumn.DECAY_1] * np.float32(scale)

    @cached_property
    def token_weights(self) -> sparse.csr_matrix:
        content, vocabulary = self.past.dataset.content, self.spec.items
        tokens, weights = content.tokens[: self.size], content.weights[: self.size]
        starts = np.arange(self.size + 1) * tokens.shape[1]
        return sparse.csr_matrix((weights.ravel(), tokens.ravel(), starts), (self.size, vocabulary.size), copy=True)

    def matrix(self, rows: Array, items: Array, weights: Array, height: int | None = None) -> sparse.csr_matrix:
        shape = (height or int(rows.max(initial=0)) + 1, self.size)
        return sparse.csr_matrix((weights.astype(np.float32), (rows, items)), shape)

    def strongest(self, matrix: sparse.spmatrix) -> ItemGraph:
        return self.strongest_of_product(sparse.identity(matrix.shape[0]), matrix)

    def strongest_of_product(self, left: sparse.spmatrix, right: sparse.spmatrix) -> ItemGraph:
        """Each item's strongest links in a product, but for that to itself."""
        linked = max(int(np.count_nonzero(right.getnnz(axis=0))), 1)
        count = min(self.spec.retrieval.neighbours, max(_MAX_LINKS // linked, 1))
        best = self.top_of_product(left, right, count + 1)
        best.data[best.indices == np.repeat(np.arange(best.shape[0]), np.diff(best.indptr))] = 0
        best.eliminate_zeros()
        return graph_of(best)

    def top_of_product(self, left: sparse.spmatrix, right: sparse.spmatrix, count: int) -> sparse.csr_matrix:
        left, right = (matrix.tocsr().astype(np.float32, copy=False) for matrix in (left, right))
        return sp_matmul_topn(left, right, count, threshold=0.0, sort=True, n_threads=self._threads)


def unit_columns(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """Shrunk, so that two items that one user took are not perfect neighbours."""
    norms = np.sqrt(np.bincount(matrix.indices, matrix.data**2) + _SHRINKAGE).astype(np.float32)
    return sparse.csr_matrix((matrix.data / norms[matrix.indices], matrix.indices, matrix.indptr), matrix.shape)


def graph_of(matrix: sparse.csr_matrix) -> ItemGraph:
    return ItemGraph(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32))
