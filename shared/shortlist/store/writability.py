"""Whether a store can take writes, found out without making one."""

import shutil
from pathlib import Path

from shortlist.store.database import Database
from shortlist.store.lineage import is_postgres

MIN_FREE_BYTES = 4 * 2**20
"""About what a full batch of events adds to SQLite's log. With less, writes begin to fail."""


def is_disk_full(folder: Path) -> bool:
    """Return whether a folder's disk is full. A folder that is gone is another fault."""
    try:
        return shutil.disk_usage(folder).free < MIN_FREE_BYTES
    except OSError:
        return False


def is_read_only(database: Database) -> bool:
    """Return whether PostgreSQL refuses writes, as a standby does, and a managed server whose disk is full."""
    if not is_postgres(database):
        return False
    with database.reading() as connection:
        return bool(connection.exec_driver_sql("SHOW transaction_read_only").scalar_one() == "on")
