"""Intervals over users. A user's lists are not independent of each other, so a list is never the unit.

scipy.stats takes a second to import, so this module is imported only to make a report.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

from shortlist.experiments.figures import Figure, Interval
from shortlist.numeric.arrays import Array

_ALPHA = 0.05
_MIN_EXPECTED = 5
"""Users in each arm, below which the chi-squared test does not hold."""


def figures_of(arms: Sequence[Array]) -> list[Figure | None]:
    """Return each arm's figure, from a count or a flag for each of its users. The first arm is the control."""
    control, figures = arms[0], list[Figure | None]()
    for index, own in enumerate(arms):
        if len(own) < 2:
            figures.append(None)
        elif index == 0 or len(control) < 2:
            figures.append(Figure(_mean(own)))
        else:
            # Bonferroni: the treatments share the significance level.
            difference = _difference(own, control, _ALPHA / (len(arms) - 1))
            lift = difference.value / float(control.mean()) if control.any() else None
            figures.append(Figure(_mean(own), difference, lift))
    return figures


def split_p_value(users: Sequence[int], shares: Sequence[float]) -> float | None:
    expected = sum(users) * np.array(shares)
    return float(stats.chisquare(users, expected).pvalue) if expected.min() >= _MIN_EXPECTED else None


def _mean(own: Array) -> Interval:
    mean = float(own.mean())
    if own.dtype == np.bool_:
        low, high = stats.binomtest(int(own.sum()), len(own)).proportion_ci(1 - _ALPHA, method="wilson")
        return Interval(mean, float(low), float(high))
    margin = _margin([own], _ALPHA)
    return Interval(mean, max(mean - margin, 0), mean + margin)


def _difference(own: Array, control: Array, alpha: float) -> Interval:
    difference, margin = float(own.mean() - control.mean()), _margin([own, control], alpha)
    return Interval(difference, difference - margin, difference + margin)


def _margin(samples: Sequence[Array], alpha: float) -> float:
    """Return the half-width of Welch's t interval, with the cautious degrees of freedom of the smallest sample."""
    error = math.sqrt(sum(sample.var(ddof=1) / len(sample) for sample in samples))
    return float(stats.t.isf(alpha / 2, min(map(len, samples)) - 1) * error)
