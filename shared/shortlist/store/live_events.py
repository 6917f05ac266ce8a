"""Recording events as they happen."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from shortlist import limits
from shortlist.data.attributes import EARLIEST_TIME, MAX_NUMBER, attributes_text, check_name
from shortlist.data.records import Attributes, Event, Recorded, event_type_name
from shortlist.data.times import NO_TIME, SECOND, wall_clock
from shortlist.errors import InvalidInputError
from shortlist.settings.signals import SignalSettings
from shortlist.store.database import Database
from shortlist.store.event_block import EventBlock, Texts
from shortlist.store.event_writer import EventWriter
from shortlist.store.schema import TooManyTypesError
from shortlist.store.writing import writing

_MAX_NESTING = 16
"""Of lists and objects in an event's attributes, which are read back recursively."""


def record_events(database: Database, signals: SignalSettings, events: Sequence[Event]) -> Recorded:
    limits.check_size("events", len(events), limits.BATCH_ROWS)
    if not events:
        return Recorded(0, 0)
    block = _checked_block(events)
    try:
        with writing(database) as write:
            writer = EventWriter(write, signals.types, live=True)
            writer.store(block)
            writer.finish()
    except TooManyTypesError as error:
        position = np.argmax(block.types.codes == block.types.distinct.index(error.name))
        raise InvalidInputError(f"events[{position}].event_type: {error}") from None
    unknown = [name for name in block.types.distinct if name not in signals.types]
    warnings = [f"The event type {name!r} is {signals.describe(name)}." for name in unknown]
    if writer.of_deleted_users:
        warnings.append(f"Left out {writer.of_deleted_users:,} of the events: they predate their user's deletion.")
    return Recorded(writer.stored, writer.duplicates, warnings)


def _checked_block(events: Sequence[Event]) -> EventBlock:
    latest = wall_clock() + limits.SECONDS_AHEAD * SECOND
    attributes = []
    for position, event in enumerate(events):
        try:
            _check(event, latest)
            attributes.append(_attributes_text(event.attributes) if event.attributes else "")
        except InvalidInputError as error:
            raise InvalidInputError(f"events[{position}].{error}") from None
    names = {spelling: event_type_name(spelling) for spelling in {event.event_type for event in events}}
    return EventBlock(
        users=Texts.from_values([event.user_id for event in events]),
        items=Texts.from_values([event.item_id for event in events]),
        types=Texts.from_values([names[event.event_type] for event in events]),
        times=np.array([NO_TIME if event.timestamp is None else event.timestamp for event in events], np.int64),
        values=np.array([event.value for event in events], np.float64),
        event_ids=Texts.from_values([event.event_id for event in events]),
        recommendation_ids=Texts.from_values([event.recommendation_id for event in events]),
        attributes=Texts.from_values(attributes),
    )


def _check(event: Event, latest: int) -> None:
    limits.check_id("user_id", event.user_id)
    limits.check_id("item_id", event.item_id)
    if event.event_type:
        limits.check_id("event_type", event.event_type)
    if event.event_id:
        limits.check_id("event_id", event.event_id)
    if event.recommendation_id:
        limits.check_id("recommendation_id", event.recommendation_id)
    if event.value is not None and not abs(event.value) <= MAX_NUMBER:
        raise InvalidInputError(f"value is not a finite number within ±{MAX_NUMBER:g}", "send one, or none.")
    if event.timestamp is None:
        if not event.event_id:
            raise InvalidInputError("timestamp and event_id are both missing", "give one, so that a retry is safe.")
    elif event.timestamp > latest:
        raise InvalidInputError("timestamp is more than a day ahead", "check its unit and the sender's clock.")
    elif event.timestamp < EARLIEST_TIME:
        raise InvalidInputError("timestamp is before the year 1", "check its unit.")


def _attributes_text(attributes: Attributes) -> str:
    for name in attributes:
        check_name("attributes", name)
    plain = {name: _plain(name, value, 0) for name, value in attributes.items() if value is not None}
    return attributes_text("attributes", plain) or ""


def _plain(name: str, value: object, depth: int) -> object:
    """Return the value as JSON can hold it."""
    if isinstance(value, str):
        if "\0" in value:
            raise InvalidInputError(f"attributes.{name} holds a NUL character", "remove it.")
        return value
    if value is None or (isinstance(value, int | float) and abs(value) <= MAX_NUMBER):
        return value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list | tuple) and depth < _MAX_NESTING:
        return [_plain(name, entry, depth + 1) for entry in value]
    if isinstance(value, dict) and depth < _MAX_NESTING:
        return {key: _plain(name, entry, depth + 1) for key, entry in value.items()}
    raise InvalidInputError(
        f"attributes.{name} is not a text, a finite number, or up to {_MAX_NESTING} levels of lists and objects",
        "send one.",
    )
