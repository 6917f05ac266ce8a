"""LambdaRank with each pair weighed by the change in average precision if the two swapped ranks."""

from collections.abc import Callable

import lightgbm
import numpy as np

from shortlist.numeric.arrays import Array, Doubles, Flags, Offsets
from shortlist.numeric.kernels import kernel


def average_precision_objective(
    labels: Flags, offsets: Offsets
) -> Callable[[Array, lightgbm.Dataset], tuple[Array, Array]]:
    """Return a LightGBM objective: a function from scores to gradients and hessians."""
    return lambda scores, _: _gradients(scores, labels, offsets)


@kernel
def swap_changes(labels: Flags) -> Doubles:
    """Return how much a ranked list's AP changes if ranks i and j swap, where one is a hit and the other is not."""
    found = np.zeros(len(labels) + 1)
    reciprocals = np.zeros(len(labels) + 1)
    for rank, hit in enumerate(labels):
        found[rank + 1], reciprocals[rank + 1] = found[rank] + hit, reciprocals[rank] + hit / (rank + 1)
    changes = np.zeros((len(labels), len(labels)))
    for upper in range(len(labels)):
        for lower in range(upper + 1, len(labels)):
            if labels[upper] != labels[lower]:
                # The hit's own precision changes, and every hit in between has one more, or one fewer, above it.
                own = (found[upper] + 1) / (upper + 1) - found[lower + 1] / (lower + 1)
                change = own + reciprocals[lower] - reciprocals[upper + 1]
                changes[upper, lower] = changes[lower, upper] = abs(change) / found[-1]
    return changes


@kernel
def _gradients(scores: Doubles, labels: Flags, offsets: Offsets) -> tuple[Doubles, Doubles]:
    gradients, hessians = np.zeros(len(scores)), np.zeros(len(scores))
    for query in range(len(offsets) - 1):
        # Rows come in first-stage order. Ties go against it, so that the first tree has something to learn.
        rows = offsets[query] + np.argsort(scores[offsets[query] : offsets[query + 1]], kind="mergesort")[::-1]
        changes = swap_changes(labels[rows])
        for rank, positive in enumerate(rows):
            if not labels[positive]:
                continue
            for other in range(len(rows)):
                negative, change = rows[other], changes[rank, other]
                if change:
                    inversion = 1 / (1 + np.exp(scores[positive] - scores[negative]))
                    gradients[positive] -= change * inversion
                    gradients[negative] += change * inversion
                    hessians[positive] += change * inversion * (1 - inversion)
                    hessians[negative] += change * inversion * (1 - inversion)
    return gradients, hessians
