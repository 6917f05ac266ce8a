"""What an import hands to the store, and what it hears back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import pyarrow as pa

from shortlist.data.records import ItemChange, Kind, UserChange

EVENT_SCHEMA = pa.schema(
    [
        pa.field("user_id", pa.string(), nullable=False),
        pa.field("item_id", pa.string(), nullable=False),
        pa.field("event_type", pa.string(), nullable=False),  # as `event_type_name` spells it
        pa.field("timestamp", pa.int64(), nullable=False),  # microseconds since 1970
        pa.field("value", pa.float64()),
        pa.field("event_id", pa.string()),
        pa.field("attributes", pa.string()),  # a JSON object, as `attributes.to_json` spells it
    ]
)

MergeProgress = Callable[[int, int], object]
"""Called with the number of events merged so far, and the number in all."""


@dataclass(frozen=True, slots=True)
class Delivery:
    """Each iterable is read once, to its end, before anything is written: items, then users, then events."""

    events: Iterable[pa.RecordBatch] = ()
    """Of `EVENT_SCHEMA`. The reader has checked each row, because only it can name the file and the line."""
    items: Iterable[ItemChange] = ()
    users: Iterable[UserChange] = ()
    item_kinds: Mapping[str, Kind] = field(default_factory=dict)
    user_kinds: Mapping[str, Kind] = field(default_factory=dict)
    snapshot: bool = False
    """Whether `items` is the whole catalogue."""
    force: bool = False
    dry_run: bool = False


@dataclass(frozen=True, slots=True)
class MergeResult:
    events_stored: int = 0
    events_duplicate: int = 0
    events_of_deleted_users: int = 0
    """Left out, because they date from before their user's deletion."""
    events_outside_catalogue: int = 0
    """Stored or duplicate, and naming an item that is not listed. It is 0 unless the catalogue is curated."""
    items_new: int = 0
    items_changed: int = 0
    items_dropped: int = 0
    users_new: int = 0
    users_changed: int = 0
    users_deleted: int = 0
    """Rows of users who were deleted and have not come back, which were left out."""
