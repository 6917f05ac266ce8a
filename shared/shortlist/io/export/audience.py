"""Whom an export is for, and what each of them was sent before."""

import sqlite3
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, Self

from shortlist.io.readers import read_ids
from shortlist.store import Store

_USERS_PER_BATCH = 64


class ExportBatch(NamedTuple):
    user_ids: Sequence[str]
    excluded: Sequence[Sequence[str]] | None


class ExportUsers:
    """The files' ids wait in a temporary database on disk, so that their number costs no memory."""

    def __init__(self, store: Store, users: str | None, earlier: Sequence[str]) -> None:
        self._has_earlier = bool(earlier)
        self._scratch = sqlite3.connect("")
        self._scratch.execute("CREATE TABLE users (id TEXT UNIQUE)")
        self._scratch.execute("CREATE TABLE sent (user TEXT, item TEXT, PRIMARY KEY (user, item)) WITHOUT ROWID")
        read = partial(read_ids, s3=store.settings.s3)
        blocks = (block["user_id"].to_pylist() for block in read(users, ["user_id"])) if users else store.user_ids()
        for user_ids in blocks:
            self._scratch.executemany("INSERT OR IGNORE INTO users VALUES (?)", zip(user_ids))
        for path in earlier:
            for block in read(path, ["user_id", "item_id"]):
                pairs = zip(*block.to_pydict().values(), strict=True)
                self._scratch.executemany("INSERT OR IGNORE INTO sent VALUES (?, ?)", pairs)
        self.size: int = self._scratch.execute("SELECT count(*) FROM users").fetchone()[0]

    def batches(self) -> Iterator[ExportBatch]:
        """Each user once, in the order first named."""
        cursor = self._scratch.execute("SELECT id FROM users ORDER BY rowid")
        while user_ids := [user_id for (user_id,) in cursor.fetchmany(_USERS_PER_BATCH)]:
            yield ExportBatch(user_ids, [self._sent_to(user_id) for user_id in user_ids] if self._has_earlier else None)

    def _sent_to(self, user_id: str) -> list[str]:
        return [item for (item,) in self._scratch.execute("SELECT item FROM sent WHERE user = ?", [user_id])]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.close()
