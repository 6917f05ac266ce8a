"""Short ways to put data into a store, and to describe what it holds without its keys."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from shortlist.data.attributes import to_json
from shortlist.data.profile import Profile
from shortlist.data.records import Event, event_type_name
from shortlist.store import Store, bulk
from shortlist.store.event_logs import rebuilt_profiles


def batch_of(events: Sequence[Event]) -> pa.RecordBatch:
    rows = [
        {
            "user_id": event.user_id,
            "item_id": event.item_id,
            "event_type": event_type_name(event.event_type),
            "timestamp": event.timestamp,
            "value": event.value,
            "event_id": event.event_id or None,
            "attributes": to_json(event.attributes) if event.attributes else None,
        }
        for event in events
    ]
    return pa.RecordBatch.from_pylist(rows, schema=bulk.EVENT_SCHEMA)


def imported(store: Store, events: Sequence[Event] = (), **delivery) -> bulk.MergeResult:
    return bulk.merge(store, bulk.Delivery(events=[batch_of(events)], **delivery))


def profile(store: Store, user_id: str) -> Profile:
    return store.profiles([user_id])[0]


def user_ids(store: Store) -> list[str]:
    return sorted(user_id for block in store.user_ids() for user_id in block)


def item_ids(store: Store) -> list[str]:
    return [item_id for rows in store.items() for item_id in rows.ids]


def withdrawn(store: Store) -> set[str]:
    return {rows.ids[place] for rows in store.items() for place in np.flatnonzero(rows.withdrawn)}


def history(store: Store, user_id: str) -> list[str]:
    """The items of the events in a user's profile, oldest first."""
    ids = item_ids(store)
    return [ids[key] for key in profile(store, user_id).events["item"]]


def facts(store: Store) -> dict[str, object]:
    """Every profile in terms of ids, which two stores can agree on although their keys differ."""
    ids, types, users = item_ids(store), store.schema().event_types, user_ids(store)
    return {
        user_id: (
            sorted(
                (time, ids[item], types[kind], str(value), found.contexts[context])
                for time, item, kind, value, context in found.events.tolist()
            ),
            {(types[mark // 2], mark % 2): {ids[key] for key in keys} for mark, keys in found.items.items()},
            (found.total, found.first_time, found.attributes),
        )
        for user_id, found in zip(users, store.profiles(users), strict=True)
    }


def assert_profiles_match_the_events(store: Store) -> None:
    """The stored profiles, the trainer's snapshot and the rows of the events table tell one story."""
    log = store.snapshot().log
    from_snapshot = [
        Profile.from_events(log.of_user(key), log.contexts) for key in range(log.users) if len(log.of_user(key))
    ]
    with store.database.reading() as connection:
        from_rows = [one for one in rebuilt_profiles(connection, range(log.users)).values() if one.total]
    stored = [replace(one, attributes={}) for ids in store.user_ids() for one in store.profiles(ids) if one.total]
    assert stored == from_rows == from_snapshot
