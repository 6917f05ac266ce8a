"""The ranker's training examples: a query for each user with a positive, with a sample of their negatives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shortlist.numeric.arrays import Array, Flags, Floats
from shortlist_trainer.dataset.windows import LabelledBatch

_MIN_NEGATIVES = 30
"""A query keeps about this many negatives or more, so a short shortlist is sampled less."""


@dataclass(frozen=True, slots=True)
class RankerExamples:
    features: Floats
    """The feature matrix, with a row for each candidate."""
    labels: Flags
    query_sizes: Array
    names: Sequence[str]
    """The names of the features."""

    @classmethod
    def from_batch(cls, batch: LabelledBatch, negative_share: float, seed: int) -> "RankerExamples":
        random = np.random.default_rng([seed, int(batch.users[0])])
        share = np.maximum(negative_share, _MIN_NEGATIVES / np.diff(batch.shortlist.offsets).clip(1))[batch.owners]
        has_positive = np.bincount(batch.owners[batch.labels], minlength=len(batch.users)) > 0
        kept = np.flatnonzero(has_positive[batch.owners] & (batch.labels | (random.random(len(batch.labels)) < share)))
        sizes = np.bincount(batch.owners[kept])
        features = np.ascontiguousarray(batch.matrix.take(kept, axis=1).T)
        return cls(features, batch.labels[kept], sizes[sizes > 0], batch.feature_names)
