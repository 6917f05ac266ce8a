"""What saving and restoring share: the folder's checksums, and copying tables between two databases."""

import json
from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import Connection, Table, delete, select

from shortlist.errors import InvalidInputError
from shortlist.store.database import Database
from shortlist.store.queries import BLOCK_ROWS, blocks
from shortlist.store.tables import item_statistics, users
from shortlist.system.files import folder_checksums

CHECKSUMS = "checksums.json"
BUNDLES = "models"

_ROWS_PER_BLOCK = {item_statistics: 1, users: 1_000}
"""How many rows to copy at a time, for the tables whose rows are large."""


def write_checksums(folder: Path) -> None:
    (folder / CHECKSUMS).write_text(json.dumps(folder_checksums(folder), indent=2))


def verify(folder: Path) -> None:
    try:
        expected = dict(json.loads((folder / CHECKSUMS).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        raise InvalidInputError(f"{folder} is not a backup", "name a folder that `shortlist backup` wrote.") from None
    found = folder_checksums(folder)
    for name, checksum in expected.items():
        if found.get(name) != checksum:
            raise InvalidInputError(f"The backup's file {folder / name} is missing or damaged", "use another backup.")


def replace_tables(source: Connection, database: Database, target: Connection, tables: Iterable[Table]) -> None:
    for table in tables:
        target.execute(delete(table))
        for rows in blocks(source, select(table), _ROWS_PER_BLOCK.get(table, BLOCK_ROWS)):
            database.insert(target, table, dict(zip(table.c.keys(), zip(*rows, strict=True), strict=True)))
