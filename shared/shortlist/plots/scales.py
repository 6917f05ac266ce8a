"""The scales of plots. Positions are in percent, so that a plot fits any screen."""

import math
from collections.abc import Iterable, Sequence

_ROUND_STEPS = (1, 2, 3, 4, 5, 6, 8, 10)


def round_top(values: Iterable[float | None]) -> float:
    """Return a round number for the end of an axis that starts at 0 and holds the values."""
    highest = max((value for value in values if value is not None and 0 < value < math.inf), default=1)
    unit = 10.0 ** math.floor(math.log10(highest))
    return next(step * unit for step in _ROUND_STEPS if step * unit >= highest * (1 - 1e-9))


def percent(value: float, top: float = 1) -> str:
    """Return a value's position on an axis from 0 to `top`. One beyond an end is put at that end."""
    share = value / top if top else 0
    return f"{100 * min(share, 1) if share > 0 else 0:.2f}%"


def rank_position(rank: int, ranks: int) -> str:
    """Return a rank's position, with the first on the right. The scale is logarithmic: the first few matter most."""
    return percent(1 - math.log(rank) / math.log(max(ranks, 2)))


def step_path(values: Sequence[float | None], top: float) -> str:
    """Return the SVG path of a step line across a box of 100 by 100, with a gap for each None."""
    width, steps = 100 / len(values), []
    for index, value in enumerate(values):
        if value is not None:
            command = "L" if index and values[index - 1] is not None else "M"
            steps.append(f"{command}{index * width:.2f},{100 - 100 * value / top:.2f}h{width:.2f}")
    return "".join(steps)


def figure(number: float | None) -> str:
    """Return a number with three significant digits, or with all the whole digits of a large one."""
    if number is None:
        return "\N{EN DASH}"
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
