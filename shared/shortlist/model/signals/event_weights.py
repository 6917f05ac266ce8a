"""What each event says: its weight, and whether it meets the goal."""

from typing import Any, NamedTuple

import numpy as np

from shortlist.data.times import DAY
from shortlist.model.columns import SIGNAL
from shortlist.model.signals.reversals import apply_reversals, is_return
from shortlist.model.signals.visits import VISIT_PAUSE
from shortlist.numeric.arrays import Floats, Keys, Offsets, Records
from shortlist.numeric.kernels import EMPTY, kernel, slot_of, table_size

MEANING = np.dtype(
    [
        ("weight", "f4"),
        ("goal", "?"),
        ("whatever_value", "?"),  # counts in full, whatever its rating or time watched
        ("consumption", "?"),
        ("intent", "?"),
        ("browsing", "?"),
        ("ignored", "?"),
        ("quantity", "?"),  # this and the next two say what the value is
        ("rating", "?"),
        ("watch", "?"),
        ("rejects", "?"),  # bars the item for good
        ("returns", "?"),
        ("returnable", "?"),
        ("undoes", "u8"),  # a bit for the group of types that it cancels
        ("undone_by", "u8"),  # the bits of the groups that it is in
    ]
)
"""What the events of one type mean."""

CONTEXT = np.dtype([("exponent", "f8"), ("paid", "?")])
_PAIR_SO_FAR = np.dtype([("day", "i8"), ("goal_day", "i8"), ("weight", "f4"), ("had_goal", "?")])

_MAX_WATCHED = 3.0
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
    """Return a grade from 0 to 8 for having watched this share of an item's duration."""
    share = min(max(share, 0.0), _MAX_WATCHED)
    return int(5 * (share / _FULL_MARKS_AT) ** (exponent if share < _FULL_MARKS_AT else _REWATCH_EXPONENT))


@kernel
def _least_positive_rating(events: Records, types: Keys, meanings: Records, scale: RatingScale) -> float:
    """Return the user's mean rating, or the middle of the log's range if that is higher."""
    count, total, width = 0, 0.0, scale.highest - scale.lowest
    for row, event in enumerate(events):
        if meanings[types[row]]["rating"] and not np.isnan(event["value"]):
            count += 1
            total += min(max(event["value"], scale.lowest), scale.highest)
    mean = total / count if count >= scale.own_mean_from else scale.lowest + scale.assumed_mean * width
    return max(mean, scale.lowest + width / 2)


@kernel
def _judge(
    event: Any, meaning: Any, context: Any, running_times: Floats, scale: RatingScale, least_rating: float, signal: Any
) -> None:
    """Read one event by itself."""
    value, strength, meets_goal = event["value"], 1.0, True
    returned = is_return(value, meaning)
    signal["value"] = signal["rating"] = np.nan
    if meaning["watch"]:
        # A watch of unknown length, or of an item of unknown length, counts as a whole one.
        known = event["item"] < len(running_times) and running_times[event["item"], 0] > 0 and not np.isnan(value)
        share = value / running_times[event["item"], 0] if known else 1.0
        strength = watch_grade(share, context["exponent"]) / _TOP_GRADE
        meets_goal = not known or context["paid"] or value > running_times[event["item"], 1]
        signal["value"] = min(max(share, 0.0), _MAX_WATCHED) if known else np.nan
    elif meaning["rating"] and not np.isnan(value):
        meets_goal = value >= least_rating - _ROUNDING * abs(least_rating)
        strength = 1.0 if meets_goal else 0.0
        signal["rating"] = min(max((value - scale.lowest) / max(scale.highest - scale.lowest, _ROUNDING), 0.0), 1.0)
    elif meaning["quantity"] and value >= 0 and not returned:
        signal["value"] = np.log1p(value)
    if returned:
        strength, meets_goal = 0.0, False
    elif meaning["whatever_value"]:
        strength, meets_goal = 1.0, True
    signal["weight"] = meaning["weight"] * strength
    signal["meets_goal"] = meaning["goal"] and meets_goal
    signal["intent"] = meaning["intent"] and meaning["weight"] > 0
    signal["consumed"] = meaning["consumption"] and not returned
    signal["browsed"], signal["ignored"] = meaning["browsing"], meaning["ignored"]
    signal["has_weighted_type"], signal["blocked"] = meaning["weight"] > 0, False


@kernel
def _count_once_a_day(signal: Any, day: int, pair: Any) -> None:
    """Leave only what an event adds to its pair's day, so that a reload or a second order line adds nothing."""
    strongest = pair["weight"] if pair["day"] == day else 0
    pair["day"], pair["weight"] = day, max(strongest, signal["weight"])
    signal["weight"] = pair["weight"] - strongest
    signal["goal"] = signal["meets_goal"] and not (pair["had_goal"] and pair["goal_day"] == day)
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
    """Return a `SIGNAL` for each event. The last meaning but one stands for every type that is newer than the table."""
    signals = np.empty(len(events), SIGNAL)
    for user in range(len(offsets) - 1):
        own, own_signals = events[offsets[user] : offsets[user + 1]], signals[offsets[user] : offsets[user + 1]]
        types = np.empty(len(own), np.int32)
        for row, event in enumerate(own):
            types[row] = min(event["type"], len(meanings) - 2)
        least_rating = _least_positive_rating(own, types, meanings, scale)
        for row, event in enumerate(own):
            meaning, signal = meanings[types[row]], own_signals[row]
            _judge(event, meaning, contexts[event["context"]], running_times, scale, least_rating, signal)
            signal["age"] = ages[offsets[user] + row]
        distinct = _number_pairs_and_visits(own, own_signals)
        apply_reversals(own, types, meanings, own_signals, distinct)
        pairs = np.zeros(distinct + 1, _PAIR_SO_FAR)
        for row, signal in enumerate(own_signals):
            _count_once_a_day(signal, own[row]["time"] // DAY, pairs[signal["pair"]])
    return signals


@kernel
def _number_pairs_and_visits(events: Records, signals: Records) -> int:
    """Return how many distinct items one user's events name. An ignored event gets the pair `EMPTY`, and no visit."""
    table = np.full(table_size(len(events), 2**31), EMPTY, np.int32)
    numbers, distinct, last_time = np.empty(len(table), np.int32), 0, 0
    for row, event in enumerate(events):
        signal = signals[row]
        signal["pair"], signal["opens_visit"] = EMPTY, False
        if not signal["ignored"]:
            signal["opens_visit"] = distinct == 0 or event["time"] - last_time > VISIT_PAUSE
            slot, last_time = slot_of(table, event["item"]), event["time"]
            if table[slot] == EMPTY:
                table[slot], numbers[slot] = event["item"], distinct
                distinct += 1
            signal["pair"] = numbers[slot]
    return distinct
