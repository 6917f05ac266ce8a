"""The users of an export, and the items that each of them was sent before."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import pyarrow as pa

from shortlist.io.importer.request import TableSource
from shortlist.io.readers import read_ids
from shortlist.io.readers.columns import ITEM_ID, USER_ID, Field, Fields
from shortlist.io.readers.faults import BadRows, RowCheck
from shortlist.io.readers.frames import open_frame
from shortlist.io.readers.ids import IdReader
from shortlist.store import Store

_USERS_PER_BATCH = 64


class ExportBatch(NamedTuple):
    user_ids: Sequence[str]
    excluded: Sequence[Sequence[str]] | None


def user_id_blocks(store: Store, users: TableSource | None) -> Iterable[Sequence[str]]:
    """Return the ids in a table's `user_id` column, or without a table those of all users, a block at a time."""
    if users is None:
        return store.user_ids()
    return (block["user_id"].to_pylist() for block in _read_ids(store, users, "users", [USER_ID]))


class ExportUsers:
    """Holds the ids in a temporary database on disk, so that their number costs no memory.

    `earlier` are tables of earlier lists, whose items their users do not get again.
    """

    def __init__(self, store: Store, id_blocks: Iterable[Sequence[str]], earlier: Sequence[TableSource]) -> None:
        self._has_earlier = bool(earlier)
        self._scratch = sqlite3.connect("")
        self._scratch.execute("CREATE TABLE users (id TEXT UNIQUE)")
        self._scratch.execute("CREATE TABLE sent (user TEXT, item TEXT, PRIMARY KEY (user, item)) WITHOUT ROWID")
        for user_ids in id_blocks:
            self._scratch.executemany("INSERT OR IGNORE INTO users VALUES (?)", zip(user_ids))
        for table in earlier:
            for block in _read_ids(store, table, "exclude", [USER_ID, ITEM_ID]):
                pairs = zip(*block.to_pydict().values(), strict=True)
                self._scratch.executemany("INSERT OR IGNORE INTO sent VALUES (?, ?)", pairs)
        self.size: int = self._scratch.execute("SELECT count(*) FROM users").fetchone()[0]

    def batches(self) -> Iterator[ExportBatch]:
        """Yield each user once, in the order first named."""
        cursor = self._scratch.execute("SELECT id FROM users ORDER BY rowid")
        while user_ids := [user_id for (user_id,) in cursor.fetchmany(_USERS_PER_BATCH)]:
            yield ExportBatch(user_ids, [self._sent_to(user_id) for user_id in user_ids] if self._has_earlier else None)

    def _sent_to(self, user_id: str) -> list[str]:
        return [item for (item,) in self._scratch.execute("SELECT item FROM sent WHERE user = ?", [user_id])]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.close()


def _read_ids(store: Store, source: TableSource, name: str, wanted: Sequence[Field]) -> Iterator[pa.RecordBatch]:
    """Yield the ids in a file or a frame as text, from the rows that have all of them."""
    columns = [field.name for field in wanted]
    if isinstance(source, str | os.PathLike):
        yield from read_ids(os.fspath(source), columns, store.settings.s3)
        return
    fields = Fields(wanted, own_name_wins=True)
    table = open_frame(source, f"`{name}`", fields)
    readers = [IdReader(fields.require(table, field)) for field in wanted]
    for block in table.blocks():
        check = RowCheck(table, block, BadRows())
        ids = [check.read(reader) for reader in readers]
        check.finish()
        yield pa.record_batch(ids, names=columns).drop_null()
