"""Links from items to items, and from tokens to items."""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from sparse_dot_topn import sp_matmul_topn

from shortlist.model.columns import ItemColumn
from shortlist.model.item_graph import ItemGraph
from shortlist.numeric.arrays import Array, Floats
from shortlist_trainer.dataset.dataset import DatasetAsOf
from shortlist_trainer.retrieval.pairs import Pairs

_MAX_PAIRS_PER_USER = 300
"""The latest pairs: a user's cost is the square of their number."""

_PRODUCTS = 1e8
"""How many multiplications one set of links may take. A larger log is sampled."""

_MAX_LINKS = 8_000_000
"""In one set, so that a very large catalogue keeps fewer for each item."""

_FADED_AWAY = 1e-3
"""A lighter pair is not recent. Leaving it out saves work, and keeps products clear of slow subnormal floats."""

_SHRINKAGE = 1.0
_LINEAR_ITEMS = 2_500
_RIDGE = 4.0
_SEQUEL_REACH = 5
_SEQUEL_PAIRS = 1_000_000
_POSTINGS = 200
_POPULARITY_POWER = 0.3
_RARE_SHARE = 0.05


class Linker:
    def __init__(self, past: DatasetAsOf, pairs: Pairs, threads: int) -> None:
        self._past = past
        self._size = past.dataset.catalogue.size
        self._threads = threads
        self._pairs = pairs.latest(_MAX_PAIRS_PER_USER)
        self._sample = self._pairs.of_liveliest_users(np.bincount(self._pairs.users) ** 2, _PRODUCTS)

    def neighbours(self) -> ItemGraph:
        """The cosine of who has an item in their history and who took another of late."""
        histories, recents = map(_unit_columns, self._histories_and_recents)
        return self._best(histories.T, recents)

    def linear(self) -> ItemGraph:
        """A ridge regression from a history to what its user took of late, after EASE (Steck, 2019).

        Unlike a cosine, it does not count twice what two similar items in a history both say. Its cost is the cube
        of the number of items, so it covers the most taken ones.
        """
        totals = np.bincount(self._sample.items, self._sample.affinity, minlength=self._size)
        keys = np.sort(np.argsort(-totals, kind="stable")[: min(_LINEAR_ITEMS, np.count_nonzero(totals))])
        if len(keys) < 2:
            return _no_links()
        histories, recents = (matrix[:, keys] for matrix in self._histories_and_recents)
        gram = (histories.T @ histories).toarray()
        gram[np.diag_indices_from(gram)] += _RIDGE * gram.diagonal().mean()
        inverse = linalg.inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
        weights = inverse @ (histories.T @ recents).toarray()
        weights -= inverse * (weights.diagonal() / inverse.diagonal())  # No item may predict itself.
        count = min(self._past.dataset.spec.retrieval.neighbours, len(keys))
        best = np.argpartition(weights, -count, axis=1)[:, -count:]
        strengths = np.take_along_axis(weights, best, axis=1).ravel()
        return self._best_of(self._matrix(np.repeat(keys, count), keys[best.ravel()], strengths))

    def sequels(self) -> ItemGraph:
        """What users took soon after an item, of late."""
        pairs = self._pairs.of_liveliest_users(np.bincount(self._pairs.users), _SEQUEL_PAIRS)
        follows = sparse.csr_matrix((self._size, self._size), dtype=np.float32)
        for distance in range(1, _SEQUEL_REACH + 1):
            later = np.flatnonzero(pairs.users[distance:] == pairs.users[:-distance])
            weights = pairs.affinity[later] / np.sqrt(distance)
            follows += self._matrix(pairs.items[later + distance], pairs.items[later], weights, self._size)
        leaving, arriving = (np.asarray(follows.sum(axis=axis)).ravel() + _SHRINKAGE for axis in (1, 0))
        return self._best_of(sparse.diags(leaving**-0.75) @ follows @ sparse.diags(arriving**-0.25))

    def together(self) -> ItemGraph:
        """The cosine of the visits in which items were taken. Events that meet the goal count the most."""
        signals, taken = self._past.signals, self._past.signals["weight"] > 0
        visits = np.cumsum(signals["opens_visit"], dtype=np.int32)[taken]
        weights = signals["weight"][taken] * np.exp2(-signals["age"][taken] / 16).clip(_RARE_SHARE)
        baskets = Pairs(visits, self._past.log.events["item"][taken], weights, weights).latest(_MAX_PAIRS_PER_USER)
        baskets = baskets.of_liveliest_users(np.bincount(baskets.users) ** 2, _PRODUCTS)
        damping = np.bincount(baskets.users)[baskets.users] ** -0.25
        matrix = _unit_columns(self._matrix(baskets.users, baskets.items, damping * np.sqrt(baskets.affinity)))
        return self._best(matrix.T, matrix)

    def content(self) -> ItemGraph:
        """For each token, its items by TF-IDF weight times a power of recent popularity."""
        boost = sparse.diags((self._recent_shares + _RARE_SHARE) ** _POPULARITY_POWER)
        postings = self._token_weights.T @ boost
        return _links(self._top(sparse.identity(postings.shape[0]), postings, _POSTINGS))

    def token_popularity(self) -> Floats:
        """Over the items that have had events, with one average item added, so that a rare token says little."""
        active = (self._past.statistics.table[: self._size, ItemColumn.WEIGHT] > 0).astype(np.float32)
        has = (self._token_weights > 0).T.astype(np.float32)
        heat: Floats = ((has @ self._recent_shares + 1) / (has @ active + 1)).astype(np.float32)
        heat[0] = 0
        return heat

    @cached_property
    def _histories_and_recents(self) -> list[sparse.csr_matrix]:
        """Each has a row for every user. Heavy users count less."""
        pairs = self._sample
        damping = np.maximum(np.bincount(pairs.users, pairs.affinity), 1) ** -0.25
        recents = pairs.where(pairs.recent > _FADED_AWAY)
        parts = (pairs, pairs.affinity), (recents, recents.recent)
        return [
            self._matrix(part.users, part.items, damping[part.users] * np.sqrt(weights), len(damping))
            for part, weights in parts
        ]

    @cached_property
    def _recent_shares(self) -> Floats:
        statistics = self._past.statistics
        scale = statistics.active_items / max(float(statistics.totals[ItemColumn.DECAY_1]), 1e-20)
        return statistics.table[: self._size, ItemColumn.DECAY_1] * np.float32(scale)

    @cached_property
    def _token_weights(self) -> sparse.csr_matrix:
        content, vocabulary = self._past.dataset.content, self._past.dataset.spec.items
        tokens, weights = content.tokens[: self._size], content.weights[: self._size]
        starts = np.arange(self._size + 1) * tokens.shape[1]
        return sparse.csr_matrix((weights.ravel(), tokens.ravel(), starts), (self._size, vocabulary.size), copy=True)

    def _matrix(self, rows: Array, items: Array, weights: Array, height: int | None = None) -> sparse.csr_matrix:
        shape = (height or int(rows.max(initial=0)) + 1, self._size)
        return sparse.csr_matrix((weights.astype(np.float32), (rows, items)), shape)

    def _best_of(self, matrix: sparse.spmatrix) -> ItemGraph:
        return self._best(sparse.identity(matrix.shape[0]), matrix)

    def _best(self, left: sparse.spmatrix, right: sparse.spmatrix) -> ItemGraph:
        """Each item's strongest links in a product, but for that to itself."""
        linked = max(int(np.count_nonzero(right.getnnz(axis=0))), 1)
        count = min(self._past.dataset.spec.retrieval.neighbours, max(_MAX_LINKS // linked, 1))
        best = self._top(left, right, count + 1)
        best.data[best.indices == np.repeat(np.arange(best.shape[0]), np.diff(best.indptr))] = 0
        best.eliminate_zeros()
        return _links(best)

    def _top(self, left: sparse.spmatrix, right: sparse.spmatrix, count: int) -> sparse.csr_matrix:
        left, right = (matrix.tocsr().astype(np.float32, copy=False) for matrix in (left, right))
        return sp_matmul_topn(left, right, count, threshold=0.0, sort=True, n_threads=self._threads)


def _unit_columns(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """Shrunk, so that two items that one user took are not perfect neighbours."""
    norms = np.sqrt(np.bincount(matrix.indices, matrix.data**2) + _SHRINKAGE).astype(np.float32)
    return sparse.csr_matrix((matrix.data / norms[matrix.indices], matrix.indices, matrix.indptr), matrix.shape)


def _links(matrix: sparse.csr_matrix) -> ItemGraph:
    return ItemGraph(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32))


def _no_links() -> ItemGraph:
    return _links(sparse.csr_matrix((1, 1)))
