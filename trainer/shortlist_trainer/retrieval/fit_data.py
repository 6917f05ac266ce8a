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
"""Only a user's latest pairs are kept, since the cost is the square of their number."""

MAX_PRODUCTS = 1e8
"""How many multiplications one item graph may take. A larger log is sampled."""

_MAX_EDGES = 8_000_000
"""The size of one item graph. A very large catalogue keeps fewer neighbours for each item."""

_MIN_RECENT_WEIGHT = 1e-3
"""A lighter pair is not recent. Leaving it out saves work, and keeps products clear of slow subnormal floats."""

_SHRINKAGE = 1.0


class FitData:
    """A training set as sparse matrices. Each is built once, for all the fitters that ask for it."""

    def __init__(self, train_set: DatasetAsOf, pairs: Pairs, threads: int) -> None:
        self.train_set = train_set
        self.spec = train_set.dataset.spec
        self.size = train_set.dataset.catalogue.size
        self._threads = threads
        self.pairs = pairs.latest(MAX_PAIRS_PER_USER)
        self.sample = self.pairs.sample_recent_users(np.bincount(self.pairs.users) ** 2, MAX_PRODUCTS)

    @cached_property
    def histories_and_recents(self) -> list[sparse.csr_matrix]:
        """Two user-item matrices: of whole histories, and of recent pairs. Heavy users count less in both."""
        pairs = self.sample
        damping = np.maximum(np.bincount(pairs.users, pairs.affinity), 1) ** -0.25
        recents = pairs.where(pairs.recent > _MIN_RECENT_WEIGHT)
        parts = (pairs, pairs.affinity), (recents, recents.recent)
        return [
            self.matrix(part.users, part.items, damping[part.users] * np.sqrt(weights), len(damping))
            for part, weights in parts
        ]

    @cached_property
    def recent_shares(self) -> Floats:
        """Each item's decayed popularity, scaled so that the mean of the active items is 1."""
        statistics = self.train_set.statistics
        scale = statistics.active_items / max(float(statistics.totals[ItemColumn.DECAY_1]), 1e-20)
        return statistics.table[: self.size, ItemColumn.DECAY_1] * np.float32(scale)

    @cached_property
    def token_weights(self) -> sparse.csr_matrix:
        """The item-token matrix of TF-IDF weights."""
        content, vocabulary = self.train_set.dataset.content, self.spec.items
        tokens, weights = content.tokens[: self.size], content.weights[: self.size]
        starts = np.arange(self.size + 1) * tokens.shape[1]
        return sparse.csr_matrix((weights.ravel(), tokens.ravel(), starts), (self.size, vocabulary.size), copy=True)

    def matrix(self, rows: Array, items: Array, weights: Array, height: int | None = None) -> sparse.csr_matrix:
        shape = (height or int(rows.max(initial=0)) + 1, self.size)
        return sparse.csr_matrix((weights.astype(np.float32), (rows, items)), shape)

    def strongest(self, matrix: sparse.spmatrix) -> ItemGraph:
        """Return the graph of each item's top neighbours in an item-item matrix."""
        return self.strongest_of_product(sparse.identity(matrix.shape[0]), matrix)

    def strongest_of_product(self, left: sparse.spmatrix, right: sparse.spmatrix) -> ItemGraph:
        """Return the graph of each item's top neighbours in a matrix product, without the item itself."""
        linked = max(int(np.count_nonzero(right.getnnz(axis=0))), 1)
        count = min(self.spec.retrieval.neighbours, max(_MAX_EDGES // linked, 1))
        best = self.top_of_product(left, right, count + 1)
        best.data[best.indices == np.repeat(np.arange(best.shape[0]), np.diff(best.indptr))] = 0
        best.eliminate_zeros()
        return graph_of(best)

    def top_of_product(self, left: sparse.spmatrix, right: sparse.spmatrix, count: int) -> sparse.csr_matrix:
        left, right = (matrix.tocsr().astype(np.float32, copy=False) for matrix in (left, right))
        return sp_matmul_topn(left, right, count, threshold=0.0, sort=True, n_threads=self._threads)


def unit_columns(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return the columns normalised with shrinkage, so that one shared user does not make perfect neighbours."""
    norms = np.sqrt(np.bincount(matrix.indices, matrix.data**2) + _SHRINKAGE).astype(np.float32)
    return sparse.csr_matrix((matrix.data / norms[matrix.indices], matrix.indices, matrix.indptr), matrix.shape)


def graph_of(matrix: sparse.csr_matrix) -> ItemGraph:
    return ItemGraph(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32))
