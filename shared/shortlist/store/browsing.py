"""Reads for a person who is looking through the store. None is on the way of a request."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, func, or_, select

from shortlist.data.attributes import to_json
from shortlist.data.records import title_of
from shortlist.data.times import DAY
from shortlist.store import tables
from shortlist.store.database import Database
from shortlist.store.queries import among
from shortlist.store.schema import read_schema
from shortlist.store.writing import Counters

MAX_COUNTED = 200_000
"""Events that can be grouped while a page loads. A longer log is estimated from some of its users."""

_ROWS_PER_LOOK = 200
_users, _items, _events = tables.users.c, tables.items.c, tables.events.c


@dataclass(frozen=True, slots=True)
class Census:
    users: int
    items: int
    events: int
    by_day: Counter[int]
    """Events by the start of their day in UTC."""
    by_type: Counter[str]
    one_in: int
    """Above 1, the two breakdowns are scaled up from one user in so many."""


def take_census(database: Database) -> Census:
    with database.reading() as connection:
        users, events = connection.execute(select(func.count(), func.coalesce(func.sum(_users.total), 0))).one()
        items = connection.execute(select(func.count()).select_from(tables.items)).scalar_one()
        census = Census(users, items, int(events), Counter(), Counter(), int(events) // MAX_COUNTED + 1)
        dated = select((_events.time // DAY).label("day"), _events.type_key)
        if census.one_in > 1:
            dated = dated.where(among(_events.user_key, range(0, Counters.read(connection).next_user, census.one_in)))
        rows, types = dated.subquery(), read_schema(connection).event_types
        grouped = select(rows.c.day, rows.c.type_key, func.count()).group_by(*rows.c)
        for day, type_key, count in connection.execute(grouped):
            census.by_day[day * DAY] += count * census.one_in
            census.by_type[types[type_key]] += count * census.one_in
    return census


def newest_users(database: Database, count: int) -> dict[str, int]:
    """Return the number of events of each of the newest users who have any."""
    query = select(_users.id, _users.total).where(_users.total > 0).order_by(_users.key.desc()).limit(count)
    with database.reading() as connection:
        return {row.id: row.total for row in connection.execute(query)}


def search_items(database: Database, text: str, count: int) -> list[str]:
    """Return the ids of items with every word in their title or id, in any case. An exact id comes first."""
    words = text.split()
    narrowed = select(_items.id, _items.attributes).where(*map(_may_hold, words)).order_by(_items.key)
    with database.reading() as connection:
        ids = list(connection.scalars(select(_items.id).where(_items.id == text)))
        with connection.execute(narrowed, execution_options={"yield_per": _ROWS_PER_LOOK}) as rows:
            ids += islice((row.id for row in rows if _is_named(row.id, row.attributes, words)), count)
    return list(dict.fromkeys(ids))[:count]


def _may_hold(word: str) -> ColumnElement[Any]:
    """Return a condition for the items that may hold a word.

    Both databases may fold the case of ASCII only, so other letters are tried in their usual cases.
    """
    spellings = {word} if word.isascii() else {word, word.lower(), word.title(), word.upper()}
    return or_(
        *(_items.id.icontains(spelling, autoescape=True) for spelling in spellings),
        *(_items.attributes.icontains(to_json(spelling)[1:-1], autoescape=True) for spelling in spellings),
    )


def _is_named(item_id: str, attributes: str | None, words: list[str]) -> bool:
    name = f"{title_of(json.loads(attributes or '{}'))} {item_id}".casefold()
    return all(word.casefold() in name for word in words)
