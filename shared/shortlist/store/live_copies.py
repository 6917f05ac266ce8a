"""Keeps a live event that repeats an imported one, so that undoing the import leaves it stored.

The copy sits in the imported event's row, and so is merged, deleted and backed up with it. It has the fields in which
two events of one fingerprint can differ.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import bindparam, select, update

from shortlist.data.attributes import to_json
from shortlist.store import tables
from shortlist.store.writing import Write

FIELDS = ("time", "value", "recommendation_id", "attributes")

EventKey = tuple[int, int]
"""A user's key, and a fingerprint."""

_events = tables.events.c
IS_IMPORTED = _events.revision.in_(select(tables.imports.c.revision))
_UPDATE = update(tables.events).where(_events.user_key == bindparam("user"), _events.fingerprint == bindparam("event"))
_KEEP = _UPDATE.where(IS_IMPORTED, _events.live_copy.is_(None))


def live_copy(values: Sequence[Any]) -> str:
    """Return the stored form of an event's `FIELDS`."""
    return to_json(dict(zip(FIELDS, values, strict=True)))


def keep_live_copies(write: Write, copies: Mapping[EventKey, str]) -> None:
    """Store each copy whose event came from a file and has none yet."""
    rows = [{"user": user, "event": fingerprint, "live_copy": copy} for (user, fingerprint), copy in copies.items()]
    if rows and write.connection.execute(_KEEP, rows).rowcount:
        write.counters.live_revision = write.revision


def promote_live_copies(write: Write, revision: int) -> None:
    """Replace each event of an import by its live copy, if it has one. It keeps its revision, as a merged one does."""
    copied = select(*_events["user_key", "fingerprint", "live_copy"])
    rows = [
        {"user": user, "event": fingerprint, **json.loads(copy), "live_copy": None}
        for user, fingerprint, copy in write.connection.execute(
            copied.where(_events.revision == revision, _events.live_copy.is_not(None))
        )
    ]
    if rows:
        write.connection.execute(_UPDATE, rows)
