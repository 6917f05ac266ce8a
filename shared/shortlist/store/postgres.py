"""The store in PostgreSQL."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import Any

import psycopg
from sqlalchemy import URL, Connection, create_engine, make_url
from sqlalchemy.exc import ArgumentError

from shortlist.errors import InvalidInputError, UnavailableError
from shortlist.store.database import WRITE_WAIT_SECONDS, Database

_SCHEMES = ("postgres", "postgresql")
_CONNECTION_DEFAULTS = {
    "application_name": "shortlist",
    "client_encoding": "utf8",
    "connect_timeout": "2",
    # A server that has vanished from the network is noticed in seconds, not hours.
    "keepalives_idle": "5",
    "keepalives_interval": "1",
    "keepalives_count": "3",
    # Keepalives do not run while a query is unacknowledged. In milliseconds.
    "tcp_user_timeout": "5000",
}
_DRIVER_OPTIONS: dict[str, Any] = {"prepare_threshold": None}
"""A prepared statement belongs to a server's session, which PgBouncer changes between transactions. And a plan that
was prepared while a table was small would scan it all through a large import."""
_WRITE_LOCK, _TRAINING_LOCK = 0x53484F52_0001, 0x53484F52_0002
"""Advisory locks are known by number. Any will do that no other program uses."""
_POOL_WAIT_SECONDS = 5
_BEGIN_WRITING = f"""
    SET LOCAL lock_timeout = '{WRITE_WAIT_SECONDS}s';
    SET LOCAL idle_in_transaction_session_timeout = '{2 * WRITE_WAIT_SECONDS}s';
    SELECT pg_advisory_xact_lock({_WRITE_LOCK})
"""
"""The second timeout takes the lock back from a process that has frozen in the middle of a write."""
_BEGIN_TRAINING = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0"
"""At this level, a transaction that only waits holds no snapshot, and so does not delay vacuuming."""
_STORED_EVENTS = """
    SELECT place - 1
    FROM unnest(%s::integer[], %s::bigint[]) WITH ORDINALITY AS sent (user_key, fingerprint, place),
    LATERAL (SELECT FROM events WHERE user_key = sent.user_key AND fingerprint = sent.fingerprint LIMIT 1) AS stored
"""
"""LATERAL with a LIMIT makes it one probe of the index for each pair, whatever the planner believes of the table."""


class PostgresDatabase(Database):
    placeholder = "%s"

    def __init__(self, url_text: str) -> None:
        url = _parse(url_text)
        engine = create_engine(
            url,
            connect_args=_DRIVER_OPTIONS,
            hide_parameters=True,
            # A write must see what the one that it waited for has committed, whatever the server's default.
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            pool_size=2,
            max_overflow=8,
            pool_timeout=_POOL_WAIT_SECONDS,
            use_native_hstore=False,
        )
        super().__init__(engine, f"The PostgreSQL database {url.database or ''!r}")

    def connect_directly(self) -> psycopg.Connection[Any]:
        _, options = self.engine.dialect.create_connect_args(self.engine.url)
        return psycopg.connect(**options, **_DRIVER_OPTIONS, autocommit=True)

    def watch(self) -> None:
        """Do nothing: the server ends the connections to a database that it drops."""

    def check_in_place(self) -> None:
        """Do nothing: an open connection always leads to the same database."""

    def migrating(self) -> AbstractContextManager[Connection]:
        return self.writing()

    @contextmanager
    def training_lock(self) -> Iterator[None]:
        with self.guarded():
            session = self.connect_directly()
        with closing(session):
            with self.guarded():
                # A transaction holds it, as PgBouncer would leave a session's lock with whoever comes next.
                session.execute(_BEGIN_TRAINING)
                taken = session.execute(f"SELECT pg_try_advisory_xact_lock({_TRAINING_LOCK})").fetchall()[0][0]
            if not taken:
                raise self.already_training()
            try:
                yield
            finally:
                # Closing releases it too, but only a moment later.
                with suppress(psycopg.Error):
                    session.execute("ROLLBACK")

    def stored_events(self, connection: Connection, users: list[int], fingerprints: list[int]) -> Iterable[int]:
        arrays = tuple(f"{{{','.join(map(str, numbers))}}}" for numbers in (users, fingerprints))
        return connection.exec_driver_sql(_STORED_EVENTS, arrays).scalars().all()

    def after_removal(self) -> None:
        """Leave the erasing to autovacuum."""

    def after_loading(self) -> None:
        with suppress(UnavailableError), self.guarded(), self.engine.begin() as connection:
            connection.exec_driver_sql("ANALYZE events, items, users, user_ids")

    def _begin_reading(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="REPEATABLE READ")

    @contextmanager
    def _write_transaction(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql(_BEGIN_WRITING)
            yield connection
            connection.commit()

    def _insert(self, connection: Connection, target: str, columns: Sequence[Sequence[Any]]) -> None:
        driver: Any = connection.connection.driver_connection
        with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in zip(*columns, strict=True):
                copy.write_row(row)

    def _reason(self, error: Exception) -> str:
        if isinstance(error, psycopg.OperationalError) and not error.sqlstate:
            return str(error).partition("\n")[0].rpartition("failed: ")[2]
        # The server's own messages may quote a row.
        return type(error).__name__


def _parse(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    # A bare @ in a password would put the rest of it in the host's name, and so into messages.
    if url is None or url.get_backend_name() not in _SCHEMES or "@" in (url.host or "") + (url.database or ""):
        raise InvalidInputError(
            "The database URL is not one for PostgreSQL",
            "write postgresql://user:password@host:5432/database, "
            "with any @ or / in the password percent-encoded, or leave it unset to use SQLite.",
        )
    return url.set(drivername="postgresql+psycopg", query={**_CONNECTION_DEFAULTS, **url.query})
