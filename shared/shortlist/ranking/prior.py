"""The linear model that the trees start from.

Trees are steps: they need much data to learn that more of a good thing is always better, and beyond their last
threshold they cannot tell one item from the next. A linear model of a few strong features does both at once, and leaves
the trees to correct it.
"""

import numpy as np

from shortlist.numeric.arrays import Floats, Keys


def prior_inputs(values: Floats) -> Floats:
    """Return the values on a scale that is linear near 0 and logarithmic far from it. They must not be NaN."""
    inputs: Floats = np.copysign(np.log(2 * np.abs(values) + 1), values)
    return inputs


def prior_terms(matrix: Floats, rows: Keys, weights: Floats) -> Floats:
    """Return what each of the rows adds to each column's score.

    A matrix product would round by the size of the batch.
    """
    return prior_inputs(matrix.take(rows, axis=0)) * weights[:, None]
