"""Deleting a user, and keeping their older events from coming back."""

import secrets
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from sqlalchemy import delete, func, insert, select

from shortlist import limits
from shortlist.data.experiments import Impression
from shortlist.data.times import DAY, MINUTE, NO_TIME, wall_clock
from shortlist.numeric.arrays import Flags
from shortlist.store import impressions, tables
from shortlist.store.database import Database
from shortlist.store.event_block import EventBlock
from shortlist.store.queries import among
from shortlist.store.users import find_users, ids_of, remove_users
from shortlist.store.writing import Write, writing

_RETRY_SPAN = 7 * DAY
"""A sender may still retry an event that is this old."""
_RETRIED_EVENTS = limits.BATCH_ROWS
_CLOCKS_APART = MINUTE
"""An impression is dated by a gateway, whose clock may be ahead."""

_events, _tombstones = tables.events.c, tables.tombstones.c


class Tombstone(NamedTuple):
    until: int
    """Events up to this time stay out."""
    event_digests: frozenset[str]
    """Of the latest events' ids: a retry without a time can be known by nothing else."""

    def joined(self, other: "Tombstone | None") -> "Tombstone":
        return Tombstone(max(self.until, other.until), self.event_digests | other.event_digests) if other else self


def delete_user(database: Database, user_id: str) -> int:
    """Delete a user, and return how many events they had.

    An unknown id gets a tombstone too: its events may be in a file that has yet to be imported.
    """
    limits.check_id("user_id", user_id)
    with writing(database) as write:
        counters = write.counters
        counters.tombstone_secrets = counters.tombstone_secrets or secrets.token_hex(32)
        counters.users_revision = write.revision
        user = find_users(write.connection, [user_id]).get(user_id)
        user_ids = ids_of(write.connection, user.key) if user else [user_id]
        tombstone = _tombstone_of(write, user.key) if user else Tombstone(wall_clock(), frozenset())
        write_tombstone(write, user_ids, tombstone)
        shown, removed = remove_impressions(write, user_ids, tombstone), 0
        if user:
            removed = remove_events(write, user.key)
            remove_users(write, [user.key])
    if user or shown:
        database.after_removal()
    return removed


def remove_impressions(write: Write, user_ids: Sequence[str], tombstone: Tombstone) -> int:
    return impressions.remove(write, user_ids, tombstone.until + _CLOCKS_APART)


def without_deleted(write: Write, shown: Sequence[Impression]) -> list[Impression]:
    """Drop the impressions from before their user's deletion, which a gateway may still have held."""
    found = find_tombstones(write, {one.user_id for one in shown})
    return [one for one in shown if one.user_id not in found or one.time > found[one.user_id].until + _CLOCKS_APART]


def remove_events(write: Write, user_key: int, until: int | None = None) -> int:
    """Delete a user's events, and return how many. The caller sees to the user's profile."""
    theirs = delete(tables.events).where(_events.user_key == user_key)
    removed = write.connection.execute(theirs if until is None else theirs.where(_events.time <= until)).rowcount
    if removed:
        write.counters.deleted_events += removed
        write.counters.events_revision = write.counters.rewrite_revision = write.revision
    return removed


def write_tombstone(write: Write, user_ids: Sequence[str], tombstone: Tombstone) -> None:
    earlier = find_tombstones(write, user_ids)
    for user_id in user_ids:
        until, event_digests = tombstone.joined(earlier.get(user_id))
        digest = _digest(_secrets(write)[0], user_id)
        write.connection.execute(delete(tables.tombstones).where(_tombstones.digest == digest))
        row = {"digest": digest, "until": until, "event_digests": " ".join(sorted(event_digests))}
        write.connection.execute(insert(tables.tombstones), row)


def find_tombstones(write: Write, user_ids: Iterable[str]) -> dict[str, Tombstone]:
    keys = _secrets(write)
    if not keys:
        return {}
    digests = {_digest(secret, user_id): user_id for user_id in user_ids for secret in keys}
    found: dict[str, Tombstone] = {}
    query = select(tables.tombstones).where(among(_tombstones.digest, list(digests)))
    for digest, until, event_digests in write.connection.execute(query):
        user_id = digests[digest]
        found[user_id] = Tombstone(until, frozenset(event_digests.split())).joined(found.get(user_id))
    return found


def deleted_users_events(write: Write, block: EventBlock) -> Flags:
    """Return which events date from before their user's deletion."""
    tombstones = find_tombstones(write, block.users.distinct)
    if not tombstones:
        return np.zeros(len(block), np.bool_)
    by_code = [tombstones.get(user_id) for user_id in block.users.distinct]
    until = np.array([tombstone.until if tombstone else NO_TIME for tombstone in by_code])[block.users.codes]
    untimed = block.times == NO_TIME
    deleted_earlier: Flags = ~untimed & (block.times <= until)
    for row in np.flatnonzero(untimed).tolist():
        if tombstone := by_code[block.users.codes[row]]:
            event_id = block.event_ids.distinct[block.event_ids.codes[row]]
            deleted_earlier[row] = any(
                _digest(secret, event_id) in tombstone.event_digests for secret in _secrets(write)
            )
    return deleted_earlier


def _tombstone_of(write: Write, key: int) -> Tombstone:
    now, theirs = wall_clock(), _events.user_key == key
    # An event may be dated up to a day ahead.
    newest = write.connection.scalar(select(func.max(_events.time)).where(theirs))
    recent = select(_events.event_id).where(theirs, _events.event_id.is_not(None), _events.time > now - _RETRY_SPAN)
    event_ids = write.connection.scalars(recent.order_by(_events.time.desc()).limit(_RETRIED_EVENTS))
    secret = _secrets(write)[0]
    return Tombstone(max(now, newest or now), frozenset(_digest(secret, event_id) for event_id in event_ids))


def _secrets(write: Write) -> list[bytes]:
    """Return the digests' secrets.

    The first makes new digests. A restore over another store brings that store's secrets with its tombstones.
    """
    return [bytes.fromhex(secret) for secret in write.counters.tombstone_secrets.split()]


def _digest(secret: bytes, text: str) -> str:
    return blake2b(text.encode(), key=secret, digest_size=16).hexdigest()
