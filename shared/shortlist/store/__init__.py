"""The store: events, items, users, the model registry, experiments and API keys, in SQLite or PostgreSQL."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, Self

from shortlist.data.profile import Profile
from shortlist.data.records import Attributes, Event, Head, ItemChange, ItemRows, Recorded, Schema, Snapshot, UserChange
from shortlist.errors import NotReadyError, option
from shortlist.settings import Settings
from shortlist.store import item_writer, items, live_events, tombstones, user_merging, users
from shortlist.store.database import Database
from shortlist.store.experiments import Experiments
from shortlist.store.histories import Histories
from shortlist.store.keys import ApiKeys
from shortlist.store.lookups import Lookups
from shortlist.store.migrations import holds_store, migrate
from shortlist.store.models import Models
from shortlist.store.schema import read_schema
from shortlist.store.snapshot import take_snapshot
from shortlist.store.sqlite import FILE_NAME, SqliteDatabase
from shortlist.store.writing import HEAD, head_of
from shortlist.system.machine import rare_collections
from shortlist.system.scratch import sweep


class Store:
    """Safe to share between threads. Any call may raise `UnavailableError`.

    A write is all or nothing, and durable when it returns. Wrong input raises `InvalidInputError`.
    """

    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings = settings
        self.database = database
        self.models = Models(database)
        self.experiments = Experiments(database)
        self.keys = ApiKeys(database)
        self._lookups = Lookups(database)
        self._head = self._lookups.compile(HEAD)
        self._profiles = users.ProfileReader(database, self._lookups)

    @classmethod
    def open(cls, settings: Settings, create: bool | Literal["if_prepared"] = True) -> Self:
        """Open the store in the current format. Raises `NotReadyError` if there is none and none may be made.

        `create` is True for what brings data, and False for what needs some. "if_prepared" is for what may come first
        but brings none, such as a server: it makes a store only in a home folder that exists, or at `database_url`.
        """
        if create == "if_prepared":
            if not (settings.database_url or settings.home.is_dir()):
                raise NotReadyError(
                    f"There is no store in {settings.home}",
                    f"name the right folder with {option('home')}, or create that folder to start with an empty store.",
                )
        elif not (create or settings.database_url or (settings.home / FILE_NAME).exists()):
            raise _no_store(settings)
        if create:
            settings.make_home()
        database = _database_of(settings)
        try:
            if not (create or holds_store(database)):
                raise _no_store(settings)
            settings.make_home()
            migrate(database)
            database.watch()
        except BaseException:
            database.close()
            raise
        return cls(settings, database)

    def close(self) -> None:
        self._lookups.close()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def head(self) -> Head:
        self.database.check_in_place()
        return head_of(self._lookups.rows(self._head)[0])

    def schema(self) -> Schema:
        with self.database.reading() as connection:
            return read_schema(connection)

    def items(self, after: int = 0) -> Iterator[ItemRows]:
        """Yield the items that were added or changed after a revision, all as of one moment."""
        with self.database.reading() as connection:
            yield from items.item_blocks(connection, after)

    def item_attributes(self, item_ids: Sequence[str]) -> dict[str, Attributes]:
        """Return each item's attributes. Unknown items are left out."""
        with self.database.reading() as connection:
            return items.item_attributes(connection, item_ids)

    def profiles(self, user_ids: Sequence[str]) -> list[Profile]:
        """Return a profile for each id, following merges. A stranger's is empty."""
        return self._profiles.profiles(user_ids)

    def user_ids(self) -> Iterator[list[str]]:
        """Yield each user's own id, in blocks."""
        return users.user_id_blocks(self.database)

    def user_count(self) -> int:
        with self.database.reading() as connection:
            return users.count_users(connection)

    def snapshot(self) -> Snapshot:
        with self.database.reading() as connection, rare_collections():
            return take_snapshot(connection)

    @contextmanager
    def histories(self) -> Iterator[Histories]:
        """Read users' whole histories, as of one moment."""
        with self.database.reading() as connection:
            yield Histories(connection)

    def record_events(self, events: Sequence[Event]) -> Recorded:
        return live_events.record_events(self.database, self.settings.signals, events)

    def upsert_items(self, changes: Sequence[ItemChange]) -> None:
        item_writer.upsert_items(self.database, changes)

    def upsert_users(self, changes: Sequence[UserChange]) -> None:
        users.upsert_users(self.database, changes)

    def merge_users(self, from_id: str, into_id: str) -> None:
        """Make `from_id` another name of `into_id`, who gets its events and the attributes they lack."""
        user_merging.merge_users(self.database, from_id, into_id)

    def delete_user(self, user_id: str) -> int:
        """Remove a user under all of their ids, and return how many events they had."""
        removed = tombstones.delete_user(self.database, user_id)
        # A command that was killed may have left a copy of their data.
        sweep(self.settings.home)
        sweep()
        return removed


def _no_store(settings: Settings) -> NotReadyError:
    if settings.database_url:
        return NotReadyError("There is no store at database_url", "correct it, or begin with `shortlist import`.")
    return NotReadyError(
        f"There is no store in {settings.home}",
        f"name the right folder with {option('home')}, or begin with `shortlist import`.",
    )


def _database_of(settings: Settings) -> Database:
    if settings.database_url is None:
        return SqliteDatabase(settings.home)
    # Its driver takes a tenth of a second to import.
    from shortlist.store.postgres import PostgresDatabase

    return PostgresDatabase(settings.database_url.get_secret_value())
