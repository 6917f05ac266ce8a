"""Scores LightGBM's trees for all candidates at once, in the manner of QuickScorer (Lucchese et al., 2015).

A tree's leaves are the bits of a word, from left to right. A split that sends a row to the right rules out the leaves
on its left, and the row ends in the lowest leaf that no split rules out. So every split is tested for every row, with
no branches, which suits vector registers.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from shortlist.numeric.arrays import Doubles, Floats, Keys, Records
from shortlist.numeric.kernels import kernel
from shortlist.ranking.prior import prior_terms

MAX_LEAVES = 32
SPLITS_PER_PASS = 6
"""Testing several splits in one pass over the rows saves loading and storing their words."""

LANE = np.dtype([("feature", "i4"), ("missing", "f4"), ("zero", "f4")])
"""A feature with NaN and zero replaced, so that a plain comparison sends them where LightGBM does."""

SPLIT = np.dtype([("lane", "u4"), ("threshold", "f4"), ("left_leaves", "u4")])

_ZERO = np.float32(1e-35)
"""LightGBM reads anything this small as zero."""

_MAX_VALUE = np.finfo(np.float32).max
_ROWS_PER_BLOCK = 512
"""Their lanes stay in the processor's cache."""

Words = NDArray[np.uint32]


@dataclass(frozen=True, slots=True)
class Forest:
    lanes: Records
    splits: Records
    """A row for each tree, padded to a multiple of `SPLITS_PER_PASS` with splits that rule out nothing."""
    leaf_values: Doubles
    leaf_contributions: Floats
    """By tree, leaf and feature: how far the splits on that feature moved the value on the way to the leaf."""
    prior_rows: Keys
    prior_weights: Floats
    """The linear model that LightGBM was given as its initial score."""
    prior_means: Floats
    """The mean of each of the prior's terms in training."""

    def starting_from(self, rows: Keys, weights: Floats, means: Floats, intercept: float) -> "Forest":
        """Return the forest with a prior. Every row ends in one leaf of the first tree, so those take the intercept."""
        leaf_values = self.leaf_values.copy()
        leaf_values[0] += intercept
        return replace(self, leaf_values=leaf_values, prior_rows=rows, prior_weights=weights, prior_means=means)

    def scores(self, matrix: Floats) -> Floats:
        """Return, for each column, the prior's score plus LightGBM's raw one."""
        terms = prior_terms(matrix, self.prior_rows, self.prior_weights)
        return _scores(matrix, terms, self.lanes, self.splits, self.leaf_values)

    def contributions(self, matrix: Floats) -> Floats:
        """Return each feature's part in each column's score. They add up to the score, less the mean in training."""
        contributions = np.zeros(matrix.shape[::-1], np.float32)
        _add_contributions(matrix, self.lanes, self.splits, self.leaf_contributions, contributions)
        terms = prior_terms(matrix, self.prior_rows, self.prior_weights)
        contributions[:, self.prior_rows] += terms.T - self.prior_means
        return np.ascontiguousarray(contributions.T)


@kernel
def _lay_out(matrix: Floats, lanes: Records, start: int, end: int) -> Floats:
    block = np.empty((len(lanes), end - start), np.float32)
    for index, lane in enumerate(lanes):
        values, missing, zero = matrix[lane["feature"], start:end], lane["missing"], lane["zero"]
        for row in range(len(values)):
            value = min(values[row], _MAX_VALUE)
            block[index, row] = missing if np.isnan(values[row]) else zero if abs(value) <= _ZERO else value
    return block


@kernel
def _read(splits: Records, index: int) -> tuple[int, float, int]:
    return splits[index]["lane"], splits[index]["threshold"], splits[index]["left_leaves"]


@kernel
def _fails(block: Floats, row: int, split: tuple[int, float, int]) -> Any:
    return split[2] if block[split[0], row] > split[1] else np.uint32(0)


@kernel
def _rule_out(block: Floats, splits: Records, words: Words) -> None:
    words[:] = 0
    for first in range(0, len(splits), SPLITS_PER_PASS):
        a, b, c = _read(splits, first), _read(splits, first + 1), _read(splits, first + 2)
        d, e, f = _read(splits, first + 3), _read(splits, first + 4), _read(splits, first + 5)
        for row in range(len(words)):
            ruled_out = _fails(block, row, a) | _fails(block, row, b) | _fails(block, row, c)
            words[row] |= ruled_out | _fails(block, row, d) | _fails(block, row, e) | _fails(block, row, f)


@kernel
def _scores(matrix: Floats, terms: Floats, lanes: Records, splits: Records, leaf_values: Doubles) -> Floats:
    scores = np.zeros(matrix.shape[1])
    for term in terms:
        for row in range(len(scores)):
            scores[row] += term[row]
    for start in range(0, len(scores), _ROWS_PER_BLOCK):
        sums = scores[start : start + _ROWS_PER_BLOCK]
        block, words = _lay_out(matrix, lanes, start, start + len(sums)), np.empty(len(sums), np.uint32)
        for tree in range(len(splits)):
            _rule_out(block, splits[tree], words)
            for row in range(len(sums)):
                sums[row] += leaf_values[tree, trailing_zeros(~np.uint64(words[row]))]
    return scores.astype(np.float32)


@kernel
def _add_contributions(matrix: Floats, lanes: Records, splits: Records, by_leaf: Floats, out: Floats) -> None:
    block, words = _lay_out(matrix, lanes, 0, len(out)), np.empty(len(out), np.uint32)
    for tree in range(len(splits)):
        _rule_out(block, splits[tree], words)
        for row in range(len(out)):
            leaf = by_leaf[tree, trailing_zeros(~np.uint64(words[row]))]
            for feature in range(len(leaf)):
                out[row, feature] += leaf[feature]
