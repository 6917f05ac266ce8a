"""What the user took or looked at before. Without repeats, only what they have not yet seen is eligible."""

from shortlist.columns import Pair
from shortlist.data.queries import ReasonKind
from shortlist.numeric.arrays import Bits
from shortlist.retrieval.source import Opinion, Source
from shortlist.retrieval.tally import Tally
from shortlist.stages import Tastes
from shortlist.state import ModelState

_TILT = 0.25
"""The power of an item's trend that tilts the score toward what sells now."""


def _consult(state: ModelState, tastes: Tastes, eligible: Bits, quota: int) -> Opinion:
    weights = tastes.pairs[:, Pair.FADE_4.value] * (state.trending.scores.take(tastes.items) + 0.05) ** _TILT
    tally = Tally.of(tastes.offsets, tastes.items, weights, state.catalogue.size)
    return Opinion(tally.best(eligible, state.catalogue.ids.tiebreaks, quota), tally.look_up)


OWN_HISTORY = Source("own_history", ReasonKind.HAD_BEFORE, _consult)
