"""Whether the user goes for what is popular or new, and what has happened to an item since their last visit."""

from typing import NamedTuple

import numpy as np

from shortlist.features.group import Feature, Group
from shortlist.model.columns import ItemColumn, PairColumn, UserColumn
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats, Keys, Offsets
from shortlist.numeric.kernels import kernel, put
from shortlist.retrieval.shortlist import Shortlist

_RARE_SHARE = np.float32(0.1)
_BRAND_NEW = np.float32(0.1)
"""These two are added before a logarithm, to keep it finite."""


class _PreferenceFeatures(NamedTuple):
    user_mean_popularity: float
    user_mean_item_age: float
    user_mean_audience: float
    gap_popularity: float
    gap_item_age: float
    gap_audience: float
    events_since_last_visit: float
    arrived_after_last_visit: float


@kernel
def _item_profile(item: Floats, age: float, shares: Floats) -> tuple[float, float, float]:
    """Return an item's popularity, age and audience, on scales where a mean makes sense."""
    popularity = np.log(item[ItemColumn.DECAY_4] * shares[ItemColumn.DECAY_4] + _RARE_SHARE)
    return (
        popularity,
        np.log(np.float32(age) + _BRAND_NEW),
        item[ItemColumn.AUDIENCE] / max(item[ItemColumn.WEIGHT], _RARE_SHARE),
    )


@kernel
def _compute(
    history_offsets: Offsets,
    history: Keys,
    pairs: Floats,
    users: Floats,
    offsets: Offsets,
    items: Keys,
    table: Floats,
    shares: Floats,
    ages: Floats,
    lag: float,
    out: Floats,
) -> None:
    for user in range(len(users)):
        total = popularity = age = audience = 0.0
        for index in range(history_offsets[user], history_offsets[user + 1]):
            weight, age_then = (
                pairs[index, PairColumn.AFFINITY],
                ages[history[index]] - pairs[index, PairColumn.LAST_AGE],
            )
            profile = _item_profile(table[history[index]], age_then if age_then > 0 else 0.0, shares)
            total, popularity = total + weight, popularity + weight * profile[0]
            age, audience = age + weight * profile[1], audience + weight * profile[2]
        popularity, age, audience = popularity / total, age / total, audience / total

        # The decay whose half-life is the user's absence stands in for a count of the events since. The first five
        # columns' half-lives go up in fours from a sixteenth, so it lies between two of them.
        absence = users[user, UserColumn.SINCE_LAST]
        step = min(np.log2(16 * absence) / 2, 3.999) if absence > 1 / 16 else 0.0
        lower, part = int(step), step - int(step)
        lower_weight = (1 - part) * np.exp2(-lag * 16 / 4**lower)
        upper_weight = part * np.exp2(-lag * 4 / 4**lower)

        for row in range(offsets[user], offsets[user + 1]):
            item = table[items[row]]
            profile = _item_profile(item, ages[items[row]], shares)
            since = lower_weight * item[lower] + upper_weight * item[lower + 1]
            features = _PreferenceFeatures(
                user_mean_popularity=popularity,
                user_mean_item_age=age,
                user_mean_audience=audience,
                gap_popularity=profile[0] - popularity,
                gap_item_age=profile[1] - age,
                gap_audience=profile[2] - audience,
                events_since_last_visit=since / item[ItemColumn.WEIGHT],
                arrived_after_last_visit=absence
                - (item[ItemColumn.FIRST_AGE] + lag if item[ItemColumn.WEIGHT] else 0.0),
            )
            put(out, row, features)


def _fill(state: ModelState, user_batch: UserBatch, shortlist: Shortlist, out: Floats) -> None:
    history = user_batch.offsets, user_batch.items, user_batch.pairs, user_batch.users
    statistics = state.statistics.table, state.shares, state.item_ages, state.lag
    _compute(*history, shortlist.offsets, shortlist.items, *statistics, out)


PREFERENCES = Group(lambda _: [Feature(name) for name in _PreferenceFeatures._fields], _fill)
