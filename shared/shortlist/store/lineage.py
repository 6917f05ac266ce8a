"""What a store's rows cannot tell: which database holds them, and whether its history has forked."""

from hashlib import sha256
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from shortlist.store.database import Database
from shortlist.store.sqlite import FILE_NAME

_CLUSTER = "SELECT system_identifier FROM pg_control_system()"
_DATABASE = "SELECT oid FROM pg_database WHERE datname = current_database()"
_TIMELINE = "SELECT CASE WHEN pg_is_in_recovery() THEN '' ELSE left(pg_walfile_name(pg_current_wal_lsn()), 8) END"
"""The name of a WAL file begins with its timeline. The control file has it only from the next checkpoint on."""


def fingerprint_of(database: Database, home: Path) -> str:
    """Return a text that differs between a database and a copy of it, though the two hold the same store UUID."""
    parts: list[object]
    if is_postgres(database):
        url = database.engine.url
        # A clone of the server's disk differs in its address alone, and two namespaces may use one address.
        parts = [url.host, url.port, url.query.get("host"), _ask(database, _CLUSTER), _ask(database, _DATABASE)]
    else:
        path = (home / FILE_NAME).resolve()
        parts = [str(path), path.stat().st_ino]
    return sha256(repr(parts).encode()).hexdigest()[:16]


def timeline_of(database: Database) -> str | None:
    """Return PostgreSQL's timeline, which changes when a standby is promoted. None if the database does not tell."""
    return _ask(database, _TIMELINE) if is_postgres(database) else None


def is_postgres(database: Database) -> bool:
    return database.engine.dialect.name == "postgresql"


def _ask(database: Database, query: str) -> str | None:
    """Return the query's one value, or None where a managed server withholds it."""
    with database.reading() as connection:
        try:
            return str(connection.exec_driver_sql(query).scalar_one())
        except DBAPIError as error:
            # These classes are: not supported, not permitted or not defined, and not in the required state.
            if str(getattr(error.orig, "sqlstate", "")).startswith(("0A", "42", "55")):
                return None
            raise
