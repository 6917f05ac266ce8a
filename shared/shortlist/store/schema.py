"""What the store has learned from its data: the event types, and the kind of each attribute."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, delete, insert, select

from shortlist.arrays import Keys
from shortlist.attributes import Kinds
from shortlist.errors import InvalidInputError
from shortlist.records import Kind, Schema
from shortlist.store import tables
from shortlist.store.writing import Write

EVENT_TYPES = 200
"""A profile has an item set for each, so ids sent as types by mistake must stop somewhere."""

_TYPE_NAMES = select(tables.event_types.c.name).order_by(tables.event_types.c.key)
_kinds = tables.attribute_kinds.c


class TooManyTypesError(InvalidInputError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name!r} is past the limit of {EVENT_TYPES} event types: move such detail to an attribute.")
        self.name = name


def read_schema(connection: Connection) -> Schema:
    names = list(connection.scalars(_TYPE_NAMES))
    return Schema(names, read_kinds(connection, "item").by_name, read_kinds(connection, "user").by_name)


def type_keys(write: Write, names: Sequence[str]) -> Keys:
    """The key of each event type, which is added if it is new."""
    keys = {name: key for key, name in enumerate(write.connection.scalars(_TYPE_NAMES))}
    for name in sorted(set(names) - set(keys)):
        if len(keys) > EVENT_TYPES:
            raise TooManyTypesError(name)
        keys[name] = len(keys)
        write.connection.execute(insert(tables.event_types), {"key": keys[name], "name": name})
        write.counters.schema_revision = write.revision
    return np.array([keys[name] for name in names], np.int32)


def read_kinds(connection: Connection, owner: str) -> Kinds:
    rows = connection.execute(select(_kinds.name, _kinds.kind).where(_kinds.owner == owner))
    return Kinds(owner, {name: Kind(kind) for name, kind in sorted(rows)})


def save_kinds(write: Write, kinds: Kinds) -> None:
    if kinds.by_name != read_kinds(write.connection, kinds.owner).by_name:
        rows = [{"owner": kinds.owner, "name": name, "kind": kind.value} for name, kind in kinds.by_name.items()]
        write.connection.execute(delete(tables.attribute_kinds).where(_kinds.owner == kinds.owner))
        write.connection.execute(insert(tables.attribute_kinds), rows)
        write.counters.schema_revision = write.revision
