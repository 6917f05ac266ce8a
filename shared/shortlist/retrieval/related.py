"""Items related to given ones."""

from dataclasses import replace

import numpy as np

from shortlist.data.event_log import UNTYPED
from shortlist.data.profile import Profile
from shortlist.data.queries import Relation, Repeats
from shortlist.model.columns import ItemColumn
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits, Floats, Keys, offsets_of
from shortlist.retrieval.eligibility import eligible_items
from shortlist.retrieval.graph_source import MAX_LINKS_FOLLOWED
from shortlist.retrieval.layout import score_names
from shortlist.retrieval.retriever import retrieve_shortlist
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist

_EVENTS_TO_TRUST = 5
"""With this many events, an item's embedding counts half as much as it can."""

_BIAS_WEIGHT = 1e-4
"""A bias says how popular an item is, not what it is like. A trace of it keeps the index's first list in the search."""

_MIN_PROBES = 16
"""The index is tuned to users' results, and an item's neighbours lie further into the tail."""

_SIMILAR_AS_FILLER = 1e-4
"""Items never taken with the given ones follow all that were, the most similar first."""


def related_to(
    state: ModelState, user: UserBatch, options: RetrievalOptions, allowed: Bits, relation: Relation, items: Keys
) -> Shortlist:
    """Return the items most related to the given ones, which stand in for a history.

    The user only says what may be shown.
    """
    eligible = eligible_items(allowed, user, options.repeats, state.spec.task.repeats)
    basket = state.encoder.user_batch([state.encoder.with_session(Profile(), items.tolist(), UNTYPED)])
    eligible = eligible_items(eligible[0], basket, Repeats.EXCLUDE, False)
    weights, links = np.ones(len(basket.items), np.float32), state.first_stage.taken_together
    assert links is not None, "Every stored model has them."
    together = links.spread(basket.offsets, basket.items, weights, state.catalogue.size, MAX_LINKS_FOLLOWED)
    if relation is Relation.SIMILAR:
        extra = _nearest(state, basket, eligible, 2 * options.count)
    else:
        extra = together.best(eligible, state.catalogue.ids.tiebreaks, options.count)
    found = retrieve_shortlist(state, basket, replace(options, extra=extra[0].tolist()), eligible[0])
    scores = _similarity(state, basket, found)[None]
    is_related = scores[0] > 0
    if relation is Relation.TAKEN_TOGETHER:
        filler = _SIMILAR_AS_FILLER * scores
        together.look_up(found.offsets, found.items, scores)
        is_related = scores[0] > 0
        scores = np.where(is_related, scores + _SIMILAR_AS_FILLER, filler)
    best = np.argsort(-scores[0], kind="stable")[: options.count]
    origins = is_related[best].astype(np.int32)
    return Shortlist(offsets_of([len(best)]), found.items[best], scores[:, best], origins, items[:0])


def _nearest(state: ModelState, basket: UserBatch, eligible: Bits, count: int) -> Keys:
    embeddings = state.first_stage.embeddings
    queries = embeddings.queries(basket)
    queries[:, -1] = _BIAS_WEIGHT
    return state.first_stage.index.search(queries, eligible, count, embeddings.items, _MIN_PROBES)[1]


def _similarity(state: ModelState, basket: UserBatch, found: Shortlist) -> Floats:
    """Return the mean of the cosines of attributes and of embeddings, from 0 to 1.

    The latter counts as far as events back it.
    """
    names, events = score_names(state.spec), state.statistics.table[:, ItemColumn.WEIGHT]
    backing = np.minimum(events[found.items], events[basket.items].max(initial=0))
    by_events = found.scores[names.index("lightfm_cosine")].clip(0, 1) * backing / (backing + _EVENTS_TO_TRUST)
    similarity: Floats = (by_events + found.scores[names.index("content")].clip(0, 1)) / 2
    return similarity
