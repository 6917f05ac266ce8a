"""Items that the trainer linked to those in the history."""

import numpy as np

from shortlist.data.queries import ReasonKind
from shortlist.model.columns import PairColumn
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits, Keys
from shortlist.numeric.kernels import EMPTY
from shortlist.retrieval.shortlist import Shortlist
from shortlist.retrieval.source import Source, SourceResult

LINKS_FOLLOWED = 6_000
"""For one user and source, so that a long history costs little more than a short one."""

_WEIGHED_BY = {"neighbours": PairColumn.AFFINITY, "linear": PairColumn.AFFINITY, "sequels": PairColumn.DECAY_BY_VISIT}


def _source(name: str) -> Source:
    def retrieve(state: ModelState, user_batch: UserBatch, eligible: Bits, quota: int) -> SourceResult:
        weights, links = user_batch.pairs[:, _WEIGHED_BY[name].value].copy(), state.first_stage.links[name]
        tally = links.spread(user_batch.offsets, user_batch.items, weights, state.catalogue.size, LINKS_FOLLOWED)
        return SourceResult(tally.best(eligible, state.catalogue.ids.tiebreaks, quota), tally.look_up)

    return Source(name, ReasonKind.BECAUSE_OF, retrieve)


def causes(state: ModelState, user_batch: UserBatch, shortlist: Shortlist) -> Keys:
    """For each candidate, the item in the history that links to it the most strongly, or `EMPTY`."""
    found = np.full(len(shortlist.items), EMPTY, np.int32)
    for user in range(len(user_batch.users)):
        history, rows = slice(*user_batch.offsets[user : user + 2]), slice(*shortlist.offsets[user : user + 2])
        for name, column in _WEIGHED_BY.items():
            links, weights = state.first_stage.links[name], user_batch.pairs[history, column].copy()
            strongest = links.strongest(user_batch.items[history], weights, shortlist.items[rows])
            found[rows] = np.where(found[rows] == EMPTY, strongest, found[rows])
    return found


NEIGHBOURS, LINEAR, SEQUELS = map(_source, _WEIGHED_BY)
