"""Sums a user's signals into a row for each of their items, and a row for the user."""

from typing import NamedTuple

import numpy as np

from shortlist.model.columns import PAIR_COLUMNS, USER_COLUMNS, PairColumn, UserColumn
from shortlist.numeric.arrays import Floats, Keys, Offsets, Records, Times
from shortlist.numeric.kernels import EMPTY, kernel
from shortlist.settings.method import LightFMSettings

_KEPT_PER_VISIT = 0.8


class Recency(NamedTuple):
    """In LightFM an event weighs `floor + decay * 2^(-age / half_life) + rise * (1 - age / span)^power`."""

    floor: float = 0.0
    decay: float = 0.0
    half_life: float = 1.0
    rise: float = 0.0
    power: float = 1.0
    span: float = 1.0

    @classmethod
    def from_settings(cls, settings: LightFMSettings, span: float) -> "Recency":
        """Return the recency weights that the settings give a log of `span` time units."""
        if settings.recency == "fade":
            return cls(floor=float(settings.floor), decay=1.0, half_life=float(settings.half_life))
        if settings.recency == "power" and span:
            return cls(rise=1.0, power=float(settings.power), span=span)
        return cls(floor=1.0)


@kernel
def recency_weight(age: float, recency: Recency) -> float:
    if recency.rise:
        return float(max(1 - age / recency.span, 0.0) ** recency.power)
    return float(recency.floor + recency.decay * np.exp2(np.float32(-age / recency.half_life)))


@kernel
def sum_pairs(
    offsets: Offsets, events: Records, signals: Records, recency: Recency, catalogue_size: int
) -> tuple[Offsets, Keys, Floats]:
    """Return each user's distinct items, the latest first. An item that the catalogue has not reached is left out."""
    pair_offsets = np.zeros(len(offsets), np.int64)
    items = np.empty(len(events), np.int32)
    pairs = np.empty((len(events), PAIR_COLUMNS), np.float32)
    filled = 0
    for user in range(len(offsets) - 1):
        indices = np.full(offsets[user + 1] - offsets[user], EMPTY, np.int64)
        visits, by_visit = 0, 1.0
        for row in range(offsets[user + 1] - 1, offsets[user] - 1, -1):
            signal = signals[row]
            if events[row]["item"] < catalogue_size and not signal["ignored"]:
                if indices[signal["pair"]] == EMPTY:
                    indices[signal["pair"]], items[filled] = filled, events[row]["item"]
                    pair = pairs[filled]
                    pair[:] = 0
                    pair[PairColumn.LAST_AGE], pair[PairColumn.VISITS_SINCE_LAST] = signal["age"], visits
                    pair[PairColumn.FIRST_GOAL_AGE] = pair[PairColumn.LAST_GOAL_AGE] = pair[PairColumn.VALUE] = np.nan
                    filled += 1
                pair, weight = pairs[indices[signal["pair"]]], signal["weight"]
                decay_16 = np.exp2(np.float32(-signal["age"] / 16))
                pair[PairColumn.AFFINITY] = min(
                    1.0, pair[PairColumn.AFFINITY] + weight * recency_weight(signal["age"], recency)
                )
                pair[PairColumn.DECAY_1] += weight * decay_16**16
                pair[PairColumn.DECAY_4] += weight * decay_16**4
                pair[PairColumn.DECAY_16] += weight * decay_16
                pair[PairColumn.DECAY_BY_VISIT] += weight * by_visit
                if signal["intent"]:
                    pair[PairColumn.INTENT] += decay_16**4
                pair[PairColumn.VISITS_SINCE_FIRST] = visits
                if signal["consumed"]:
                    pair[PairColumn.CONSUMED] = 1
                if np.isnan(pair[PairColumn.VALUE]):
                    pair[PairColumn.VALUE] = signal["rating"] if np.isnan(signal["value"]) else signal["value"]
                if signal["goal"]:
                    pair[PairColumn.GOALS] += 1
                    pair[PairColumn.FIRST_GOAL_AGE] = signal["age"]
                    if pair[PairColumn.GOALS] == 1:
                        pair[PairColumn.LAST_GOAL_AGE] = signal["age"]
            if signal["opens_visit"]:
                visits, by_visit = visits + 1, by_visit * _KEPT_PER_VISIT
        pair_offsets[user + 1] = filled
    return pair_offsets, items[:filled], pairs[:filled]


@kernel
def sum_users(offsets: Offsets, events: Records, signals: Records, context_flags: Floats, totals: Times) -> Floats:
    """Return a row for each user, but for `UserColumn.SINCE_FIRST`.

    `totals` counts their events, in the profile or not.
    """
    users = np.zeros((len(offsets) - 1, USER_COLUMNS + context_flags.shape[1]), np.float32)
    for position, user in enumerate(users):
        start, end = offsets[position], offsets[position + 1]
        counted = goals = repeats = ratings = rating_sum = 0.0
        first_age = last_age = np.nan
        for row in range(start, end):
            signal = signals[row]
            if signal["ignored"]:
                continue
            first_age, last_age = first_age if counted else signal["age"], signal["age"]
            counted += 1
            decay_4 = np.exp2(np.float32(-signal["age"] / 4))
            user[UserColumn.ITEMS] = max(user[UserColumn.ITEMS], signal["pair"] + 1)
            if signal["opens_visit"]:
                user[UserColumn.VISITS] += 1
            user[UserColumn.DECAY_1] += signal["weight"] * decay_4**4
            user[UserColumn.DECAY_4] += signal["weight"] * decay_4
            if signal["goal"]:
                goals += 1
            if signal["repeat"]:
                repeats += 1
            if not np.isnan(signal["rating"]):
                ratings, rating_sum = ratings + 1, rating_sum + signal["rating"]
            for flag in range(context_flags.shape[1]):
                user[USER_COLUMNS + flag] += context_flags[events[row]["context"], flag]
        for flag in range(context_flags.shape[1]):
            user[USER_COLUMNS + flag] /= max(counted, 1.0)
        # The total does not say how many of the events that a profile has dropped were of an ignored type.
        user[UserColumn.EVENTS] = totals[position] if counted == end - start else counted
        user[UserColumn.SINCE_LAST] = last_age
        user[UserColumn.VISIT_INTERVAL] = (
            (first_age - last_age) / (user[UserColumn.VISITS] - 1) if user[UserColumn.VISITS] > 1 else np.nan
        )
        user[UserColumn.GOAL_SHARE] = goals / counted
        user[UserColumn.REPEAT_SHARE] = repeats / goals
        user[UserColumn.MEAN_RATING] = rating_sum / ratings
    return users
