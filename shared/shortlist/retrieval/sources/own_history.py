"""What the user took or looked at before. Without repeats, only what they have not yet seen is eligible."""

from shortlist.data.queries import ReasonKind
from shortlist.model.columns import PairColumn
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits
from shortlist.numeric.sparse_scores import SparseScores
from shortlist.retrieval.source import Source, SourceResult

_TILT = 0.25
"""The power of an item's trend that tilts the score toward what sells now."""


def _retrieve(state: ModelState, user_batch: UserBatch, eligible: Bits, quota: int) -> SourceResult:
    weights = (
        user_batch.pairs[:, PairColumn.DECAY_4.value] * (state.trending.scores.take(user_batch.items) + 0.05) ** _TILT
    )
    table = SparseScores.from_entries(user_batch.offsets, user_batch.items, weights, state.catalogue.size)
    return SourceResult(table.best(eligible, state.catalogue.ids.tiebreaks, quota), table.look_up)


OWN_HISTORY = Source("own_history", ReasonKind.HAD_BEFORE, _retrieve, quota=150)
