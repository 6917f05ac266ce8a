"""What the user took or looked at before. Without repeats, only what they have not yet seen is eligible."""

from shortlist.data.queries import ReasonKind
from shortlist.model.columns import Pair
from shortlist.model.state import ModelState
from shortlist.model.user_batch import Tastes
from shortlist.numeric.arrays import Bits
from shortlist.numeric.sparse_scores import Tally
from shortlist.retrieval.source import Opinion, Source

_TILT = 0.25
"""The power of an item's trend that tilts the score toward what sells now."""


def _consult(state: ModelState, tastes: Tastes, eligible: Bits, quota: int) -> Opinion:
    weights = tastes.pairs[:, Pair.FADE_4.value] * (state.trending.scores.take(tastes.items) + 0.05) ** _TILT
    tally = Tally.of(tastes.offsets, tastes.items, weights, state.catalogue.size)
    return Opinion(tally.best(eligible, state.catalogue.ids.tiebreaks, quota), tally.look_up)


OWN_HISTORY = Source("own_history", ReasonKind.HAD_BEFORE, _consult)
