"""What saving and restoring share: the folder's checksums, and copying tables between two databases."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import Connection, Table, delete, select

from shortlist.errors import InvalidInputError
from shortlist.store.database import Database
from shortlist.store.queries import BLOCK_ROWS, blocks
from shortlist.store.tables import item_statistics, users

CHECKSUMS = "checksums.json"
BUNDLES = "models"

_ROWS_PER_BLOCK = {item_statistics: 1, users: 1_000}
"""Of the tables whose rows are large."""


def seal(folder: Path) -> None:
    (folder / CHECKSUMS).write_text(json.dumps(_checksums(folder), indent=2))
    sync(folder)


def verify(folder: Path) -> None:
    try:
        expected = dict(json.loads((folder / CHECKSUMS).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        raise InvalidInputError(f"{folder} is not a backup", "name a folder that `shortlist backup` wrote.") from None
    found = _checksums(folder)
    for name, checksum in expected.items():
        if found.get(name) != checksum:
            raise InvalidInputError(f"The backup's file {folder / name} is missing or damaged", "use another backup.")


def sync(folder: Path) -> None:
    for path in (*folder.rglob("*"), folder):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace_tables(source: Connection, database: Database, target: Connection, tables: Iterable[Table]) -> None:
    for table in tables:
        target.execute(delete(table))
        for rows in blocks(source, select(table), _ROWS_PER_BLOCK.get(table, BLOCK_ROWS)):
            database.insert(target, table, dict(zip(table.c.keys(), zip(*rows, strict=True), strict=True)))


def _checksums(folder: Path) -> dict[str, str]:
    checksums = {}
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            with path.open("rb") as file:
                checksums[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return checksums
