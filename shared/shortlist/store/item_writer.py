"""Writing items: those that a file or an upsert lists, and those that only events name."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from pyroaring import BitMap
from sqlalchemy import ColumnElement, select, update

from shortlist.data.availability import is_withdrawn, is_within_dates
from shortlist.data.records import ItemChange
from shortlist.data.times import NO_TIME, wall_clock
from shortlist.numeric.arrays import Flags, Keys
from shortlist.store import curation, tables
from shortlist.store.changes import checked_batch, patched
from shortlist.store.database import Database
from shortlist.store.queries import among, blocks
from shortlist.store.schema import read_kinds, save_kinds
from shortlist.store.writing import Write, writing


class ItemState(NamedTuple):
    """The default is an item that only events have named."""

    listed_at: int | None = None
    hidden: bool = False
    dropped: bool = False
    available_from: int | None = None
    available_until: int | None = None
    attributes: str | None = None

    def is_available(self, now: int) -> bool:
        start = NO_TIME if self.available_from is None else self.available_from
        end = NO_TIME if self.available_until is None else self.available_until
        return not is_withdrawn(self.hidden, self.dropped) and is_within_dates(start, end, now)

    def after(self, field: str, change: ItemChange, now: int) -> "ItemState":
        return ItemState(
            listed_at=self.listed_at or now,
            hidden=self.hidden if change.hidden is None else bool(change.hidden),
            available_from=_changed_time(self.available_from, change.available_from),
            available_until=_changed_time(self.available_until, change.available_until),
            attributes=patched(field, self.attributes, change.attributes),
        )


_items = tables.items.c
STATE_COLUMNS = _items[ItemState._fields]
_STATES = select(_items.id, _items.key, *STATE_COLUMNS).where(among(_items.id))
_KEYS = select(_items.id, _items.key, _items.listed_at, _items.dropped).where(among(_items.id))


def upsert_items(database: Database, changes: Sequence[ItemChange]) -> None:
    with writing(database) as write:
        kinds = read_kinds(write.connection, "item")
        writer = ItemWriter(write)
        writer.apply(checked_batch("items", changes, kinds))
        save_kinds(write, kinds)
        if writer.changes_coverage:
            curation.review(write)


def set_dropped(write: Write, where: ColumnElement[bool], dropped: bool) -> None:
    if write.connection.execute(
        update(tables.items).where(where).values(dropped=dropped, revision=write.revision)
    ).rowcount:
        write.counters.items_revision = write.revision


class ItemWriter:
    """Applies blocks of checked changes in one write, and keeps the keys of the items that they affected."""

    def __init__(self, write: Write) -> None:
        self._write = write
        self._now = wall_clock()
        self._position = 0
        self.named, self.new, self.changed, self.dropped = BitMap(), BitMap(), BitMap(), BitMap()
        self.withdrawn = BitMap()
        """Those that could be recommended before, and cannot now."""
        self.changes_coverage = False
        """Whether an item that the store already had was listed, hidden or shown."""

    def apply(self, changes: Sequence[ItemChange]) -> None:
        rows = self._write.connection.execute(_STATES, {"among": [change.item_id for change in changes]}).all()
        keys = {row[0]: row[1] for row in rows}
        before = {row[0]: ItemState(*row[2:]) for row in rows}
        after, unnamed = dict(before), ItemState()
        for position, change in enumerate(changes, self._position):
            after[change.item_id] = after.get(change.item_id, unnamed).after(f"items[{position}]", change, self._now)
        self._position += len(changes)
        added = _add_items(self._write, {item_id: state for item_id, state in after.items() if item_id not in keys})
        self.new.update(added)
        self.named.update(added, keys.values())
        self._change({keys[item_id]: (old, after[item_id]) for item_id, old in before.items() if old != after[item_id]})

    def drop_the_rest(self) -> None:
        """Take the listed items that no change has named out of the lists."""
        connection = self._write.connection
        listed = select(_items.key).where(_items.listed_at.is_not(None), ~_items.dropped)
        self.dropped = BitMap(key for rows in blocks(connection, listed) for (key,) in rows) - self.named
        missing = among(_items.key, list(self.dropped))
        for rows in blocks(connection, select(_items.key, *STATE_COLUMNS).where(missing)):
            self.withdrawn.update(row[0] for row in rows if ItemState(*row[1:]).is_available(self._now))
        set_dropped(self._write, missing, True)

    def _change(self, states: Mapping[int, tuple[ItemState, ItemState]]) -> None:
        if not states:
            return
        self._write.update(tables.items, list(states), _columns(self._write, [new for _, new in states.values()]))
        for key, (old, new) in states.items():
            self.changes_coverage |= not old.listed_at or old.hidden != new.hidden
            (self.changed if old.listed_at else self.new).add(key)
            if old.is_available(self._now) and not new.is_available(self._now):
                self.withdrawn.add(key)


class ItemKeys:
    """The keys of the items that events name, remembered for the length of one write."""

    def __init__(self, write: Write) -> None:
        self._write = write
        self._keys: dict[str, int] = {}
        self._listed = BitMap()

    def look_up(self, item_ids: Sequence[str]) -> tuple[Keys, Flags]:
        """Return each item's key, and whether it is in the catalogue. An unknown item is added."""
        if unseen := [item_id for item_id in item_ids if item_id not in self._keys]:
            self._look_up(unseen)
        keys = [self._keys[item_id] for item_id in item_ids]
        return np.array(keys, np.int32), np.array([key in self._listed for key in keys])

    def _look_up(self, item_ids: list[str]) -> None:
        returning = []
        for item_id, key, listed_at, dropped in self._write.connection.execute(_KEYS, {"among": item_ids}).all():
            self._keys[item_id] = key
            if listed_at and not dropped:
                self._listed.add(key)
            elif dropped and not listed_at:
                returning.append(key)
        if returning:
            # They left with an import that was undone.
            set_dropped(self._write, among(_items.key, returning), False)
        new = [item_id for item_id in item_ids if item_id not in self._keys]
        self._keys.update(zip(new, _add_items(self._write, dict.fromkeys(new, ItemState())), strict=True))


def _add_items(write: Write, states: Mapping[str, ItemState]) -> range:
    keys = write.new_item_keys(len(states))
    if states:
        write.insert(tables.items, {"key": keys, "id": list(states), **_columns(write, list(states.values()))})
    return keys


def _columns(write: Write, states: Sequence[ItemState]) -> dict[str, Sequence[object]]:
    write.counters.items_revision = write.revision
    columns: dict[str, Sequence[object]] = dict(zip(ItemState._fields, zip(*states, strict=True), strict=True))
    return columns | {"revision": [write.revision] * len(states)}


def _changed_time(stored: int | None, change: int | None) -> int | None:
    if change is None:
        return stored
    return None if change == NO_TIME else int(change)
