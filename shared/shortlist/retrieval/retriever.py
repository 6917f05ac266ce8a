"""Retrieves from a model's sources, fuses their proposals, and has each source score the shortlist."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits, Keys, offsets_of
from shortlist.numeric.kernels import EMPTY
from shortlist.retrieval.eligibility import eligible_items
from shortlist.retrieval.fusion import fuse
from shortlist.retrieval.layout import layout_of
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist.retrieval.source import Source, SourceResult
from shortlist.retrieval.sources.charts import NEWEST, TRENDING
from shortlist.retrieval.sources.lightfm import LIGHTFM

_QUOTAS_ARE_FOR = 400
_MAX_FAVOURED = 100


def retrieve_shortlist(
    state: ModelState,
    user_batch: UserBatch,
    options: RetrievalOptions,
    allowed: Bits,
    favoured: Sequence[Bits] = (),
    only: Source | None = None,
) -> Shortlist:
    """Return each user's candidates among the `allowed` items, with a few more from each of the `favoured` sets.

    With `only`, no other source proposes or scores.
    """
    eligible = eligible_items(allowed, user_batch, options.repeats, state.spec.task.repeats)
    size = max(state.spec.retrieval.candidates, 2 * options.count)
    layout = layout_of(state.spec)
    if only is None:
        quotas = [math.ceil(slot.quota * size / _QUOTAS_ARE_FOR) for slot in layout]
    else:
        quotas = [size if slot.source is only else 0 for slot in layout]
    results = [
        slot.source.retrieve(state, user_batch, eligible, quota) if quota else _no_result(len(eligible))
        for slot, quota in zip(layout, quotas, strict=True)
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
    scores, row = np.empty((1 + sum(slot.rows for slot in layout), len(items)), np.float32), 1
    scores[0] = blend
    for result, slot in zip(results, layout, strict=True):
        result.score(offsets, items, scores[row : row + slot.rows])
        row += slot.rows
    shortlist = Shortlist(offsets, items, scores, origins, causes=items[:0])
    return replace(shortlist, causes=_causes(state, user_batch, shortlist)) if options.explain else shortlist


def _extras(state: ModelState, user_batch: UserBatch, options: RetrievalOptions, favoured: Sequence[Bits]) -> Keys:
    extras = [np.array([options.extra] * len(user_batch.users), np.int32)]
    for eligible, source in product(favoured, (LIGHTFM, TRENDING, NEWEST)):
        extras.append(source.retrieve(state, user_batch, eligible, min(options.count, _MAX_FAVOURED)).proposals)
    return np.concatenate(extras, axis=1)


def _causes(state: ModelState, user_batch: UserBatch, shortlist: Shortlist) -> Keys:
    """Return for each candidate the item in the history that the first source with an answer names, or `EMPTY`."""
    found = np.full(len(shortlist.items), EMPTY, np.int32)
    for slot in layout_of(state.spec):
        if slot.source.causes:
            found = np.where(found == EMPTY, slot.source.causes(state, user_batch, shortlist), found)
    return found


def _no_result(users: int) -> SourceResult:
    return SourceResult(np.empty((users, 0), np.int32), lambda _offsets, _items, out: out.fill(0))
