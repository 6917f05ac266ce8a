"""How later events take back earlier ones: returns, removals from a cart, and dislikes."""

from typing import Any

import numpy as np

from shortlist.numeric.arrays import Keys, Records
from shortlist.numeric.kernels import kernel

_LATER = np.dtype(
    [
        ("quantity_returned", "f8"),  # that no purchase has been found for yet
        ("purchases_returned", "i4"),  # the same for returns that name no quantity
        ("undone", "u8"),  # the bits of the groups of types that have been cancelled
        ("rejected", "?"),
        ("returned", "?"),
        ("kept", "?"),
    ]
)
"""What a pair's later events have said, on the way back through a history."""

_ROUNDING = 1e-6


@kernel
def apply_reversals(events: Records, types: Keys, meanings: Records, signals: Records, pairs: int) -> None:
    """Cancel those of one user's signals that were taken back, and all on an item that is blocked.

    A return takes back its quantity from the latest purchases before it, or else the whole of the latest one. An item
    is blocked if it was disliked, or if it was returned and no purchase of it is left.
    """
    if not _has_reversals(events, types, meanings):
        return
    later, end = np.zeros(pairs, _LATER), len(events)
    while end:
        # Within one moment, such as a day in a log of dates, a reversal is taken to come last.
        start = end - 1
        while start and events[start - 1]["time"] == events[end - 1]["time"]:
            start -= 1
        for row in range(start, end):
            if not signals[row]["ignored"]:
                _note_reversal(events[row]["value"], meanings[types[row]], later[signals[row]["pair"]])
        for row in range(start, end):
            if not signals[row]["ignored"]:
                _take_back(events[row]["value"], meanings[types[row]], later[signals[row]["pair"]], signals[row])
        end = start
    for signal in signals:
        if not signal["ignored"]:
            pair = later[signal["pair"]]
            if pair["rejected"] or (pair["returned"] and not pair["kept"]):
                _cancel(signal)
                signal["blocked"] = True


@kernel
def is_return(value: float, meaning: Any) -> bool:
    return bool(meaning["returns"] or (meaning["quantity"] and value < 0))


@kernel
def _has_reversals(events: Records, types: Keys, meanings: Records) -> bool:
    for row, event in enumerate(events):
        meaning = meanings[types[row]]
        if meaning["rejects"] or meaning["undoes"] or is_return(event["value"], meaning):
            return True
    return False


@kernel
def _note_reversal(value: float, meaning: Any, later: Any) -> None:
    later["rejected"] |= meaning["rejects"]
    later["undone"] |= meaning["undoes"]
    if is_return(value, meaning):
        later["returned"] = True
        if abs(value) > 0:
            later["quantity_returned"] += abs(value)
        else:
            later["purchases_returned"] += 1


@kernel
def _take_back(value: float, meaning: Any, later: Any, signal: Any) -> None:
    if meaning["undone_by"] & later["undone"]:
        _cancel(signal)
    elif meaning["returnable"] and not is_return(value, meaning):
        bought = value if value > 0 else 1.0
        if later["purchases_returned"]:
            later["purchases_returned"] -= 1
            left = 0.0
        else:
            left = max(bought - later["quantity_returned"], 0.0)
            later["quantity_returned"] -= bought - left
        if left <= _ROUNDING * bought:
            _cancel(signal)
        else:
            later["kept"] = True
            if left < bought and not np.isnan(signal["value"]):
                signal["value"] = np.log1p(left)


@kernel
def _cancel(signal: Any) -> None:
    signal["weight"], signal["value"] = 0, np.nan
    signal["meets_goal"] = signal["intent"] = signal["consumed"] = signal["browsed"] = False
