"""Reading a large change of items beside requests, which need the same encoder lock."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields

from shortlist.data.records import ItemRows
from shortlist.store import Store
from shortlist.store.item_changes import more_changed_than

MAX_ITEMS_AT_ONCE = 2_000
"""A request may wait for this many changed items, which is two full upserts. More are read in the background."""
_ITEMS_PER_SLICE = 200
"""Few enough that a slice ends before Python would take the lock from it, after 5 ms."""


def is_large_change(store: Store, after: int) -> bool:
    return more_changed_than(store.database, after, MAX_ITEMS_AT_ONCE)


def paced(blocks: Iterable[ItemRows], is_awaited: Callable[[], bool] = lambda: False) -> Iterator[ItemRows]:
    """Yield the same rows in small slices.

    After each, sleep as long as the caller worked, unless a request is waiting.
    """
    for rows in blocks:
        for start in range(0, len(rows.keys), _ITEMS_PER_SLICE):
            started = time.thread_time()
            yield ItemRows(*(getattr(rows, field.name)[start : start + _ITEMS_PER_SLICE] for field in fields(rows)))
            if not is_awaited():
                time.sleep(time.thread_time() - started)
