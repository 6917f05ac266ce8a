"""The scales of plots. The templates draw them as SVG, in percent, so that they fit any screen."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

_ROUND_STEPS = (1, 2, 3, 4, 5, 6, 8, 10)


def round_top(values: Iterable[float | None]) -> float:
    """A round number for the end of an axis that starts at 0."""
    highest = max(filter(None, values), default=1)
    unit = 10.0 ** math.floor(math.log10(highest))
    return next(step * unit for step in _ROUND_STEPS if step * unit >= highest * (1 - 1e-9))


def percent(value: float, top: float = 1) -> str:
    return f"{100 * min(max(value / top, 0), 1):.2f}%"


def along(place: int, places: int) -> str:
    """First place is on the right. The scale is logarithmic, since the first few places matter most."""
    return percent(1 - math.log(place) / math.log(max(places, 2)))


def line_path(values: Sequence[float | None], top: float) -> str:
    """Steps across a box of 100 by 100, with a gap for each None."""
    width, path = 100 / len(values), []
    for is_gap, run in groupby(enumerate(values), lambda step: step[1] is None):
        for number, (place, value) in enumerate(() if is_gap else run):
            height = 100 - 100 * (value or 0) / top
            path.append(f"{'L' if number else 'M'}{place * width:.2f},{height:.2f}h{width:.2f}")
    return "".join(path)
