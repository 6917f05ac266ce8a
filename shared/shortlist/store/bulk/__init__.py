"""Whole files' worth of data at once: merging an import, taking one back, and writing the store out."""

from shortlist.store.bulk.delivery import EVENT_SCHEMA, Delivery, MergeProgress, MergeResult
from shortlist.store.bulk.dumping import dump_events, dump_items, dump_users, empty_tables
from shortlist.store.bulk.merging import merge
from shortlist.store.bulk.undoing import undo

__all__ = [
    "EVENT_SCHEMA",
    "Delivery",
    "MergeProgress",
    "MergeResult",
    "dump_events",
    "dump_items",
    "dump_users",
    "empty_tables",
    "merge",
    "undo",
]
