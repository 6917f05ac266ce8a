"""What each event says: its weight, and whether it meets the goal."""

from typing import Any, NamedTuple

import numpy as np

from shortlist.arrays import Floats, Offsets, Records
from shortlist.columns import SIGNAL
from shortlist.kernels import EMPTY, kernel, slot_of, table_size
from shortlist.times import DAY, MINUTE

MEANING = np.dtype(
    [("weight", "f4"), *((flag, "?") for flag in ("goal", "whatever_value", "intent", "quantity", "rating", "watch"))]
)
CONTEXT = np.dtype([("exponent", "f8"), ("paid", "?")])
_PAIR_SO_FAR = np.dtype([("day", "i8"), ("goal_day", "i8"), ("weight", "f4"), ("had_goal", "?")])

VISIT_PAUSE = 30 * MINUTE
"""A longer pause starts a new visit."""

_MOST_WATCHED = 3.0
_FULL_MARKS_AT = 1.5
_REWATCH_EXPONENT = 0.7
_TOP_GRADE = 8
_ROUNDING = 1e-6


class RatingScale(NamedTuple):
    lowest: float
    highest: float
    own_mean_from: int
    assumed_mean: float


@kernel
def watch_grade(share: float, exponent: float) -> int:
    """From 0 to 8, for having watched this share of an item's duration."""
    share = min(max(share, 0.0), _MOST_WATCHED)
    return int(5 * (share / _FULL_MARKS_AT) ** (exponent if share < _FULL_MARKS_AT else _REWATCH_EXPONENT))


@kernel
def _mean_rating(events: Records, meanings: Records, scale: RatingScale) -> float:
    count, total = 0, 0.0
    for event in events:
        if meanings[min(event["type"], len(meanings) - 1)]["rating"] and not np.isnan(event["value"]):
            count += 1
            total += event["value"]
    if count >= scale.own_mean_from:
        return total / count
    return scale.lowest + scale.assumed_mean * (scale.highest - scale.lowest)


@kernel
def _judge(
    event: Any, meaning: Any, context: Any, running_times: Floats, scale: RatingScale, mean_rating: float, signal: Any
) -> None:
    """Read one event by itself."""
    value, strength, meets_goal = event["value"], 1.0, True
    signal["value"] = signal["rating"] = np.nan
    if meaning["watch"]:
        # A watch of unknown length, or of an item of unknown length, counts as a whole one.
        known = event["item"] < len(running_times) and running_times[event["item"], 0] > 0 and not np.isnan(value)
        share = value / running_times[event["item"], 0] if known else 1.0
        strength = watch_grade(share, context["exponent"]) / _TOP_GRADE
        meets_goal = not known or context["paid"] or value > running_times[event["item"], 1]
        signal["value"] = min(max(share, 0.0), _MOST_WATCHED) if known else np.nan
    elif meaning["rating"] and not np.isnan(value):
        strength = meets_goal = value >= mean_rating - _ROUNDING * abs(mean_rating)
        signal["rating"] = min(max((value - scale.lowest) / max(scale.highest - scale.lowest, _ROUNDING), 0.0), 1.0)
    elif meaning["quantity"] and not np.isnan(value):
        strength = meets_goal = value >= 0
        signal["value"] = np.log1p(value) if meets_goal else np.nan
    signal["weight"] = meaning["weight"] * (1.0 if meaning["whatever_value"] else strength)
    signal["goal"] = meaning["goal"] and (meets_goal or meaning["whatever_value"])
    signal["intent"] = meaning["intent"]


@kernel
def _count_once_a_day(signal: Any, day: int, pair: Any) -> None:
    """Leave only what an event adds to its pair's day, so that a reload or a second order line adds nothing."""
    strongest = pair["weight"] if pair["day"] == day else 0
    pair["day"], pair["weight"] = day, max(strongest, signal["weight"])
    signal["weight"] = pair["weight"] - strongest
    signal["goal"] &= not (pair["had_goal"] and pair["goal_day"] == day)
    signal["repeat"] = signal["goal"] and pair["had_goal"]
    if signal["goal"]:
        pair["had_goal"], pair["goal_day"] = True, day


@kernel
def weigh(
    offsets: Offsets,
    events: Records,
    ages: Floats,
    meanings: Records,
    contexts: Records,
    running_times: Floats,
    scale: RatingScale,
) -> Records:
    """A `SIGNAL` for each event. The last of the meanings stands for every type that is newer than the table."""
    signals = np.empty(len(events), SIGNAL)
    for user in range(len(offsets) - 1):
        start, end = offsets[user], offsets[user + 1]
        mean_rating = _mean_rating(events[start:end], meanings, scale)
        table = np.full(table_size(end - start, 2**31), EMPTY, np.int32)
        numbers = np.empty(len(table), np.int32)
        pairs, distinct = np.zeros(end - start, _PAIR_SO_FAR), 0
        for row in range(start, end):
            event, signal = events[row], signals[row]
            meaning = meanings[min(event["type"], len(meanings) - 1)]
            _judge(event, meaning, contexts[event["context"]], running_times, scale, mean_rating, signal)
            slot = slot_of(table, event["item"])
            if table[slot] == EMPTY:
                table[slot], numbers[slot] = event["item"], distinct
                distinct += 1
            signal["age"], signal["pair"] = ages[row], numbers[slot]
            signal["opens_visit"] = row == start or event["time"] - events[row - 1]["time"] > VISIT_PAUSE
            _count_once_a_day(signal, event["time"] // DAY, pairs[numbers[slot]])
    return signals
