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
_MAX_FAVOURED = 100
_RECIPES_REMEMBERED = 4


def score_names(spec: ModelSpec) -> list[str]:
    """Of the rows of `Shortlist.scores`."""
    return [BLEND, *(name for source in SOURCES for name in (source.name, *source.details(spec)))]


@lru_cache(_RECIPES_REMEMBERED)
def heights_of(spec: ModelSpec) -> tuple[int, ...]:
    """How many rows of `Shortlist.scores` each source fills."""
    return tuple(1 + len(source.details(spec)) for source in SOURCES)


def retrieve_shortlist(
    state: ModelState,
    user_batch: UserBatch,
    options: RetrievalOptions,
    allowed: Bits,
    favoured: Sequence[Bits] = (),
    only: Source | None = None,
) -> Shortlist:
    """Each user's candidates among the `allowed` items, with a few more from each of the `favoured` sets.

    With `only`, no other source proposes or scores.
    """
    eligible = eligible_items(allowed, user_batch, options.repeats, state.spec.task.repeats)
    size = max(state.spec.retrieval.candidates, 2 * options.count)
    quotas = _quotas(state.spec, size) if only is None else [size * (source is only) for source in SOURCES]
    results = [
        source.retrieve(state, user_batch, eligible, quota) if quota else _no_result(len(eligible))
        for source, quota in zip(SOURCES, quotas, strict=True)
    ]
    offsets, items, origins, blend = fuse(
        np.concatenate([result.proposals for result in results], axis=1),
        offsets_of(quotas),
        _extras(state, user_batch, options, [eligible & items for items in favoured]),
        state.trending.order,
        eligible,
        state.catalogue.ids.tiebreaks,
        size,
    )
    heights = heights_of(state.spec)
    scores, row = np.empty((1 + sum(heights), len(items)), np.float32), 1
    scores[0] = blend
    for result, height in zip(results, heights, strict=True):
        result.score(offsets, items, scores[row : row + height])
        row += height
    shortlist = Shortlist(offsets, items, scores, origins, causes=items[:0])
    return replace(shortlist, causes=causes(state, user_batch, shortlist)) if options.explain else shortlist


def _extras(state: ModelState, user_batch: UserBatch, options: RetrievalOptions, favoured: Sequence[Bits]) -> Keys:
    extras = [np.array([options.extra] * len(user_batch.users), np.int32)]
    for eligible, source in product(favoured, (LIGHTFM, TRENDING, NEWEST)):
        extras.append(source.retrieve(state, user_batch, eligible, min(options.count, _MAX_FAVOURED)).proposals)
    return np.concatenate(extras, axis=1)


@lru_cache(_RECIPES_REMEMBERED)
def _quotas(spec: ModelSpec, size: int) -> list[int]:
    return [math.ceil(getattr(spec.retrieval.quotas, source.name) * size / _QUOTAS_ARE_FOR) for source in SOURCES]


def _no_result(users: int) -> SourceResult:
    return SourceResult(np.empty((users, 0), np.int32), lambda _offsets, _items, out: out.fill(0))
