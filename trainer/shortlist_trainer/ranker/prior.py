"""Fits the linear model that the trees start from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from shortlist.arrays import Doubles, Flags, Floats, Keys, Offsets
from shortlist.ranking.prior import prior_inputs
from shortlist_trainer.ranker.rows import Rows

_PERSONAL = ("lightfm", "linear", "neighbours", "sequels", "content", "own_history")
_FADES = ("sixteenth", "quarter", "1", "4", "16")
FEATURES = ("trending", *(f"item_share_fade_{fade}" for fade in _FADES), *(f"{source}_z" for source in _PERSONAL))
"""How much an item is taken, and what each personal source makes of it."""

_LEVELLING_STEPS = 6


class Prior(NamedTuple):
    rows: Keys
    weights: Floats
    means: Floats
    intercept: float
    scores: Doubles
    """Of the rows that it was fitted on."""


def fit_prior(parts: Sequence[Rows], hits: Flags, weights: Doubles) -> Prior:
    rows = np.array([parts[0].names.index(name) for name in FEATURES], np.int32)
    inputs = np.concatenate([prior_inputs(part.features[:, rows]) for part in parts])
    model = LogisticRegression(solver="newton-cholesky", tol=1e-3).fit(inputs, hits, weights)
    slopes = model.coef_[0].astype(np.float32)
    means = slopes * inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
    return Prior(rows, slopes, means, float(model.intercept_[0]), model.decision_function(inputs))


def levelled(scores: Doubles, hits: Flags, offsets: Offsets) -> Doubles:
    """Each user's scores, shifted so that their chances add up to their hits.

    How much a user takes changes no order, so this spares the trees the learning of it.
    """
    starts, sizes = offsets[:-1], np.diff(offsets)
    for _ in range(_LEVELLING_STEPS):
        chances = expit(scores)
        excess, slope = np.add.reduceat(chances - hits, starts), np.add.reduceat(chances * (1 - chances), starts)
        scores = scores - np.repeat(np.clip(excess / (slope + 1e-3), -1, 1), sizes)
    return scores
