"""What is written to the store, and what is read back from it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from shortlist.data.event_log import EventLog
from shortlist.data.experiments import Experiment
from shortlist.numeric.arrays import Flags, Keys, Times

Attributes = Mapping[str, Any]


class Kind(StrEnum):
    """The kind of an attribute, which settles how its values are stored."""

    CATEGORY = "category"  # text
    TAGS = "tags"  # a list of distinct texts
    NUMBER = "number"  # a finite float
    DATE = "date"  # whole microseconds since 1970
    TEXT = "text"  # text


RELEASED_AT = "released_at"
"""The date attribute that says when an item came out."""


def title_of(attributes: Attributes) -> str:
    """Return what a person would call an item, or the empty text."""
    by_name = {name.lower(): value for name, value in attributes.items() if isinstance(value, str)}
    return next((by_name[name] for name in ("title", "name", "product_name", "description") if name in by_name), "")


def event_type_name(spelling: str) -> str:
    """Return the normal spelling of an event type: `Add To Cart` and `addToCart` are both `add_to_cart`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", spelling.strip())
    return re.sub(r"[\s_-]+", "_", words).lower()


@dataclass(frozen=True, slots=True)
class Event:
    user_id: str
    item_id: str
    event_type: str = ""
    timestamp: int | None = None
    value: float | None = None
    event_id: str = ""
    recommendation_id: str = ""
    attributes: Attributes = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ItemChange:
    """Changes only what it names. None leaves a field alone and removes an attribute; `NO_TIME` clears a date."""

    item_id: str
    attributes: Attributes = field(default_factory=dict)
    hidden: bool | None = None
    available_from: int | None = None
    available_until: int | None = None


@dataclass(frozen=True, slots=True)
class UserChange:
    user_id: str
    attributes: Attributes = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Recorded:
    recorded: int
    duplicates: int
    warnings: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Head:
    """Where the store stands: the revision of the last write, and of the last write of each sort."""

    store_uuid: str
    revision: int
    events_revision: int
    items_revision: int
    users_revision: int
    schema_revision: int
    """Moves with a new event type, and with a new or changed attribute kind."""
    registry_revision: int
    undo_revision: int
    rewrite_revision: int
    """The revision of the last write that removed events or moved them to another user."""
    curated: bool
    """Whether only listed items are recommended: an item file was imported, or upserts cover the active items."""
    deleted_events: int
    """How many events were ever removed on request: by deleting a user, merging two, or undoing an import."""


@dataclass(frozen=True, slots=True)
class Schema:
    event_types: Sequence[str]
    """Names by key."""
    item_kinds: Mapping[str, Kind]
    user_kinds: Mapping[str, Kind]


@dataclass(frozen=True, slots=True)
class ItemRows:
    """A block of items, in key order. A missing time is `NO_TIME`."""

    keys: Keys
    ids: Sequence[str]
    revisions: Times
    listed_at: Times
    """When a file or an upsert first named the item, by the wall clock. Missing if only events have."""
    withdrawn: Flags
    """Hidden, or dropped by a snapshot."""
    available_from: Times
    available_until: Times
    attributes: Sequence[Attributes]


@dataclass(frozen=True, slots=True)
class Snapshot:
    """All that training reads, as it stood at one revision."""

    head: Head
    schema: Schema
    log: EventLog
    """A user's position in it is the user's key."""
    items: Sequence[ItemRows]
    user_attributes: Mapping[int, Attributes]
    """The attributes of the users who have any, by key."""


@dataclass(frozen=True, slots=True)
class ModelRecord:
    version: int
    created_at: int
    manifest: str
    """The bundle's manifest, as JSON."""


@dataclass(frozen=True, slots=True)
class Registry:
    models: Sequence[ModelRecord]
    """The published versions that have not been pruned, oldest first."""
    active: int | None
    previous: int | None
    pinned: bool
    """Whether the active version was chosen by hand, so that training leaves it active."""
    experiment: Experiment | None = None
    """The one that was running when the registry was read. Its time may have run out since."""

    def tested(self, now: int) -> list[int]:
        """Return the versions that a running experiment names."""
        return self.experiment.versions if self.experiment and self.experiment.runs_at(now) else []
