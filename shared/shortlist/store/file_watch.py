"""Notices that a SQLite file has been removed or replaced while it is open.

SQLite does not: it goes on writing to the file that it has open, or lays its log over the contents of another.
"""

import os
import secrets
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from shortlist.errors import UnavailableError


class _Contents(NamedTuple):
    """What the file holds by itself, without its write-ahead log."""

    tag: int
    revision: int


def tag_file(connection: sqlite3.Connection) -> None:
    """Give the file a random number, unless it has one. It tells a store's file from that of its backup."""
    if connection.execute("PRAGMA user_version").fetchone() == (0,):
        connection.execute(f"PRAGMA user_version = {1 + secrets.randbelow(2**31 - 1)}")


class FileWatch:
    """Thread-safe. A check costs two `stat` calls, and a read only when the file has been written to."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        """Take over the connection. While it is open, SQLite keeps the log's file, and no inode is used again."""
        self._path = path
        self._log = Path(f"{path.resolve()}-wal")  # SQLite keeps it beside the target of a symbolic link.
        self._uri = f"{path.absolute().as_uri()}?immutable=1"
        self._connection = connection
        (self._tag,) = connection.execute("PRAGMA user_version").fetchone()
        self._inodes = _inode(self._path.stat()), _inode(self._log.stat())
        self._written = (0, 0)
        self._contents = _Contents(0, 0)
        self.check()

    def close(self) -> None:
        self._connection.close()

    def check(self) -> None:
        """Raise `UnavailableError` unless the path still leads to the file that was opened."""
        if not self._is_same_file():
            raise UnavailableError(
                f"{self._path} was removed or replaced while in use",
                "move it back, or stop Shortlist and run `shortlist restore` into a new home.",
            )

    def _is_same_file(self) -> bool:
        try:
            file, log = self._path.stat(), self._log.stat()
        except OSError:
            return False
        if (_inode(file), _inode(log)) != self._inodes:
            return False
        written = file.st_size, file.st_mtime_ns
        if written == self._written:
            return True
        # Either a checkpoint, or a copy over the file. A checkpoint keeps the tag, and never goes back.
        before = self._contents
        try:
            now = self._read_contents()
        except sqlite3.Error as error:
            # Until a checkpoint is complete, the file alone may not be readable.
            return error.sqlite_errorcode != sqlite3.SQLITE_NOTADB
        if now.tag not in (before.tag, self._tag) or now.revision < before.revision:
            return False
        self._contents, self._written = now, written
        return True

    def _read_contents(self) -> _Contents:
        # Through SQLite, because closing a file of our own would release the locks of every connection to it.
        with closing(sqlite3.connect(self._uri, uri=True)) as alone:
            (tag,) = alone.execute("PRAGMA user_version").fetchone()
            has_head = alone.execute("SELECT 1 FROM sqlite_master WHERE name = 'head'").fetchone()
            head = alone.execute("SELECT revision FROM head").fetchone() if has_head else None
        return _Contents(tag, head[0] if head else 0)


def _inode(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
