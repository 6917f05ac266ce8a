"""What the sources made of each candidate, beside the user's other candidates."""

from functools import lru_cache

import numpy as np

from shortlist.features.group import Feature, Group
from shortlist.model.spec import ModelSpec
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats, Keys, Offsets
from shortlist.numeric.kernels import kernel, summing_kernel
from shortlist.retrieval.layout import BLEND, layout_of
from shortlist.retrieval.shortlist import Shortlist

_STANDARDISED, _AS_IT_IS = 1, 2
_MAX_SPECS_CACHED = 16
_FURTHEST = 20
"""No z-score among 400 can be larger. One of a candidate beyond them could, without bound."""

_STEPS_PER_DEVIATION = 1_000
"""Ranks compare z-scores rounded to 16 bits, of which a vector register holds twice as many as of floats."""


@summing_kernel
def _standardise(scores: Floats, usual_size: int, z_scores: Floats, ranks: Floats) -> None:
    """Write each score's z-score and rank among the first `usual_size` candidates.

    So a longer shortlist changes neither.
    """
    count = min(len(scores), usual_size)
    total = squares = 0.0
    for index in range(count):
        total += scores[index]
    mean = total / count
    for index in range(count):
        squares += (scores[index] - mean) ** 2
    scale, steps = 1 / max(np.sqrt(squares / count), 1e-12), np.empty(len(scores), np.int16)
    for row in range(len(scores)):
        z_scores[row] = min(max((scores[row] - mean) * scale, -_FURTHEST), _FURTHEST)
        steps[row] = z_scores[row] * _STEPS_PER_DEVIATION
    above = np.zeros(len(scores), np.int16)
    for step in steps[:count]:
        for row in range(len(scores)):
            above[row] += step > steps[row]
    for row in range(len(scores)):
        ranks[row] = above[row]


@kernel
def _compute(offsets: Offsets, scores: Floats, treatments: Keys, usual_size: int, out: Floats) -> None:
    written = 0
    for read in range(len(scores)):
        if treatments[read] & _STANDARDISED:
            for user in range(len(offsets) - 1):
                own = slice(offsets[user], offsets[user + 1])
                _standardise(scores[read][own], usual_size, out[written][own], out[written + 1][own])
            written += 2
        if treatments[read] & _AS_IT_IS:
            for row in range(scores.shape[1]):
                out[written, row] = scores[read, row]
            written += 1


def _features(spec: ModelSpec) -> list[Feature]:
    features = [Feature(BLEND)]
    for source, _, _ in layout_of(spec):
        as_it_is = [source.name] if source.comparable else []
        own = [f"{source.name}_z", f"{source.name}_rank", *as_it_is, *source.details(spec)]
        features += [Feature(name, source.reason) for name in own]
    return features


@lru_cache(_MAX_SPECS_CACHED)
def _treatments(spec: ModelSpec) -> Keys:
    """Return how each row of a shortlist's scores becomes features."""
    treatments = [_AS_IT_IS]
    for source, _, rows in layout_of(spec):
        treatments += [_STANDARDISED | _AS_IT_IS if source.comparable else _STANDARDISED, *[_AS_IT_IS] * (rows - 1)]
    return np.array(treatments, np.int32)


def _fill(state: ModelState, _: UserBatch, shortlist: Shortlist, out: Floats) -> None:
    _compute(shortlist.offsets, shortlist.scores, _treatments(state.spec), state.spec.retrieval.candidates, out)


SCORES = Group(_features, _fill)
