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

_WEIGHED_BY = {"neighbours": PairColumn.AFFINITY, "linear": PairColumn.AFFINITY, "sequels": PairColumn.FADE_BY_VISIT}


def _source(name: str) -> Source:
    def consult(state: ModelState, tastes: UserBatch, eligible: Bits, quota: int) -> SourceResult:
        weights, links = tastes.pairs[:, _WEIGHED_BY[name].value].copy(), state.first_stage.links[name]
        tally = links.spread(tastes.offsets, tastes.items, weights, state.catalogue.size, LINKS_FOLLOWED)
        return SourceResult(tally.best(eligible, state.catalogue.ids.tiebreaks, quota), tally.look_up)

    return Source(name, ReasonKind.BECAUSE_OF, consult)


def causes(state: ModelState, tastes: UserBatch, shortlist: Shortlist) -> Keys:
    """For each candidate, the item in the history that links to it the most strongly, or `EMPTY`."""
    found = np.full(len(shortlist.items), EMPTY, np.int32)
    for user in range(len(tastes.users)):
        history, rows = slice(*tastes.offsets[user : user + 2]), slice(*shortlist.offsets[user : user + 2])
        for name, column in _WEIGHED_BY.items():
            links, weights = state.first_stage.links[name], tastes.pairs[history, column].copy()
            strongest = links.strongest(tastes.items[history], weights, shortlist.items[rows])
            found[rows] = np.where(found[rows] == EMPTY, strongest, found[rows])
    return found


NEIGHBOURS, LINEAR, SEQUELS = map(_source, _WEIGHED_BY)
