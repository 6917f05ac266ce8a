"""How much an item is taken, by whom, and whether that is rising. A share of 1 is the average item's."""

from typing import NamedTuple

import numpy as np

from shortlist.data.queries import ReasonKind
from shortlist.features.group import Feature, Group
from shortlist.model.columns import ItemColumn
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats, Keys
from shortlist.numeric.kernels import kernel, put
from shortlist.retrieval.shortlist import Shortlist

_SMALL_SHARE = 0.2
"""Added to both sides of a ratio of shares, so that one stray event is no surge."""

_PROVEN_AT = 3.0
"""An item counts as unproven until its events weigh this much, so that one stray view proves nothing."""

_NEW_FOR = 1.0
"""Time units. An item with no events that came out longer ago has had its chance."""


class _ItemFeatures(NamedTuple):
    share_decay_sixteenth: float
    share_decay_quarter: float
    share_decay_1: float
    share_decay_4: float
    share_decay_16: float
    share_of_goals: float
    rise_sixteenth_over_quarter: float
    rise_quarter_over_1: float
    rise_1_over_4: float
    rise_4_over_16: float
    since_release: float
    since_first_event: float
    idle_for: float
    goal_rate: float
    intent_rate: float
    repeat_rate: float
    casual_rate: float
    audience_activity: float
    mean_value: float
    mean_rating: float
    unproven: float
    unsold_new: float
    unsold_old: float
    unsold_undated: float


@kernel
def _compute(items: Keys, table: Floats, shares: Floats, ages: Floats, lag: float, out: Floats) -> None:
    for row, key in enumerate(items):
        item = table[key]
        sixteenth = item[ItemColumn.DECAY_SIXTEENTH] * shares[ItemColumn.DECAY_SIXTEENTH]
        quarter = item[ItemColumn.DECAY_QUARTER] * shares[ItemColumn.DECAY_QUARTER]
        decay_1, decay_4 = (
            item[ItemColumn.DECAY_1] * shares[ItemColumn.DECAY_1],
            item[ItemColumn.DECAY_4] * shares[ItemColumn.DECAY_4],
        )
        decay_16 = item[ItemColumn.DECAY_16] * shares[ItemColumn.DECAY_16]
        goals = item[ItemColumn.GOALS_DECAY_1] * shares[ItemColumn.GOALS_DECAY_1]
        first_age = item[ItemColumn.FIRST_AGE] + lag if item[ItemColumn.WEIGHT] else 0.0
        last_age = item[ItemColumn.LAST_AGE] + lag if item[ItemColumn.WEIGHT] else np.nan
        unsold, age = item[ItemColumn.WEIGHT] == 0, ages[key]
        unproven = 0.0 if unsold else max(1 - item[ItemColumn.WEIGHT] / _PROVEN_AT, 0.0)
        unsold_new = 1.0 if unsold and age <= _NEW_FOR else 0.0
        unsold_old = 1.0 if unsold and age > _NEW_FOR else 0.0
        unsold_undated = 1.0 if unsold and np.isnan(age) else 0.0
        features = _ItemFeatures(
            share_decay_sixteenth=sixteenth,
            share_decay_quarter=quarter,
            share_decay_1=decay_1,
            share_decay_4=decay_4,
            share_decay_16=decay_16,
            share_of_goals=goals,
            rise_sixteenth_over_quarter=(sixteenth + _SMALL_SHARE) / (quarter + _SMALL_SHARE),
            rise_quarter_over_1=(quarter + _SMALL_SHARE) / (decay_1 + _SMALL_SHARE),
            rise_1_over_4=(decay_1 + _SMALL_SHARE) / (decay_4 + _SMALL_SHARE),
            rise_4_over_16=(decay_4 + _SMALL_SHARE) / (decay_16 + _SMALL_SHARE),
            since_release=age,
            since_first_event=first_age,
            idle_for=last_age,
            goal_rate=item[ItemColumn.GOALS] / (item[ItemColumn.WEIGHT] + 1),
            intent_rate=item[ItemColumn.INTENT_DECAY_1] / item[ItemColumn.DECAY_1],
            repeat_rate=item[ItemColumn.REPEATS] / (item[ItemColumn.GOALS] + 2),
            casual_rate=(item[ItemColumn.TRENDING] * shares[ItemColumn.TRENDING] + _SMALL_SHARE)
            / (np.sqrt(quarter * decay_1) + _SMALL_SHARE),
            audience_activity=item[ItemColumn.AUDIENCE]
            * shares[ItemColumn.AUDIENCE]
            / (item[ItemColumn.WEIGHT] * shares[ItemColumn.WEIGHT]),
            mean_value=item[ItemColumn.VALUE_SUM] / item[ItemColumn.VALUES],
            mean_rating=item[ItemColumn.RATING_SUM] / item[ItemColumn.RATINGS],
            unproven=unproven,
            unsold_new=unsold_new,
            unsold_old=unsold_old,
            unsold_undated=unsold_undated,
        )
        put(out, row, features)


def _fill(state: ModelState, _: UserBatch, shortlist: Shortlist, out: Floats) -> None:
    _compute(shortlist.items, state.statistics.table, state.shares, state.item_ages, state.lag, out)


_REASONS = {"share": ReasonKind.TRENDING, "rise": ReasonKind.TRENDING, "since": ReasonKind.NEW}
ITEM = Group(
    lambda _: [Feature(f"item_{name}", _REASONS.get(name.split("_")[0])) for name in _ItemFeatures._fields], _fill
)
