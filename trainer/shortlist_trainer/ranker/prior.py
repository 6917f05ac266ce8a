"""Fits the linear model that the trees start from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from shortlist.numeric.arrays import Doubles, Flags, Floats, Keys, Offsets
from shortlist.ranking.prior import prior_inputs
from shortlist.retrieval import sources
from shortlist_trainer.ranker.examples import RankerExamples

_DECAYS = ("sixteenth", "quarter", "1", "4", "16")
_POPULARITY = ("trending", *(f"item_share_decay_{decay}" for decay in _DECAYS))

_COLD_START = ("item_unproven", "item_unsold_new", "item_unsold_old", "item_unsold_undated")
"""The kinds of item with few or no events, from 0 to 1. No item is of two, and how one fares says little of another."""

_FROM_EVENTS = (*_POPULARITY, "linear_z", "neighbours_z", "sequels_z")
"""The features in which only events can give an item a lead."""

_MIN_LEAD = 2.0
"""In log-odds, the lead that events are assumed to give a typical positive. It is several times the trees' noise."""

_MIN_POPULARITY_LEAD = 1.0
"""The part of that lead which holds for every user, also one of whom the personal sources know nothing."""

_NEWTON_STEPS = 6


class Prior(NamedTuple):
    """A linear model over the features at `rows` of the feature matrix."""

    rows: Keys
    weights: Floats
    means: Floats
    intercept: float
    scores: Doubles
    """The scores of the examples that it was fitted on."""


def fitted_features() -> list[str]:
    """Return the names of the regression's inputs: an item's popularity, and each personal source's z-score."""
    return [*_POPULARITY, *(f"{source.name}_z" for source in sources.SOURCES if source.is_personal)]


def fit_prior(parts: Sequence[RankerExamples], labels: Flags, weights: Doubles) -> Prior:
    """Fit a logistic regression, and then the penalties of items with few or no events.

    Serving offers items that the windows may have no example of, such as stock that never sold. Where demand is even,
    neither the regression nor the trees learn that selling matters, and their noise would lift all such items at once.
    So a penalty starts from an assumption, and moves only as far as the examples give evidence.
    """
    features = fitted_features()
    rows = np.array([parts[0].names.index(name) for name in (*features, *_COLD_START)], np.int32)
    inputs = np.concatenate([prior_inputs(part.features[:, rows]) for part in parts])
    fitted = inputs[:, : len(features)]
    model = LogisticRegression(solver="newton-cholesky", tol=1e-3).fit(fitted, labels, weights)
    slopes, scores = model.coef_[0].tolist(), model.decision_function(fitted)

    leads = dict(zip(features, fitted[labels].mean(axis=0) * model.coef_[0], strict=True))
    shortfall = max(
        _MIN_LEAD - sum(leads[name] for name in _FROM_EVENTS),
        _MIN_POPULARITY_LEAD - sum(leads[name] for name in _POPULARITY),
        0,
    )
    assumed = -float(shortfall / prior_inputs(np.ones(1, np.float32))[0])
    for column in inputs[:, len(features) :].T:
        cold = column > 0
        slopes.append(_slope_near(assumed, column[cold], scores[cold], labels[cold], weights[cold]))
        scores[cold] += slopes[-1] * column[cold]
    means = slopes * inputs.mean(axis=0, dtype=np.float64)
    return Prior(rows, np.array(slopes, np.float32), means.astype(np.float32), float(model.intercept_[0]), scores)


def _slope_near(assumed: float, inputs: Floats, scores: Doubles, labels: Flags, weights: Doubles) -> float:
    """Return the likeliest slope of one more input, under a normal prior of deviation 1 around the assumed slope."""

    def loss(slope: float) -> float:
        moved = scores + slope * inputs
        return float(weights @ np.logaddexp(0, np.where(labels, -moved, moved)) + (slope - assumed) ** 2 / 2)

    return float(minimize_scalar(loss).x)


def calibrate_per_user(scores: Doubles, labels: Flags, offsets: Offsets) -> Doubles:
    """Return each user's scores, shifted so that their probabilities add up to their number of positives.

    How much a user takes changes no order, so this spares the trees the learning of it.
    """
    starts, sizes = offsets[:-1], np.diff(offsets)
    for _ in range(_NEWTON_STEPS):
        probabilities = expit(scores)
        excess, slope = (
            np.add.reduceat(probabilities - labels, starts),
            np.add.reduceat(probabilities * (1 - probabilities), starts),
        )
        scores = scores - np.repeat(np.clip(excess / (slope + 1e-3), -1, 1), sizes)
    return scores
