"""Consults the sources, and has each of them score the merged shortlist."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np

from shortlist.model.spec import ModelSpec
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits, Keys, offsets_of
from shortlist.retrieval.eligibility import eligible_items
from shortlist.retrieval.fusion import fuse
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist.retrieval.source import Source, SourceResult
from shortlist.retrieval.sources import SOURCES
from shortlist.retrieval.sources.charts import NEWEST, TRENDING
from shortlist.retrieval.sources.lightfm import LIGHTFM
from shortlist.retrieval.sources.linked import causes

BLEND = "blend"
"""The score of the first-stage order, which is row 0 of every shortlist."""

_QUOTAS_ARE_FOR = 400
_MOST_FAVOURED = 100
_RECIPES_REMEMBERED = 4


def score_names(recipe: ModelSpec) -> list[str]:
    """Of the rows of `Shortlist.scores`."""
    return [BLEND, *(name for source in SOURCES for name in (source.name, *source.details(recipe)))]


@lru_cache(_RECIPES_REMEMBERED)
def heights_of(recipe: ModelSpec) -> tuple[int, ...]:
    """How many rows of `Shortlist.scores` each source fills."""
    return tuple(1 + len(source.details(recipe)) for source in SOURCES)


def shortlist_for(
    state: ModelState,
    tastes: UserBatch,
    selection: RetrievalOptions,
    allowed: Bits,
    favoured: Sequence[Bits] = (),
    only: Source | None = None,
) -> Shortlist:
    """Each user's candidates among the `allowed` items, with a few more from each of the `favoured` sets.

    With `only`, no other source proposes or scores.
    """
    eligible = eligible_items(allowed, tastes, selection.repeats, state.recipe.task.repeats)
    size = max(state.recipe.retrieval.candidates, 2 * selection.count)
    quotas = _quotas(state.recipe, size) if only is None else [size * (source is only) for source in SOURCES]
    opinions = [
        source.consult(state, tastes, eligible, quota) if quota else _no_opinion(len(eligible))
        for source, quota in zip(SOURCES, quotas, strict=True)
    ]
    offsets, items, origins, blend = fuse(
        np.concatenate([opinion.proposals for opinion in opinions], axis=1),
        offsets_of(quotas),
        _extras(state, tastes, selection, [eligible & items for items in favoured]),
        state.trending.order,
        eligible,
        state.catalogue.ids.tiebreaks,
        size,
    )
    heights = heights_of(state.recipe)
    scores, row = np.empty((1 + sum(heights), len(items)), np.float32), 1
    scores[0] = blend
    for opinion, height in zip(opinions, heights, strict=True):
        opinion.score(offsets, items, scores[row : row + height])
        row += height
    shortlist = Shortlist(offsets, items, scores, origins, causes=items[:0])
    return replace(shortlist, causes=causes(state, tastes, shortlist)) if selection.explain else shortlist


def _extras(state: ModelState, tastes: UserBatch, selection: RetrievalOptions, favoured: Sequence[Bits]) -> Keys:
    extras = [np.array([selection.extra] * len(tastes.users), np.int32)]
    for eligible, source in product(favoured, (LIGHTFM, TRENDING, NEWEST)):
        extras.append(source.consult(state, tastes, eligible, min(selection.count, _MOST_FAVOURED)).proposals)
    return np.concatenate(extras, axis=1)


@lru_cache(_RECIPES_REMEMBERED)
def _quotas(recipe: ModelSpec, size: int) -> list[int]:
    return [math.ceil(getattr(recipe.retrieval.quotas, source.name) * size / _QUOTAS_ARE_FOR) for source in SOURCES]


def _no_opinion(users: int) -> SourceResult:
    return SourceResult(np.empty((users, 0), np.int32), lambda _offsets, _items, out: out.fill(0))
