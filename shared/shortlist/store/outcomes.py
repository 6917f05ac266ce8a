"""Joins an experiment's impressions to the events that followed them, user by user."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Integer, cast, func, or_, select

from shortlist.experiment_records import Experiment, unpack_items
from shortlist.store import tables
from shortlist.store.queries import among, blocks

_events, _ids, _impressions, _types = tables.events.c, tables.user_ids.c, tables.impressions.c, tables.event_types.c


@dataclass(slots=True)
class Outcome:
    """One user, under all of their ids."""

    arm: int
    """That of their first list."""
    entered_at: int
    lists: int = 0
    fell_back: int = 0
    degraded: int = 0
    crossed: bool = False
    """Whether their ids were assigned to different arms."""
    goal_events: int = 0
    on_recommended: int = 0
    """Goal events that name one of their lists, and an item in it."""


def read_outcomes(connection: Connection, experiment: Experiment, goal: Sequence[str]) -> list[Outcome]:
    users: dict[int | str, Outcome] = {}
    by_id: dict[str, Outcome] = {}
    for user_id, key, arm, first, lists, fell_back, degraded in _exposures(connection, experiment):
        user = by_id[user_id] = users.setdefault(user_id if key is None else key, Outcome(arm, first))
        user.lists += lists
        user.fell_back += fell_back
        user.degraded += degraded
        user.crossed |= arm != user.arm
    for key, time, item_id, shown_to, packed_items in _goal_events(connection, experiment, goal):
        # An event that names a list came after it, whatever the sender's clock says.
        if key in users and (shown_to or time >= users[key].entered_at):
            users[key].goal_events += 1
        if shown_to in by_id and item_id in unpack_items(packed_items):
            by_id[shown_to].on_recommended += 1
    return list(users.values())


def _exposures(connection: Connection, experiment: Experiment) -> Iterator[Any]:
    """A row for each id, in the order in which they entered."""
    first = func.min(_impressions.time)
    flagged = (func.sum(cast(flag, Integer)) for flag in _impressions["fell_back", "degraded"])
    query = (
        select(_impressions.user_id, _ids.user_key, _impressions.arm, first, func.count(), *flagged)
        .outerjoin_from(tables.impressions, tables.user_ids, _ids.id == _impressions.user_id)
        .where(_impressions.experiment == experiment.name, _impressions.time <= experiment.end)
        .group_by(_impressions.user_id, _ids.user_key, _impressions.arm)
        .order_by(first)
    )
    for rows in blocks(connection, query):
        yield from rows


def _goal_events(connection: Connection, experiment: Experiment, goal: Sequence[str]) -> Iterator[Any]:
    experiments, items = tables.experiments.c, tables.items.c
    start = connection.execute(select(experiments.revision).where(experiments.name == experiment.name)).scalar_one()
    named = (_impressions.recommendation_id == _events.recommendation_id) & (_impressions.experiment == experiment.name)
    query = (
        select(_events.user_key, _events.time, items.id, _impressions.user_id, _impressions.packed_items)
        .join_from(tables.events, tables.items, items.key == _events.item_key)
        .outerjoin(tables.impressions, named)
        .where(_events.revision > start, _events.time <= experiment.end)
        .where(_events.type_key.in_(select(_types.key).where(among(_types.name, goal))))
        # A negative quantity is a return.
        .where(or_(_events.value.is_(None), _events.value >= 0))
    )
    for rows in blocks(connection, query):
        yield from rows
