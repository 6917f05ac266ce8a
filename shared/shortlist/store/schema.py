"""What the store has learned from its data: the event types, and the kind of each attribute."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from sqlalchemy import Connection, delete, insert, select, update

from shortlist.data.attributes import Kinds
from shortlist.data.records import Kind, Schema
from shortlist.errors import InvalidInputError
from shortlist.numeric.arrays import Keys
from shortlist.store import tables
from shortlist.store.queries import among, blocks
from shortlist.store.writing import Write

EVENT_TYPES = 200
"""A profile has an item set for each, so ids sent as types by mistake must stop somewhere."""

_kinds, _types, _events = tables.attribute_kinds.c, tables.event_types.c, tables.events.c
_TYPE_NAMES = select(_types.name).order_by(_types.key)
_TYPES = select(_types.key, _types.name, _types.retired)


class TooManyTypesError(InvalidInputError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name!r} is past the limit of {EVENT_TYPES} event types",
            "move such detail to an attribute, or give the type a meaning in [signals.types].",
        )
        self.name = name


def read_schema(connection: Connection) -> Schema:
    names = list(connection.scalars(_TYPE_NAMES))
    return Schema(names, read_kinds(connection, "item").by_name, read_kinds(connection, "user").by_name)


def type_keys(write: Write, names: Sequence[str], meaningful: Collection[str]) -> Keys:
    """Return the key of each event type, which is added if it is new. The limit refuses none that is `meaningful`."""
    rows = write.connection.execute(_TYPES).all()
    keys = {name: key for key, name, _ in rows}
    in_use = {"", *(name for _, name, retired in rows if not retired)}
    new = set(names) - in_use
    if len(in_use) + len(new) > EVENT_TYPES + 1 and new.difference(meaningful):
        in_use -= _retire_unused_types(write, {name: keys[name] for name in in_use.difference(names, [""])})
    for name in sorted(new):
        if len(in_use) > EVENT_TYPES and name not in meaningful:
            raise TooManyTypesError(name)
        in_use.add(name)
        if name in keys:
            write.connection.execute(update(tables.event_types).where(_types.key == keys[name]).values(retired=False))
        else:
            keys[name] = len(keys)
            write.connection.execute(insert(tables.event_types), {"key": keys[name], "name": name})
            write.counters.schema_revision = write.revision
    return np.array([keys[name] for name in names], np.int32)


def _retire_unused_types(write: Write, keys: Mapping[str, int]) -> set[str]:
    """Stop counting those of these types that have no event left, and return their names.

    They keep their keys, which models refer to. This reads the whole events table, so it is done only at the limit.
    """
    # A refused write is rolled back, so the connection remembers a search in vain: a sender's retries cost no other.
    search = write.counters.store_uuid, write.counters.rewrite_revision, set(keys)
    if write.connection.info.get("types_all_used") == search:
        return set()
    used = set(write.connection.scalars(select(_events.type_key).distinct()))
    unused = {name: key for name, key in keys.items() if key not in used}
    if unused:
        retire = update(tables.event_types).where(among(_types.key, list(unused.values())))
        write.connection.execute(retire, {"retired": True})
    else:
        write.connection.info["types_all_used"] = search
    return set(unused)


def read_kinds(connection: Connection, owner: str) -> Kinds:
    """Return the stored kinds. Declaring a new attribute may read from the connection again."""
    rows = connection.execute(select(_kinds.name, _kinds.kind).where(_kinds.owner == owner))
    return Kinds(owner, {name: Kind(kind) for name, kind in sorted(rows)}, partial(unused_names, connection, owner))


def unused_names(connection: Connection, owner: str, names: Iterable[str]) -> set[str]:
    """Return those of the attributes' names that no item, or no user, has a value for."""
    table, unused = tables.items if owner == "item" else tables.users, set(names)
    for rows in blocks(connection, select(table.c.attributes).where(table.c.attributes.is_not(None))):
        unused.difference_update(*(json.loads(text) for (text,) in rows))
        if not unused:
            break
    return unused


def save_kinds(write: Write, kinds: Kinds) -> None:
    if kinds.by_name != read_kinds(write.connection, kinds.owner).by_name:
        rows = [{"owner": kinds.owner, "name": name, "kind": kind.value} for name, kind in kinds.by_name.items()]
        write.connection.execute(delete(tables.attribute_kinds).where(_kinds.owner == kinds.owner))
        write.connection.execute(insert(tables.attribute_kinds), rows)
        write.counters.schema_revision = write.revision
