"""A write: one transaction that holds the store's lock, and ends by taking the next revision.

Writes take turns from their first statement, so revisions commit in order, keys have no gaps, and nothing that a
write has read can change under it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

from sqlalchemy import Connection, Table, select, update

from shortlist.data.records import Head
from shortlist.store import tables
from shortlist.store.database import ColumnValues, Database

HEAD = select(*(tables.head.c[field.name] for field in fields(Head)))
_READ_COUNTERS = select(tables.head)
_WRITE_COUNTERS = update(tables.head)


def head_of(row: Sequence[Any]) -> Head:
    """Return the `Head` of a row of `HEAD`. SQLite's driver gives a flag as a number."""
    head = Head(*row)
    return replace(head, curated=bool(head.curated))


@dataclass
class Counters:
    """The row of the `head` table: the fields of `Head`, and those that only the store needs."""

    store_uuid: str
    revision: int
    events_revision: int
    items_revision: int
    users_revision: int
    schema_revision: int
    registry_revision: int
    undo_revision: int
    rewrite_revision: int
    live_revision: int
    """The revision of the last write that stored live events."""
    curated: bool
    catalogue_imported: bool
    """Whether an item file has been imported, after which the catalogue stays curated."""
    active_since: int
    """The first day of the activity by which `curated` was last decided."""
    deleted_events: int
    next_user: int
    next_item: int
    next_version: int
    active_version: int | None
    previous_version: int | None
    pinned: bool
    tombstone_secrets: str
    """Separated by spaces. Empty until the first user is deleted."""

    @classmethod
    def read(cls, connection: Connection) -> "Counters":
        return cls(*connection.execute(_READ_COUNTERS).one())


class Write:
    """Whatever changes a row must also change `counters`: a write that leaves them alone takes no revision."""

    def __init__(self, database: Database, connection: Connection) -> None:
        self.database = database
        self.connection = connection
        self.counters = Counters.read(connection)
        self.revision = self.counters.revision + 1

    def insert(self, table: Table, columns: ColumnValues) -> None:
        self.database.insert(self.connection, table, columns)

    def update(self, table: Table, keys: list[int], columns: ColumnValues) -> None:
        self.database.update(self.connection, table, keys, columns)

    def new_user_keys(self, count: int) -> range:
        self.counters.next_user += count
        return range(self.counters.next_user - count, self.counters.next_user)

    def new_item_keys(self, count: int) -> range:
        self.counters.next_item += count
        return range(self.counters.next_item - count, self.counters.next_item)


@contextmanager
def writing(database: Database, dry_run: bool = False) -> Iterator[Write]:
    with database.writing() as connection:
        write = Write(database, connection)
        before = replace(write.counters)
        yield write
        if dry_run:
            connection.rollback()
        elif write.counters != before:
            write.counters.revision = write.revision
            connection.execute(_WRITE_COUNTERS, vars(write.counters))
