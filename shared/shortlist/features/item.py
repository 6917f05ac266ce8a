"""How much an item is taken, by whom, and whether that is rising. A share of 1 is the average item's."""

from typing import NamedTuple

import numpy as np

from shortlist.data.queries import ReasonKind
from shortlist.features.group import Feature, Group
from shortlist.model.columns import Item
from shortlist.model.state import ModelState
from shortlist.model.user_batch import Tastes
from shortlist.numeric.arrays import Floats, Keys
from shortlist.numeric.kernels import kernel, put
from shortlist.retrieval.shortlist import Shortlist

_SMALL_SHARE = 0.2
"""Added to both sides of a ratio of shares, so that one stray event is no surge."""

_PROVEN_AT = 3.0
"""An item counts as unproven until its events weigh this much, so that one stray view proves nothing."""

_NEW_FOR = 1.0
"""Horizons. An item with no events that came out longer ago has had its chance."""


class _Features(NamedTuple):
    share_fade_sixteenth: float
    share_fade_quarter: float
    share_fade_1: float
    share_fade_4: float
    share_fade_16: float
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
        sixteenth = item[Item.FADE_SIXTEENTH] * shares[Item.FADE_SIXTEENTH]
        quarter = item[Item.FADE_QUARTER] * shares[Item.FADE_QUARTER]
        fade_1, fade_4 = item[Item.FADE_1] * shares[Item.FADE_1], item[Item.FADE_4] * shares[Item.FADE_4]
        fade_16 = item[Item.FADE_16] * shares[Item.FADE_16]
        goals = item[Item.GOALS_FADE_1] * shares[Item.GOALS_FADE_1]
        first_age = item[Item.FIRST_AGE] + lag if item[Item.WEIGHT] else 0.0
        last_age = item[Item.LAST_AGE] + lag if item[Item.WEIGHT] else np.nan
        unsold, age = item[Item.WEIGHT] == 0, ages[key]
        unproven = 0.0 if unsold else max(1 - item[Item.WEIGHT] / _PROVEN_AT, 0.0)
        unsold_new = 1.0 if unsold and age <= _NEW_FOR else 0.0
        unsold_old = 1.0 if unsold and age > _NEW_FOR else 0.0
        unsold_undated = 1.0 if unsold and np.isnan(age) else 0.0
        features = _Features(
            share_fade_sixteenth=sixteenth,
            share_fade_quarter=quarter,
            share_fade_1=fade_1,
            share_fade_4=fade_4,
            share_fade_16=fade_16,
            share_of_goals=goals,
            rise_sixteenth_over_quarter=(sixteenth + _SMALL_SHARE) / (quarter + _SMALL_SHARE),
            rise_quarter_over_1=(quarter + _SMALL_SHARE) / (fade_1 + _SMALL_SHARE),
            rise_1_over_4=(fade_1 + _SMALL_SHARE) / (fade_4 + _SMALL_SHARE),
            rise_4_over_16=(fade_4 + _SMALL_SHARE) / (fade_16 + _SMALL_SHARE),
            since_release=age,
            since_first_event=first_age,
            idle_for=last_age,
            goal_rate=item[Item.GOALS] / (item[Item.WEIGHT] + 1),
            intent_rate=item[Item.INTENT_FADE_1] / item[Item.FADE_1],
            repeat_rate=item[Item.REPEATS] / (item[Item.GOALS] + 2),
            casual_rate=(item[Item.TRENDING] * shares[Item.TRENDING] + _SMALL_SHARE)
            / (np.sqrt(quarter * fade_1) + _SMALL_SHARE),
            audience_activity=item[Item.AUDIENCE] * shares[Item.AUDIENCE] / (item[Item.WEIGHT] * shares[Item.WEIGHT]),
            mean_value=item[Item.VALUE_SUM] / item[Item.VALUES],
            mean_rating=item[Item.RATING_SUM] / item[Item.RATINGS],
            unproven=unproven,
            unsold_new=unsold_new,
            unsold_old=unsold_old,
            unsold_undated=unsold_undated,
        )
        put(out, row, features)


def _fill(state: ModelState, _: Tastes, shortlist: Shortlist, out: Floats) -> None:
    _compute(shortlist.items, state.statistics.table, state.shares, state.item_ages, state.lag, out)


_REASONS = {"share": ReasonKind.TRENDING, "rise": ReasonKind.TRENDING, "since": ReasonKind.NEW}
ITEM = Group(lambda _: [Feature(f"item_{name}", _REASONS.get(name.split("_")[0])) for name in _Features._fields], _fill)
