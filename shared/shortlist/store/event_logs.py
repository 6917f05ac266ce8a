"""Stored events as logs: arrays grouped by user."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, select

from shortlist.data.event_log import EVENT, EventLog
from shortlist.data.profile import Profile, order_of, profiles_of
from shortlist.numeric.arrays import Array, Keys
from shortlist.store import tables
from shortlist.store.contexts import context_of, sorted_codes
from shortlist.store.event_block import Texts
from shortlist.store.queries import among, blocks

_events = tables.events.c
_BLOCK_EVENTS = 5_000
"""Each may have a user of its own, whose profile may hold 24 KB of events."""


def log_by_user(
    users: Keys, items: Array, types: Array, times: Array, values: Array, attributes: Texts
) -> tuple[Keys, EventLog]:
    """Return the distinct users in key order, and their events."""
    contexts, indices = sorted_codes([context_of(text) for text in attributes.distinct])
    events = np.empty(len(users), EVENT)
    events["time"], events["item"], events["type"], events["value"] = times, items, types, values
    events["context"] = indices[attributes.codes]
    order = order_of(events, users)
    owners, starts = np.unique(users[order], return_index=True)
    return owners, EventLog(np.append(starts, len(users)), events.take(order), contexts)


def logs_of_users(connection: Connection, keys: Sequence[int]) -> Iterator[tuple[Keys, EventLog]]:
    """Yield all the events of those users who have any, in blocks of whole users."""
    return _logs(connection, among(_events.user_key, keys), _events.user_key)


def rebuilt_profiles(connection: Connection, keys: Sequence[int]) -> dict[int, Profile]:
    """Return profiles from the events table alone, for after events were removed."""
    profiles = dict.fromkeys(keys, Profile())
    for owners, log in logs_of_users(connection, keys):
        profiles.update(zip(owners.tolist(), profiles_of(log), strict=True))
    return profiles


def logs_after(connection: Connection, revision: int) -> Iterator[tuple[Keys, EventLog]]:
    """Yield the events that were stored after a revision, in blocks of whole users."""
    # Sorting by an expression keeps the planner from walking the whole table in key order.
    return _logs(connection, _events.revision > revision, _events.user_key + 0)


def _logs(
    connection: Connection, where: ColumnElement[bool], by_user: ColumnElement[int]
) -> Iterator[tuple[Keys, EventLog]]:
    columns = _events["user_key", "item_key", "type_key", "time", "value"]
    query = select(*columns, func.coalesce(_events.attributes, "")).where(where).order_by(by_user)
    pending: list[Any] = []
    for rows in blocks(connection, query, _BLOCK_EVENTS):
        pending += rows
        # The last user's events may go on in the next block.
        if whole := bisect_left(pending, pending[-1][0], key=itemgetter(0)):
            yield _log(pending[:whole])
            del pending[:whole]
    if pending:
        yield _log(pending)


def _log(rows: Sequence[Any]) -> tuple[Keys, EventLog]:
    users, items, types, times, values, attributes = zip(*rows, strict=True)
    numbers = np.array(items), np.array(types), np.array(times), np.array(values, np.float64)
    return log_by_user(np.array(users, np.int32), *numbers, Texts.from_values(attributes))
