"""Ranking metrics, one figure for each user. `hits` has a row a user, and flags the ranks that hit."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from shortlist.numeric.arrays import Array, Doubles, Flags

K = 20
"""The length of the lists that the trainer measures."""

_Z_95 = 1.96


def _precision_sum(hits: Flags) -> Doubles:
    sums: Doubles = (hits * hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)).sum(axis=1)
    return sums


def normalised_average_precision(hits: Flags, relevant: Array) -> Array:
    """Return AP@k as it is usually defined: over the number of relevant items, up to k. Its mean is MNAP."""
    return np.asarray(_precision_sum(hits) / relevant.clip(max=hits.shape[1]))


def average_precision(hits: Flags, _: Array) -> Array:
    """Return AP@k over k, however few items are relevant."""
    return np.asarray(_precision_sum(hits) / hits.shape[1])


def precision(hits: Flags, _: Array) -> Array:
    return np.asarray(hits.mean(axis=1))


def recall(hits: Flags, relevant: Array) -> Array:
    return np.asarray(hits.sum(axis=1) / relevant)


def ndcg(hits: Flags, relevant: Array) -> Array:
    discounts = 1 / np.log2(np.arange(2, hits.shape[1] + 2))
    return np.asarray(hits @ discounts / discounts.cumsum()[relevant.clip(max=hits.shape[1]) - 1])


METRICS: Mapping[str, Callable[[Flags, Array], Array]] = {
    "mnap": normalised_average_precision,
    "map": average_precision,
    "precision": precision,
    "recall": recall,
    "ndcg": ndcg,
}
METRIC_LABELS = {
    "mnap": "MNAP",
    "map": "MAP (÷ k)",
    "precision": "Precision",
    "recall": "Recall",
    "ndcg": "NDCG",
    "coverage": "Coverage",
    "novelty": "Novelty (bits)",
}


def map_legend(count: int) -> str:
    """Return the sentences that tell the two kinds of mean average precision apart."""
    return (
        f"MNAP is the usual MAP@{count}: it divides by the number of a user's relevant items, up to {count}. "
        f"MAP (÷ k) always divides by {count}, so it is lower."
    )


class Estimate(NamedTuple):
    """A mean over users, and its standard error."""

    mean: float
    error: float

    @classmethod
    def from_values(cls, figures: Array, users: Array | None = None) -> "Estimate":
        """Return the mean of the figures and its standard error, which is clustered by `users` if they are given.

        One user's figures in several folds are not independent. With one user, the error is a metric's whole range.
        """
        deviations = figures - figures.mean()
        if users is not None:
            deviations = np.bincount(np.unique(users, return_inverse=True)[1], deviations)
        count = len(deviations)
        error = np.sqrt((deviations**2).sum() * count / (count - 1)) / len(figures) if count > 1 else 1
        return cls(float(figures.mean()), float(error))

    @classmethod
    def from_ratio(cls, numerators: Array, denominators: Array) -> "Estimate":
        """Return the ratio of two means over the same users, with its error by the delta method."""
        ratio = float(numerators.mean() / denominators.mean())
        return cls(ratio, cls.from_values((numerators - ratio * denominators) / denominators.mean()).error)

    @property
    def margin(self) -> float:
        """Half the width of the 95% confidence interval: what counts as noise."""
        return _Z_95 * self.error

    @property
    def low(self) -> float:
        return self.mean - self.margin

    @property
    def high(self) -> float:
        return self.mean + self.margin

    @property
    def is_clearly_positive(self) -> bool:
        return self.low > 0
