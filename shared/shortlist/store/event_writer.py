"""Stores each event once, and brings its user's profile up to date in the same transaction."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from shortlist.data.event_log import EventLog
from shortlist.data.profile import grouped_order, merged_profiles, profiles_of
from shortlist.data.times import DAY, NO_TIME, wall_clock
from shortlist.numeric.arrays import Array, Flags, Keys, Times
from shortlist.store import curation, tables
from shortlist.store.database import ColumnValues
from shortlist.store.event_block import EventBlock
from shortlist.store.event_logs import log_by_user
from shortlist.store.item_writer import ItemKeys
from shortlist.store.live_copies import FIELDS, keep_live_copies, live_copy
from shortlist.store.packing import unpack
from shortlist.store.schema import type_keys
from shortlist.store.tombstones import deleted_users_events
from shortlist.store.users import add_users, find_users, save_profiles
from shortlist.store.writing import Write


class EventWriter:
    """Writes any number of blocks in one write, and counts what became of their events. Call `finish` at the end."""

    def __init__(self, write: Write, meaningful_types: Collection[str], live: bool) -> None:
        self._write = write
        self._meaningful_types = meaningful_types
        self._live = live
        self._newest_days: dict[int, int] = {}
        self._item_keys = ItemKeys(write)
        self.stored = self.duplicates = self.of_deleted_users = self.of_unlisted_items = 0

    def store(self, block: EventBlock) -> None:
        deleted_earlier = deleted_users_events(self._write, block)
        self.of_deleted_users += int(deleted_earlier.sum())
        if not deleted_earlier.all():
            self._store(block.where(~deleted_earlier))

    def finish(self) -> None:
        if self._newest_days:
            curation.note_events(self._write, self._newest_days)
        if self._live and self.stored:
            self._write.counters.live_revision = self._write.revision

    def _store(self, block: EventBlock) -> None:
        # An event that names a new user, item or type cannot be a duplicate, so no key is taken in vain.
        write = self._write
        owners = _Owners(write, block.users.distinct)
        item_keys, listed = self._item_keys.look_up(block.items.distinct)
        users, items = owners.keys[block.users.codes], item_keys[block.items.codes]
        types = type_keys(write, block.types.distinct, self._meaningful_types)[block.types.codes]
        fingerprints = block.fingerprints(items, types)
        rows, repeats = self._distinct_rows(users, fingerprints, may_be_stored=users < owners.new_keys.start)
        if self._live and len(repeats):
            keys = zip(users[repeats].tolist(), fingerprints[repeats].tolist(), strict=True)
            keep_live_copies(write, dict(zip(keys, _live_copies(block, repeats), strict=True)))
        self.stored += len(rows)
        self.duplicates += len(block) - len(rows)
        self.of_unlisted_items += int((~listed[block.items.codes]).sum())
        if len(rows):
            users, items, types, times = users[rows], items[rows], types[rows], _with_arrival_times(block.times)[rows]
            known: dict[str, Array] = {
                "user_key": users,
                "fingerprint": fingerprints[rows],
                "item_key": items,
                "type_key": types,
            }
            self._insert({**known, "time": times}, _optional_columns(block, rows))
            owners.add_events(*log_by_user(users, items, types, times, block.values[rows], block.attributes[rows]))
            if not write.counters.catalogue_imported:
                self._note_days(items, times // DAY)

    def _note_days(self, items: Keys, days: Times) -> None:
        keys, codes = np.unique(items, return_inverse=True)
        newest = np.full(len(keys), days.min())
        np.maximum.at(newest, codes, days)
        for key, day in zip(keys.tolist(), newest.tolist(), strict=True):
            self._newest_days[key] = max(day, self._newest_days.get(key, day))

    def _insert(self, required: Mapping[str, Array], optional: ColumnValues) -> None:
        columns = {name: column.tolist() for name, column in required.items()}
        revisions = [self._write.revision] * len(columns["time"])
        self._write.insert(tables.events, {**columns, "revision": revisions, **optional})
        self._write.counters.events_revision = self._write.revision

    def _distinct_rows(self, users: Keys, fingerprints: Times, may_be_stored: Flags) -> tuple[Array, Array]:
        """Return the first row of each event that the store lacks, and of each that it has, in key order."""
        order, repeated = grouped_order(users, fingerprints)
        rows: Array = np.minimum.reduceat(order, np.flatnonzero(np.append(True, ~repeated)))
        doubtful = np.flatnonzero(may_be_stored[rows])
        if not len(doubtful):
            return rows, rows[:0]
        pairs = users[rows[doubtful]].tolist(), fingerprints[rows[doubtful]].tolist()
        stored = doubtful[np.fromiter(self._write.database.stored_events(self._write.connection, *pairs), np.int64)]
        return np.delete(rows, stored), rows[stored]


class _Owners:
    """The users of one block. A new one has a key at once, and a row once there is a profile to put in it."""

    def __init__(self, write: Write, user_ids: Sequence[str]) -> None:
        self._write = write
        found = find_users(write.connection, user_ids)
        self._packed = {user.key: user.profile for user in found.values()}
        self._strangers = [user_id for user_id in user_ids if user_id not in found]
        self.new_keys = write.new_user_keys(len(self._strangers))
        unused = iter(self.new_keys)
        keys = [found[user_id].key if user_id in found else next(unused) for user_id in user_ids]
        self.keys: Keys = np.array(keys, np.int32)

    def add_events(self, keys: Keys, log: EventLog) -> None:
        added = dict(zip(keys.tolist(), profiles_of(log), strict=True))
        add_users(self._write, self.new_keys, self._strangers, profiles=[added.pop(key) for key in self.new_keys])
        merged = merged_profiles([unpack(self._packed[key]) for key in added], list(added.values()))
        save_profiles(self._write, dict(zip(added, merged, strict=True)))


def _with_arrival_times(times: Times) -> Times:
    """Return the times with gaps filled.

    Events without a time arrive now, a microsecond apart so that they keep their order.
    """
    return np.where(times == NO_TIME, wall_clock() + np.arange(-len(times), 0), times)


def _live_copies(block: EventBlock, rows: Array) -> list[str]:
    columns = {"time": _with_arrival_times(block.times)[rows].tolist(), **_optional_columns(block, rows)}
    fields = [columns.get(name, [None] * len(rows)) for name in FIELDS]
    return list(map(live_copy, zip(*fields, strict=True)))


def _optional_columns(block: EventBlock, rows: Array) -> dict[str, Sequence[Any]]:
    """Return only the columns that have a value, because a null costs as much to send as one."""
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
