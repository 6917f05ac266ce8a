"""Quick questions about the items that changed after a revision, for a follower that cannot wait to read them all."""

import numpy as np
from sqlalchemy import select

from shortlist.numeric.arrays import Keys
from shortlist.store import tables
from shortlist.store.database import Database
from shortlist.store.queries import blocks

_items = tables.items.c


def more_changed_than(database: Database, after: int, count: int) -> bool:
    with database.reading() as connection:
        next_one = select(_items.revision).where(_items.revision > after).order_by(_items.revision).offset(count)
        return connection.scalar(next_one.limit(1)) is not None


def withdrawn_after(database: Database, after: int) -> Keys:
    """Return the changed items that are now hidden, or dropped by a snapshot."""
    with database.reading() as connection:
        withdrawn = select(_items.key).where(_items.revision > after, tables.ITEM_IS_WITHDRAWN)
        return np.fromiter((key for rows in blocks(connection, withdrawn) for (key,) in rows), np.int32)
