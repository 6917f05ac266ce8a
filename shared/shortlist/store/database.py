"""What the store needs of a database, and the one place where a failure of it becomes `UnavailableError`."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar

from sqlalchemy import Connection, Engine, Table
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from shortlist.errors import ShortlistError, UnavailableError

WRITE_WAIT_SECONDS = 30
"""How long a write waits for the one before it. Only an import of millions of events takes longer."""

ColumnValues = Mapping[str, Sequence[Any]]
"""Rows, as a list of values for each column. Drivers take them several times faster than SQLAlchemy's dictionaries."""


class Database(ABC):
    """Any number of readers, each with a snapshot, beside one writer at a time."""

    placeholder: ClassVar[str]

    def __init__(self, engine: Engine, name: str) -> None:
        self.engine = engine
        self.name = name
        """What messages call the database. It holds no password."""
        self.driver_error: type[Exception] = engine.dialect.loaded_dbapi.Error
        self._writer = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        self.check_in_place()
        with self.guarded(), self.engine.connect() as connection:
            self._begin_reading(connection)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Yield a transaction that commits unless the block raises or rolls back.

        Waiting threads hold no connection.
        """
        if not self._writer.acquire(timeout=WRITE_WAIT_SECONDS):
            raise self.busy()
        try:
            with self.guarded(), self._write_transaction() as connection:
                yield connection
        finally:
            self._writer.release()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, self.driver_error) as error:
            raise self.unavailable(error) from None

    def unavailable(self, error: BaseException) -> UnavailableError:
        cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
        reason = self._reason(cause) if isinstance(cause, self.driver_error) else type(cause).__name__
        return UnavailableError(f"{self.name} is unavailable ({reason})", "check the database, then try again.")

    def busy(self) -> UnavailableError:
        return UnavailableError(f"{self.name} is busy with a long write, such as an import", "try again shortly.")

    def already_training(self) -> ShortlistError:
        return ShortlistError("Another trainer is at work on this store", "wait for it to finish, or stop it.")

    def update(self, connection: Connection, table: Table, keys: Sequence[int], columns: ColumnValues) -> None:
        """Set columns of the rows with these keys."""
        if keys:
            assignments = ", ".join(f'"{name}" = {self.placeholder}' for name in columns)
            statement = f'UPDATE {table.name} SET {assignments} WHERE "key" = {self.placeholder}'
            connection.exec_driver_sql(statement, list(zip(*columns.values(), keys, strict=True)))

    def insert(self, connection: Connection, table: Table, columns: ColumnValues) -> None:
        """Add rows, none of which may exist, in the fastest way that the database has."""
        if len(next(iter(columns.values()))):
            names = ", ".join(f'"{name}"' for name in columns)
            self._insert(connection, f"{table.name} ({names})", list(columns.values()))

    def close(self) -> None:
        self.engine.dispose()

    @abstractmethod
    def watch(self) -> None:
        """Note which database this is, for `check_in_place`."""

    @abstractmethod
    def check_in_place(self) -> None:
        """Raise `UnavailableError` if the open connections no longer lead to the database that a new one would."""

    @abstractmethod
    def migrating(self) -> AbstractContextManager[Connection]:
        """Begin a write that excludes other migrations, also while there are no tables."""

    @abstractmethod
    def training_lock(self) -> AbstractContextManager[None]:
        """Take the training lock, or fail at once if it is held. It is released when its process dies."""

    @abstractmethod
    def connect_directly(self) -> Any:
        """Return a connection of the driver, outside the pool, on which each statement is its own transaction."""

    @abstractmethod
    def stored_events(self, connection: Connection, users: list[int], fingerprints: list[int]) -> Iterable[int]:
        """Return the positions of the pairs that are in the events table."""

    @abstractmethod
    def after_removal(self) -> None:
        """Erase the copies of deleted rows, as far as that is quick."""

    @abstractmethod
    def after_loading(self) -> None:
        """Tidy up after a large write."""

    @abstractmethod
    def _begin_reading(self, connection: Connection) -> None: ...

    @abstractmethod
    def _write_transaction(self) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def _insert(self, connection: Connection, target: str, columns: Sequence[Sequence[Any]]) -> None: ...

    @abstractmethod
    def _reason(self, error: Exception) -> str:
        """Return what went wrong, without a password or anything from a row."""
