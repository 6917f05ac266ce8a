"""Brings a database to the current format. Formats are Alembic revisions, numbered 0001, 0002 and so on."""

import threading
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from shortlist.errors import ShortlistError
from shortlist.store import tables
from shortlist.store.database import Database

FORMAT = "0003"
FORMAT_TABLE = "shortlist_format"

_alembic_lock = threading.Lock()  # Alembic keeps its context in module globals.


def holds_store(database: Database) -> bool:
    with database.reading() as connection:
        return inspect(connection).has_table(FORMAT_TABLE)


def migrate(database: Database) -> None:
    with database.reading() as connection:
        if _is_current(database, connection):
            return
    with _alembic_lock, database.migrating() as connection:
        if not _is_current(database, connection):
            _upgrade(connection)


def _is_current(database: Database, connection: Connection) -> bool:
    present = inspect(connection).get_table_names()
    if FORMAT_TABLE not in present:
        if taken := sorted(set(present) & set(tables.metadata.tables)):
            raise ShortlistError(
                f"{database.name} already has a table {taken[0]!r}", "give Shortlist its own database."
            )
        return False
    stored: str = connection.execute(text(f"SELECT version_num FROM {FORMAT_TABLE}")).scalar_one()
    if stored > FORMAT:
        raise ShortlistError(
            f"{database.name} has format {stored}, and this Shortlist reads formats up to {FORMAT}",
            "upgrade Shortlist.",
        )
    return stored == FORMAT


def _upgrade(connection: Connection) -> None:
    # Importing Alembic takes longer than the rest of opening a store.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")
