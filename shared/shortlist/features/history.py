"""What the user did with this very item before: how often, how lately, and whether it is due again."""

from typing import NamedTuple

import numpy as np

from shortlist.data.queries import ReasonKind
from shortlist.features.group import Feature, Group
from shortlist.model.columns import PAIR_COLUMNS, ItemColumn, PairColumn, UserColumn
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats, Keys, Offsets
from shortlist.numeric.kernels import EMPTY, kernel, put, slot_of, table_size
from shortlist.retrieval.shortlist import Shortlist


class _HistoryFeatures(NamedTuple):
    decay_1: float
    decay_4: float
    decay_16: float
    decay_by_visit: float
    times: float
    intent: float
    since_last: float
    visits_since_last: float
    share_of_visits: float
    share_of_visits_since_first: float
    usual_interval: float
    overdue: float
    value_over_usual: float


@kernel
def _compute(
    history_offsets: Offsets,
    history: Keys,
    pairs: Floats,
    users: Floats,
    offsets: Offsets,
    items: Keys,
    statistics: Floats,
    out: Floats,
) -> None:
    never = np.full(PAIR_COLUMNS, np.nan, np.float32)
    for user in range(len(users)):
        table = np.full(table_size(history_offsets[user + 1] - history_offsets[user], len(statistics)), EMPTY, np.int32)
        indices = np.full(len(table), EMPTY, np.int64)
        for index in range(history_offsets[user], history_offsets[user + 1]):
            slot = slot_of(table, history[index])
            table[slot], indices[slot] = history[index], index
        for row in range(offsets[user], offsets[user + 1]):
            index, item = indices[slot_of(table, items[row])], statistics[items[row]]
            pair = never if index == EMPTY else pairs[index]
            times = pair[PairColumn.GOALS]
            interval = (pair[PairColumn.FIRST_GOAL_AGE] - pair[PairColumn.LAST_GOAL_AGE]) / (times - 1)
            features = _HistoryFeatures(
                decay_1=pair[PairColumn.DECAY_1],
                decay_4=pair[PairColumn.DECAY_4],
                decay_16=pair[PairColumn.DECAY_16],
                decay_by_visit=pair[PairColumn.DECAY_BY_VISIT],
                times=times,
                intent=pair[PairColumn.INTENT],
                since_last=pair[PairColumn.LAST_AGE],
                visits_since_last=pair[PairColumn.VISITS_SINCE_LAST],
                share_of_visits=times / users[user, UserColumn.VISITS],
                share_of_visits_since_first=times / (pair[PairColumn.VISITS_SINCE_FIRST] + 2),
                usual_interval=interval,
                overdue=pair[PairColumn.LAST_GOAL_AGE] / (interval + 1e-3),
                value_over_usual=pair[PairColumn.VALUE] - item[ItemColumn.VALUE_SUM] / item[ItemColumn.VALUES],
            )
            put(out, row, features)


def _fill(state: ModelState, user_batch: UserBatch, shortlist: Shortlist, out: Floats) -> None:
    history = user_batch.offsets, user_batch.items, user_batch.pairs, user_batch.users
    _compute(*history, shortlist.offsets, shortlist.items, state.statistics.table, out)


HISTORY = Group(lambda _: [Feature(f"pair_{name}", ReasonKind.HAD_BEFORE) for name in _HistoryFeatures._fields], _fill)
