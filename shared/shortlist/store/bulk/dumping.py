"""The stored data, in the forms that `merge` takes."""

import json
from collections.abc import Iterator

import pyarrow as pa
from sqlalchemy import ColumnElement, select, true

from shortlist.data.records import ItemChange, UserChange
from shortlist.store import Store, tables
from shortlist.store.bulk.delivery import EVENT_SCHEMA
from shortlist.store.queries import blocks

_EVENTS_PER_BATCH = 50_000

_events, _users, _items, _types = tables.events.c, tables.users.c, tables.items.c, tables.event_types.c


def dump_events(store: Store, user_id: str | None = None) -> Iterator[pa.RecordBatch]:
    """Yield everyone's events or one user's, user by user and oldest first, each under its user's own id."""
    query = (
        select(_users.id, _items.id, _types.name, *_events["time", "value", "event_id", "attributes"])
        .select_from(tables.events)
        .join(tables.users, _users.key == _events.user_key)
        .join(tables.items, _items.key == _events.item_key)
        .join(tables.event_types, _types.key == _events.type_key)
        .where(_belongs_to(_events.user_key, user_id))
        .order_by(_events.user_key, _events.time)
    )
    with store.database.reading() as connection:
        for rows in blocks(connection, query, _EVENTS_PER_BATCH):
            yield pa.record_batch(list(zip(*rows, strict=True)), schema=EVENT_SCHEMA)


def dump_items(store: Store) -> Iterator[ItemChange]:
    """Yield the items that a file or an upsert has named. One that a snapshot dropped is hidden."""
    columns = _items.id, _items.attributes, tables.ITEM_IS_WITHDRAWN, *_items["available_from", "available_until"]
    query = select(*columns).where(_items.listed_at.is_not(None)).order_by(_items.key)
    with store.database.reading() as connection:
        for rows in blocks(connection, query):
            for item_id, attributes, hidden, *dates in rows:
                yield ItemChange(item_id, json.loads(attributes or "{}"), bool(hidden), *dates)


def dump_users(store: Store, user_id: str | None = None) -> Iterator[UserChange]:
    query = select(_users.id, _users.attributes).where(_belongs_to(_users.key, user_id)).order_by(_users.key)
    with store.database.reading() as connection:
        for rows in blocks(connection, query):
            for own_id, attributes in rows:
                yield UserChange(own_id, json.loads(attributes or "{}"))


def empty_tables(store: Store) -> list[str]:
    """Return those of `events`, `items` and `users` for which a dump would have no rows."""
    queries = {
        "events": select(_events.user_key),
        "items": select(_items.key).where(_items.listed_at.is_not(None)),
        "users": select(_users.key),
    }
    with store.database.reading() as connection:
        return [sort for sort, query in queries.items() if connection.scalar(query.limit(1)) is None]


def _belongs_to(user_key: ColumnElement[int], user_id: str | None) -> ColumnElement[bool]:
    if user_id is None:
        return true()
    ids = tables.user_ids.c
    return user_key == select(ids.user_key).where(ids.id == user_id).scalar_subquery()
