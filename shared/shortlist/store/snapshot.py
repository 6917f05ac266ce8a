"""All that training reads, copied under one transaction."""

import json

import numpy as np
from sqlalchemy import Connection, select

from shortlist.data.event_log import EVENT, EventLog
from shortlist.data.profile import WHOLE_EVENT
from shortlist.data.records import Attributes, Snapshot
from shortlist.numeric.arrays import Offsets
from shortlist.store import tables
from shortlist.store.contexts import sorted_codes
from shortlist.store.histories import Histories
from shortlist.store.items import item_blocks
from shortlist.store.queries import blocks
from shortlist.store.schema import read_schema
from shortlist.store.writing import HEAD, Counters, head_of

_users = tables.users.c
_EVENTS_PER_BLOCK = 1_000_000


def take_snapshot(connection: Connection) -> Snapshot:
    head = head_of(connection.execute(HEAD).one())
    attributes = _user_attributes(connection)
    return Snapshot(head, read_schema(connection), _whole_log(connection), list(item_blocks(connection)), attributes)


def _user_attributes(connection: Connection) -> dict[int, Attributes]:
    attributes: dict[int, Attributes] = {}
    for rows in blocks(connection, select(_users.key, _users.attributes).where(_users.attributes.is_not(None))):
        keys, texts = zip(*rows, strict=True)
        attributes.update(zip(keys, json.loads(f"[{','.join(texts)}]"), strict=True))
    return attributes


def _whole_log(connection: Connection) -> EventLog:
    offsets = _offsets(connection)
    events = np.empty(offsets[-1], EVENT)
    as_bytes = events.view(WHOLE_EVENT)
    numbers: dict[str, int] = {}
    for keys, log in Histories(connection).all():
        renumbered = np.array([numbers.setdefault(context, len(numbers)) for context in log.contexts], np.int32)
        log.events["context"] = renumbered[log.events["context"]]
        shifts = np.repeat(offsets[keys] - log.offsets[:-1], np.diff(log.offsets))
        as_bytes[shifts + np.arange(len(shifts))] = log.events.view(WHOLE_EVENT)
    contexts, indices = sorted_codes(list(numbers))
    for start in range(0, len(events), _EVENTS_PER_BLOCK):
        part = events["context"][start : start + _EVENTS_PER_BLOCK]
        part[:] = indices[part]
    return EventLog(offsets, events, contexts)


def _offsets(connection: Connection) -> Offsets:
    totals = np.zeros(Counters.read(connection).next_user + 1, np.int64)
    for rows in blocks(connection, select(_users.key, _users.total)):
        keys, counts = zip(*rows, strict=True)
        totals[np.array(keys) + 1] = counts
    return np.cumsum(totals)
