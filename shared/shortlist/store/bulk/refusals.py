"""Imports that are valid, but most likely a mistake. Each check looks at a write that has yet to commit."""

from typing import Any

from pyroaring import BitMap
from sqlalchemy import ColumnElement, and_, func, or_, select

from shortlist.data.times import DAY, MINUTE, to_datetime, wall_clock
from shortlist.errors import InvalidInputError, option
from shortlist.store import tables
from shortlist.store.item_writer import STATE_COLUMNS, ItemState
from shortlist.store.queries import among
from shortlist.store.writing import Write

_RECENT_EVENTS = 10_000
_RECENT_SPAN = 30 * DAY
"""An item is recently active if it has one of the newest `_RECENT_EVENTS`, within this span of the very newest."""
_NEARLY_THE_SAME_TIME = MINUTE
"""Covers a file that rounds its times, and the delay between two systems that log one event."""

_events, _items = tables.events.c, tables.items.c


def refuse_emptied_lists(write: Write, withdrawn: BitMap, was_curated: bool) -> None:
    """Refuse an import that takes most active items out of the lists, as a cut-off snapshot or wrong ids do."""
    curated_by_this_file = write.counters.catalogue_imported and not was_curated
    if not withdrawn and not curated_by_this_file:
        return
    now, lost, kept = wall_clock(), [], 0
    active = select(_items.key, _items.id, *STATE_COLUMNS).where(among(_items.key, _recently_active(write)))
    for key, item_id, *fields in write.connection.execute(active):
        state = ItemState(*fields)
        if state.is_available(now) and state.listed_at:
            kept += 1
        elif key in withdrawn or (state.is_available(now) and not was_curated):
            lost.append(item_id)
    if len(lost) > kept:
        raise InvalidInputError(
            f"This import would take {len(lost):,} of the {len(lost) + kept:,} recently active items out of the lists, "
            f"such as {min(lost)!r}",
            f"check that the item file is whole and has the events' ids, or pass {option('force')}.",
        )


def refuse_repeated_live_events(write: Write) -> None:
    """Refuse events that duplicate live ones with no ids to tell them apart, since they would count twice."""
    if not write.counters.live_revision or write.counters.events_revision != write.revision:
        return
    imported = _events.revision == write.revision
    start, end = write.connection.execute(select(func.min(_events.time), func.max(_events.time)).where(imported)).one()
    live = _events.revision.not_in(select(tables.imports.c.revision)) & _events.time.between(
        start - _NEARLY_THE_SAME_TIME, end + _NEARLY_THE_SAME_TIME
    )
    # The window functions are slow, so they see only the users who have both sorts of event in the file's span.
    in_both = select(_events.user_key).where(_events.user_key.in_(select(_events.user_key).where(imported)), live)
    their_users = among(_events.user_key, write.connection.scalars(in_both.distinct()).all())
    repeats = and_(imported, or_(_duplicates_live_event(write, func.lag), _duplicates_live_event(write, func.lead)))
    rows = select(_events.time, repeats.label("repeats")).where(their_users, imported | live).subquery()
    count, first = write.connection.execute(select(func.count(), func.min(rows.c.time)).where(rows.c.repeats)).one()
    if count:
        raise InvalidInputError(
            f"{count:,} of these events, the first at {to_datetime(first):%Y-%m-%dT%H:%M:%SZ}, seem to repeat events "
            f"that were recorded live, and would count twice",
            f"cut the file with {option('since')} or {option('until')}, or pass {option('force')}.",
        )


def _duplicates_live_event(write: Write, neighbour: Any) -> ColumnElement[bool]:
    """Return whether the previous or next event of the same user, item and type came live at nearly the same time."""
    time, revision, event_id = (
        neighbour(column).over(
            partition_by=[_events.user_key, _events.item_key, _events.type_key], order_by=_events.time
        )
        for column in (_events.time, _events.revision, _events.event_id)
    )
    close = func.abs(time - _events.time) <= _NEARLY_THE_SAME_TIME
    return and_(close, revision != write.revision, event_id.is_(None) | _events.event_id.is_(None))


def _recently_active(write: Write) -> list[int]:
    newest = select(_events.time, _events.item_key).order_by(_events.time.desc()).limit(_RECENT_EVENTS)
    rows = write.connection.execute(newest).all()
    return list({key for time, key in rows if time >= rows[0].time - _RECENT_SPAN})
