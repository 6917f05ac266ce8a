"""Joins an experiment's impressions to the events that followed them, user by user."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, Integer, cast, func, select

from shortlist.data.event_log import EventLog
from shortlist.data.experiments import Experiment, unpack_items
from shortlist.data.profile import joined_log
from shortlist.numeric.arrays import Flags, Records, owners_of
from shortlist.store import tables
from shortlist.store.histories import Histories
from shortlist.store.queries import blocks

_events, _ids, _impressions, _experiments = (
    tables.events.c,
    tables.user_ids.c,
    tables.impressions.c,
    tables.experiments.c,
)

MeetingGoal = Callable[[EventLog, Histories], Flags]
"""Says which events of a log meet the goal."""


@dataclass(slots=True)
class UserOutcome:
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


def read_outcomes(connection: Connection, experiment: Experiment, meeting_goal: MeetingGoal) -> list[UserOutcome]:
    users: dict[int | str, UserOutcome] = {}
    by_id: dict[str, UserOutcome] = {}
    for user_id, key, arm, first, lists, fell_back, degraded in _exposures(connection, experiment):
        user = by_id[user_id] = users.setdefault(user_id if key is None else key, UserOutcome(arm, first))
        user.lists += lists
        user.fell_back += fell_back
        user.degraded += degraded
        user.crossed |= arm != user.arm
    start = connection.execute(select(_experiments.revision).where(_experiments.name == experiment.name)).scalar_one()
    earliest = connection.execute(select(func.min(_events.time)).where(_events.revision > start)).scalar_one()
    keys = [key for key in users if isinstance(key, int)] if earliest is not None else []
    goal_events = _goal_events(Histories(connection), keys, earliest, experiment.end, meeting_goal)
    for key, time, item_key, type_key, item_id, shown_to, packed_items in _events_after(connection, start, experiment):
        if not goal_events[key, time, item_key, type_key]:
            continue
        goal_events[key, time, item_key, type_key] -= 1
        # An event that names a list came after it, whatever the sender's clock says.
        if key in users and (shown_to or time >= users[key].entered_at):
            users[key].goal_events += 1
        if shown_to in by_id and item_id in unpack_items(packed_items):
            by_id[shown_to].on_recommended += 1
    return list(users.values())


def _exposures(connection: Connection, experiment: Experiment) -> Iterator[Any]:
    """Yield a row for each id, in the order in which they entered."""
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


def _goal_events(
    histories: Histories, users: Sequence[int], earliest: int, end: int, meeting_goal: MeetingGoal
) -> Counter[tuple[int, int, int, int]]:
    """Count these users' goal events by user, time, item and type. An event is judged within its user's history."""
    keys, events, contexts = list[int](), list[Records](), list[Sequence[str]]()
    for block, log in histories.of_users(users):
        log = log.where(log.events["time"] <= end)
        keys += block.tolist()
        events += map(log.of_user, range(log.users))
        contexts += [log.contexts] * log.users
    if not keys:
        return Counter()
    log = joined_log(events, contexts)
    met = meeting_goal(log, histories) & (log.events["time"] >= earliest)
    owners = np.array(keys)[owners_of(log.offsets)[met]]
    return Counter(
        zip(owners.tolist(), *(log.events[name][met].tolist() for name in ("time", "item", "type")), strict=True)
    )


def _events_after(connection: Connection, revision: int, experiment: Experiment) -> Iterator[Any]:
    items = tables.items.c
    named = (_impressions.recommendation_id == _events.recommendation_id) & (_impressions.experiment == experiment.name)
    query = (
        select(
            *_events["user_key", "time", "item_key", "type_key"],
            items.id,
            _impressions.user_id,
            _impressions.packed_items,
        )
        .join_from(tables.events, tables.items, items.key == _events.item_key)
        .outerjoin(tables.impressions, named)
        .where(_events.revision > revision, _events.time <= experiment.end)
    )
    for rows in blocks(connection, query):
        yield from rows
