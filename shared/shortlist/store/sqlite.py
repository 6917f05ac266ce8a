"""The store as one SQLite file."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import Connection, QueuePool, create_engine

from shortlist.errors import UnavailableError
from shortlist.store.database import WRITE_WAIT_SECONDS, Database
from shortlist.store.file_watch import FileWatch, tag_file

FILE_NAME = "shortlist.db"
WRITE_LOCK = "write.lock"

_PRAGMAS = (
    "synchronous = FULL",  # An acknowledged write survives a power cut.
    "fullfsync = ON",  # On macOS, a plain fsync leaves the data in the drive's cache. Elsewhere this does nothing.
    "secure_delete = ON",
    "cache_size = -16000",  # KiB
    "wal_autocheckpoint = 8000",  # Pages. The default would copy the log back after every large batch.
    "journal_size_limit = 67108864",
)
_LOCK_POLL_SECONDS = 0.002
_READER_WAIT_MILLISECONDS = 250
"""How long emptying the write-ahead log waits for readers, while it holds up writers."""
_VARIABLES = 999
"""The fewest bound variables that any build of SQLite allows in a statement."""


class SqliteDatabase(Database):
    placeholder = "?"

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._watch: FileWatch | None = None
        # Before 3.51.3, a checkpoint can race with a write on another connection and corrupt the file. SQLite
        # checkpoints within a commit but after releasing its own lock, so this one is held for both.
        self._lock = FileLock(folder / WRITE_LOCK, timeout=WRITE_WAIT_SECONDS)
        engine = create_engine(
            "sqlite://", creator=self.connect_directly, poolclass=QueuePool, max_overflow=-1, pool_use_lifo=True
        )
        engine.hide_parameters = True
        super().__init__(engine, str(self._path))

    def connect_directly(self) -> sqlite3.Connection:
        self.check_in_place()  # Connecting would make a new file where one has been removed.
        connection = sqlite3.connect(self._path, WRITE_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def watch(self) -> None:
        with self.guarded(), ExitStack() as on_failure:
            connection = on_failure.enter_context(closing(self.connect_directly()))
            # A copy made by `VACUUM INTO` needs no migration, but has a rollback journal.
            if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                self._prepare_file()
            try:
                self._watch = FileWatch(self._path, connection)
            except OSError as error:
                raise self.unavailable(error) from None
            on_failure.pop_all()

    def check_in_place(self) -> None:
        if self._watch:
            self._watch.check()

    def close(self) -> None:
        super().close()
        if self._watch:
            self._watch.close()
            self._watch = None

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        self._prepare_file()
        with self.writing() as connection:
            yield connection
        self.after_loading()

    @contextmanager
    def training_lock(self) -> Iterator[None]:
        try:
            held = FileLock(self._path.with_name("train.lock")).acquire(blocking=False)
        except Timeout:
            raise self.already_training() from None
        with held:
            yield

    def stored_events(self, connection: Connection, users: list[int], fingerprints: list[int]) -> Iterable[int]:
        driver: Any = connection.connection.driver_connection
        for rows, values in _value_lists([range(len(users)), users, fingerprints]):
            join = "CROSS JOIN events ON user_key = column2 AND fingerprint = column3"
            yield from (row[0] for row in driver.execute(f"SELECT column1 FROM (VALUES {rows}) {join}", values))

    def after_removal(self) -> None:
        # The write has been committed, so a failure here is not the caller's: later writes overwrite the log.
        with suppress(UnavailableError, sqlite3.Error), self._locked(), closing(self.connect_directly()) as direct:
            direct.execute(f"PRAGMA busy_timeout = {_READER_WAIT_MILLISECONDS}")
            direct.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def after_loading(self) -> None:
        """Empty the write-ahead log, which has grown as large as the write."""
        self.after_removal()

    def _prepare_file(self) -> None:
        """Tag the file, and put it in WAL mode."""
        with self.guarded(), self._locked(), closing(self.connect_directly()) as direct:
            tag_file(direct)
            direct.execute("PRAGMA journal_mode = WAL")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.check_in_place()  # Taking the lock would make a new home where one has been removed.
        try:
            held = self._lock.acquire(poll_interval=_LOCK_POLL_SECONDS)
        except Timeout:
            raise self.busy() from None
        except OSError as error:
            raise self.unavailable(error) from None
        with held:
            yield

    def _begin_reading(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    @contextmanager
    def _write_transaction(self) -> Iterator[Connection]:
        with self._locked(), self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            # Before, so that a refused write stores nothing, and after, so that a lost one is not acknowledged.
            self.check_in_place()
            connection.commit()
            self.check_in_place()

    def _insert(self, connection: Connection, target: str, columns: Sequence[Sequence[Any]]) -> None:
        driver: Any = connection.connection.driver_connection
        for rows, values in _value_lists(columns):
            # OR FAIL spares each statement a journal of its own: any error rolls the whole write back.
            driver.execute(f"INSERT OR FAIL INTO {target} VALUES {rows}", values)

    def _reason(self, error: Exception) -> str:
        return str(error)


def _value_lists(columns: Sequence[Sequence[Any]]) -> Iterator[tuple[str, list[Any]]]:
    """Yield placeholders for many rows at once, with their values. That is about twice as fast as a statement a row."""
    width = len(columns)
    values: list[Any] = [None] * (width * len(columns[0]))
    for index, column in enumerate(columns):
        values[index::width] = column
    row = f"({','.join('?' * width)})"
    step = _VARIABLES // width * width
    for start in range(0, len(values), step):
        part = values[start : start + step]
        yield ",".join([row] * (len(part) // width)), part
