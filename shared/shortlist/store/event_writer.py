"""Stores each event once, and brings its user's profile up to date in the same transaction."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shortlist.arrays import Array, Flags, Keys, Times
from shortlist.profile import profiles_of
from shortlist.store import tables
from shortlist.store.event_block import EventBlock
from shortlist.store.event_logs import log_by_user
from shortlist.store.item_writer import ItemKeys
from shortlist.store.packing import unpack
from shortlist.store.schema import type_keys
from shortlist.store.tombstones import buried_events
from shortlist.store.users import add_users, find_users, save_profiles
from shortlist.store.writing import Write
from shortlist.times import NO_TIME, wall_clock


class EventWriter:
    """Writes any number of blocks in one write, and counts what became of their events."""

    def __init__(self, write: Write) -> None:
        self._write = write
        self._item_keys = ItemKeys(write)
        self.stored = self.duplicates = self.of_deleted_users = self.of_unlisted_items = 0

    def store(self, block: EventBlock) -> None:
        buried = buried_events(self._write, block)
        self.of_deleted_users += int(buried.sum())
        if not buried.all():
            self._store(block.where(~buried))

    def _store(self, block: EventBlock) -> None:
        # An event that names a new user, item or type cannot be a duplicate, so no key is taken in vain.
        write = self._write
        found = find_users(write.connection, block.users.distinct)
        strangers = [user_id for user_id in block.users.distinct if user_id not in found]
        new_keys = write.new_user_keys(len(strangers))
        keys = {user_id: user.key for user_id, user in found.items()} | dict(zip(strangers, new_keys, strict=True))
        users = np.array([keys[user_id] for user_id in block.users.distinct], np.int32)[block.users.codes]
        items, listed = (column[block.items.codes] for column in self._item_keys.of(block.items.distinct))
        types = type_keys(write, block.types.distinct)[block.types.codes]
        fingerprints = block.fingerprints(items, types)
        rows = self._new_rows(users, fingerprints, may_be_stored=users < new_keys.start)
        self.stored += len(rows)
        self.duplicates += len(block) - len(rows)
        self.of_unlisted_items += int((~listed).sum())
        if not len(rows):
            return
        times = _with_arrival_times(block.times)
        required = {"user_key": users, "fingerprint": fingerprints, "item_key": items, "type_key": types, "time": times}
        columns = {name: column[rows].tolist() for name, column in required.items()}
        write.insert(
            tables.events, columns | _optional_columns(block, rows) | {"revision": [write.revision] * len(rows)}
        )
        write.counters.events_revision = write.revision
        owners, log = log_by_user(
            users[rows], items[rows], types[rows], times[rows], block.values[rows], block.attributes[rows]
        )
        added = dict(zip(owners.tolist(), profiles_of(log), strict=True))
        add_users(write, new_keys, strangers, profiles=[added.pop(key) for key in new_keys])
        packed = {user.key: user.profile for user in found.values()}
        save_profiles(write, {key: unpack(packed[key]).merged(profile) for key, profile in added.items()})

    def _new_rows(self, users: Keys, fingerprints: Times, may_be_stored: Flags) -> Array:
        """The first row of each event that the store lacks, in the order of the table's primary key."""
        rows = np.lexsort([fingerprints, users])
        repeats = (np.diff(users[rows]) == 0) & (np.diff(fingerprints[rows]) == 0)
        rows = rows[np.concatenate([[True], ~repeats])]
        doubtful = np.flatnonzero(may_be_stored[rows])
        if not len(doubtful):
            return rows
        pairs = users[rows[doubtful]].tolist(), fingerprints[rows[doubtful]].tolist()
        stored = np.fromiter(self._write.database.stored_events(self._write.connection, *pairs), np.int64)
        return np.delete(rows, doubtful[stored])


def _with_arrival_times(times: Times) -> Times:
    """Events without a time arrive now, a microsecond apart so that they keep their order."""
    return np.where(times == NO_TIME, wall_clock() + np.arange(-len(times), 0), times)


def _optional_columns(block: EventBlock, rows: Array) -> dict[str, Sequence[Any]]:
    """Only the columns that have a value, because a null costs as much to send as one."""
    texts = {"event_id": block.event_ids, "recommendation_id": block.recommendation_ids, "attributes": block.attributes}
    columns: dict[str, Sequence[Any]] = {
        name: column.at(rows) for name, column in texts.items() if any(column.distinct)
    }
    missing = np.isnan(block.values[rows])
    if not missing.all():
        values = block.values[rows].astype(object)
        values[missing] = None
        columns["value"] = values.tolist()
    return columns
