"""Reading items."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, func, select

from shortlist.data.records import Attributes, ItemRows
from shortlist.data.times import NO_TIME
from shortlist.store import tables
from shortlist.store.queries import among, blocks

_items = tables.items.c
_ITEM_ROWS = select(
    _items.key,
    _items.id,
    _items.revision,
    func.coalesce(_items.listed_at, NO_TIME),
    tables.ITEM_IS_WITHDRAWN,
    func.coalesce(_items.available_from, NO_TIME),
    func.coalesce(_items.available_until, NO_TIME),
    func.coalesce(_items.attributes, "{}"),
)


def item_blocks(connection: Connection, after: int = 0) -> Iterator[ItemRows]:
    # Sorting by an expression keeps the planner from walking the whole table to find a few changes.
    changed = _ITEM_ROWS.where(_items.revision > after).order_by(_items.key + 0)
    return map(_item_rows, blocks(connection, changed if after else _ITEM_ROWS.order_by(_items.key)))


def item_attributes(connection: Connection, item_ids: Sequence[str]) -> dict[str, Attributes]:
    rows = connection.execute(select(_items.id, _items.attributes).where(among(_items.id, item_ids)))
    return {item_id: json.loads(text or "{}") for item_id, text in rows}


def _item_rows(rows: Sequence[Any]) -> ItemRows:
    keys, ids, revisions, listed_at, withdrawn, available_from, available_until, attributes = zip(*rows, strict=True)
    return ItemRows(
        keys=np.array(keys, np.int32),
        ids=list(ids),
        revisions=np.array(revisions, np.int64),
        listed_at=np.array(listed_at, np.int64),
        withdrawn=np.array(withdrawn, np.bool_),
        available_from=np.array(available_from, np.int64),
        available_until=np.array(available_until, np.int64),
        attributes=json.loads(f"[{','.join(attributes)}]"),
    )
