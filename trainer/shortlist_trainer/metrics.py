"""Ranking metrics, one figure for each user. `hits` has a row a user, and flags the places that hit."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from shortlist.arrays import Array, Doubles, Flags

K = 20
"""The length of the lists that the trainer measures."""

_Z_95 = 1.96


def _precision_sum(hits: Flags) -> Doubles:
    sums: Doubles = (hits * hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)).sum(axis=1)
    return sums


def normalised_average_precision(hits: Flags, relevant: Array) -> Array:
    return _precision_sum(hits) / relevant.clip(max=hits.shape[1])


def average_precision(hits: Flags, _: Array) -> Array:
    return _precision_sum(hits) / hits.shape[1]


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


class Estimate(NamedTuple):
    """A mean over users, and its standard error."""

    mean: float
    error: float

    @classmethod
    def of(cls, figures: Array) -> "Estimate":
        """Of one user's figure, the error is taken to be the whole range of a metric."""
        error = figures.std(ddof=1) / np.sqrt(len(figures)) if len(figures) > 1 else 1
        return cls(float(figures.mean()), float(error))

    @classmethod
    def of_ratio(cls, above: Array, below: Array) -> "Estimate":
        """Of two means over the same users, by the delta method."""
        ratio = float(above.mean() / below.mean())
        return cls(ratio, cls.of((above - ratio * below) / below.mean()).error)

    @property
    def margin(self) -> float:
        """Half the width of the 95% confidence interval: what counts as noise."""
        return _Z_95 * self.error

    @property
    def is_clearly_positive(self) -> bool:
        return self.mean > self.margin
