"""Turns picks into a table of exactly as many events as were asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa

from shortlist.data.times import DAY, SECOND, from_datetime
from shortlist.datasets.simulation.audience import DEVICES, Picks
from shortlist.errors import InvalidInputError
from shortlist.numeric.arrays import Array, Times

START = from_datetime(datetime(2024, 1, 1, tzinfo=UTC))
"""A Monday, as the audience's weeks assume. It is fixed so that a seed gives the same log on any day."""
TIMESTAMP = pa.timestamp("us", tz="UTC")

_ATTEMPTS = 6
_MARGIN = 1.15


@dataclass(frozen=True)
class SimulatedEvents:
    """Events of one type, each of which follows from a pick."""

    event_type: str
    picks: Picks
    times: Times
    values: Array | None = None


def check_sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        if size < 1:
            raise InvalidInputError(f"A simulation cannot have {size} {name}", "ask for 1 or more.")


def event_table(
    draw: Callable[[int], Sequence[SimulatedEvents]], count: int, days: int, user_ids: pa.Array, item_ids: pa.Array
) -> pa.Table:
    """Return `count` events in time order. `draw` gives the events that follow from about so many picks."""
    groups = _draw_enough(draw, count, days)
    times = np.concatenate([group.times for group in groups]) // SECOND * SECOND
    rows = _of_first_visits(np.concatenate([group.picks.visits for group in groups]), times < days * DAY, count)
    rows = rows[np.argsort(times[rows], kind="stable")]

    def column(of: Callable[[SimulatedEvents], Array]) -> Array:
        return np.concatenate([of(group) for group in groups])[rows]

    types = np.repeat(np.arange(len(groups), dtype=np.int8), [len(group.times) for group in groups])[rows]
    values = column(lambda group: np.full(len(group.times), np.nan) if group.values is None else group.values)
    return pa.table(
        {
            "user_id": user_ids.take(column(lambda group: group.picks.users)),
            "item_id": item_ids.take(column(lambda group: group.picks.items)),
            "timestamp": pa.array(START + times[rows], TIMESTAMP),
            "event_type": pa.array([group.event_type for group in groups]).take(types),
            "value": pa.array(values, mask=np.isnan(values)),
            "device": pa.array(DEVICES).take(column(lambda group: group.picks.devices)),
        }
    )


def _draw_enough(draw: Callable[[int], Sequence[SimulatedEvents]], count: int, days: int) -> Sequence[SimulatedEvents]:
    picks = round(count * _MARGIN)
    for _ in range(_ATTEMPTS):
        groups = draw(picks)
        drawn = sum(np.count_nonzero(group.times < days * DAY) for group in groups)
        if drawn >= count:
            return groups
        picks = round(picks * min(_MARGIN * count / max(drawn, 1), 2)) + 10
    raise InvalidInputError(f"So few users and items cannot make {count:,} events", "ask for more of them.")


def _of_first_visits(visits: Array, in_time: Array, count: int) -> Array:
    """Return the indices of `count` events.

    The surplus goes by whole visits, which are numbered at random, so that no purchase loses its view.
    """
    rows = np.flatnonzero(in_time)
    return rows[np.argsort(visits[rows], kind="stable")[:count]]
