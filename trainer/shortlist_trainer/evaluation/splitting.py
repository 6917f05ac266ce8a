"""The store as it would have stood at an earlier time."""

from dataclasses import replace
from itertools import compress

import numpy as np

from shortlist.data.records import RELEASED_AT, ItemRows, Snapshot
from shortlist.data.times import NO_TIME, format_duration
from shortlist.model.spec import Task
from shortlist.numeric.arrays import Flags
from shortlist.settings import Settings
from shortlist_trainer.dataset.dataset import existed_by


def as_of(snapshot: Snapshot, cutoff: int) -> Snapshot:
    """Return the snapshot without later events, and without users and items not known to have existed by then.

    An item's attributes are today's: the store keeps no earlier ones.
    """
    log = snapshot.log.where(snapshot.log.events["time"] <= cutoff)
    size = max(int(rows.keys[-1]) for rows in snapshot.items) + 1
    has_events, event_counts = np.bincount(log.events["item"], minlength=size) > 0, np.diff(log.offsets)
    items = [_where(rows, has_events[rows.keys] | _existed(rows, cutoff)) for rows in snapshot.items]
    users = {user: row for user, row in snapshot.user_attributes.items() if user < log.users and event_counts[user]}
    return replace(snapshot, log=log, items=[rows for rows in items if len(rows.keys)], user_attributes=users)


def for_task(settings: Settings, task: Task) -> Settings:
    """Return the settings with the task fixed, so that a fit on a part of the log does not choose another."""
    return settings.changed("training", goal=task.goal, horizon=format_duration(task.horizon), repeats=task.repeats)


def _existed(rows: ItemRows, cutoff: int) -> Flags:
    released_at = np.array([row.get(RELEASED_AT, NO_TIME) for row in rows.attributes], np.int64)
    return existed_by(cutoff, released_at, rows.listed_at, rows.available_from)


def _where(rows: ItemRows, keep: Flags) -> ItemRows:
    ids, attributes = list(compress(rows.ids, keep)), list(compress(rows.attributes, keep))
    standing = rows.listed_at[keep], rows.withdrawn[keep], rows.available_from[keep], rows.available_until[keep]
    return ItemRows(rows.keys[keep], ids, rows.revisions[keep], *standing, attributes)
