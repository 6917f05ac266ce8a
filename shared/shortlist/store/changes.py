"""Checks changes to items and users, and puts their attributes in stored form."""

import json
from collections.abc import Sequence
from typing import TypeVar

from shortlist import limits
from shortlist.data.attributes import EARLIEST_TIME, LATEST_TIME, Kinds, attributes_text
from shortlist.data.records import Attributes, ItemChange, Kind, UserChange
from shortlist.data.times import NO_TIME
from shortlist.errors import InvalidInputError

Change = TypeVar("Change", ItemChange, UserChange)

_MIN_MICROSECONDS = 10**13
"""A smaller number sent for a date is surely a year, or seconds or milliseconds since 1970."""


def checked(field: str, change: Change, kinds: Kinds) -> Change:
    attributes = kinds.stored(f"{field}.attributes", change.attributes)
    if isinstance(change, UserChange):
        limits.check_id(f"{field}.user_id", change.user_id)
        return UserChange(change.user_id, attributes)
    limits.check_id(f"{field}.item_id", change.item_id)
    for name, moment in ("available_from", change.available_from), ("available_until", change.available_until):
        if moment is not None and moment != NO_TIME and not EARLIEST_TIME <= moment <= LATEST_TIME:
            raise InvalidInputError(f"{field}.{name} is not within the years 1 to 9999", "check its unit.")
    return ItemChange(change.item_id, attributes, change.hidden, change.available_from, change.available_until)


def checked_batch(field: str, changes: Sequence[Change], kinds: Kinds) -> list[Change]:
    """Check live changes. Unlike a file's, their dates have not been through a reader that settles the unit."""
    limits.check_size(field, len(changes), limits.BATCH_ROWS)
    batch = [checked(f"{field}[{position}]", change, kinds) for position, change in enumerate(changes)]
    dates = [name for name, kind in kinds.by_name.items() if kind is Kind.DATE]
    for position, change in enumerate(changes):
        for name in dates:
            if isinstance(value := change.attributes.get(name), int) and abs(value) < _MIN_MICROSECONDS:
                raise InvalidInputError(
                    f"{field}[{position}].attributes.{name} must be a date", "send ISO text such as 2026-03-01."
                )
    return batch


def patched(field: str, stored: str | None, changes: Attributes) -> str | None:
    """Return a row's attributes after a change, in which None removes one."""
    if not changes:
        return stored
    attributes = json.loads(stored) | changes if stored else changes
    kept = {name: value for name, value in attributes.items() if value is not None}
    return attributes_text(f"{field}.attributes", kept)
