"""Decides whether the catalogue is curated, so that only listed items are recommended.

An item file makes it so for good. Upserts do not say whether they give a catalogue or only tag a few items, so they
count once they cover most of the active items, and until they cover few. Between the two the verdict stays as it is,
or a few junk ids would undo it. Each item counts once, however many events it has.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, func, select, update

from shortlist.data.times import DAY
from shortlist.store import tables
from shortlist.store.queries import among
from shortlist.store.writing import Write

MIN_COVERAGE = 0.8
"""The share of the active items that upserts must have named. The rest may be junk ids, or no longer on offer."""
MIN_KEPT_COVERAGE = 1 / 3
"""A curated catalogue stays so down to this share. Below it, the upserts only tagged the first items to have events."""
ACTIVE_DAYS = 30
MIN_ACTIVE_ITEMS = 20
"""The days count back from the last event of the item in this place, so that a few late events decide nothing."""

_items, _events = tables.items.c, tables.events.c
_is_listed = _items.listed_at.is_not(None)
# Hiding an item says nothing about the others, so a hidden one counts on neither side.
_is_counted = ~tables.ITEM_IS_WITHDRAWN
_DAYS = select(_items.key, _items.active_on, _is_listed).where(among(_items.key))
_SET_DAY = update(tables.items).where(among(_items.key))
_NEWEST_DAYS = (select(_items.active_on).where(_items.active_on.is_not(None)).order_by(_items.active_on.desc())).limit(
    MIN_ACTIVE_ITEMS
)


def note_item_file(write: Write) -> None:
    if not write.counters.catalogue_imported:
        write.counters.catalogue_imported = write.counters.curated = True
        write.counters.items_revision = write.revision


def note_events(write: Write, days: Mapping[int, int]) -> None:
    """Record the day of each item's newest event in this write, and review the verdict if that may change it."""
    rows = write.connection.execute(_DAYS, {"among": list(days)}).all()
    later = [(key, old, bool(listed)) for key, old, listed in rows if old is None or old < days[key]]
    if not later:
        return
    _save_days(write.connection, {key: days[key] for key, _, _ in later})
    since = first_active_day(write.connection)
    newly_active = [listed for key, old, listed in later if days[key] >= since and (old is None or old < since)]
    # A review counts every active item, which few writes need: most only confirm the verdict.
    if since != write.counters.active_since or any(listed != write.counters.curated for listed in newly_active):
        review(write)


def review(write: Write) -> None:
    """Bring the verdict up to date."""
    counters = write.counters
    if counters.catalogue_imported:
        return
    counters.active_since = first_active_day(write.connection)
    min_coverage = MIN_KEPT_COVERAGE if counters.curated else MIN_COVERAGE
    curated = covers_active_items(write.connection, counters.active_since, min_coverage)
    if curated != counters.curated:
        counters.curated, counters.items_revision = curated, write.revision


def first_active_day(connection: Connection) -> int:
    """Return the day from which an event makes its item active."""
    newest: Sequence[int] = connection.scalars(_NEWEST_DAYS).all()
    return min(newest, default=0) - ACTIVE_DAYS


def covers_active_items(connection: Connection, since: int, min_coverage: float = MIN_COVERAGE) -> bool:
    counts = select(func.count(_items.listed_at), func.count()).where(_items.active_on >= since, _is_counted)
    listed, active = connection.execute(counts).one()
    return active > 0 and listed / active >= min_coverage


def rebuild_activity(connection: Connection, keys: Sequence[int] | None = None) -> None:
    """Set `active_on` from the events table, for these items or for all. It reads the whole table."""
    newest = select(_events.item_key, func.max(_events.time)).group_by(_events.item_key)
    if keys is not None:
        connection.execute(update(tables.items).where(among(_items.key, keys)).values(active_on=None))
        newest = newest.where(among(_events.item_key, keys))
    _save_days(connection, {key: time // DAY for key, time in connection.execute(newest)})


def _save_days(connection: Connection, days: Mapping[int, int]) -> None:
    """Set `active_on` with one statement for each day, since a large import has far fewer days than items."""
    keys_by_day = defaultdict(list)
    for key in sorted(days):
        keys_by_day[days[key]].append(key)
    for day, keys in keys_by_day.items():
        connection.execute(_SET_DAY, {"among": keys, "active_on": day})
