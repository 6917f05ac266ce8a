"""Joining a visitor's id to an account."""

import json
from collections.abc import Mapping

from sqlalchemy import delete, exists, insert, select, update

from shortlist import limits
from shortlist.errors import InvalidInputError
from shortlist.store import tables
from shortlist.store.changes import patched
from shortlist.store.database import Database
from shortlist.store.event_logs import rebuilt_profiles
from shortlist.store.live_copies import FIELDS, IS_IMPORTED, keep_live_copies, live_copy
from shortlist.store.packing import unpack
from shortlist.store.queries import among
from shortlist.store.tombstones import find_tombstones
from shortlist.store.users import StoredUser, add_users, find_users, remove_users, save_profiles
from shortlist.store.writing import Write, writing

_events = tables.events.c


def merge_users(database: Database, from_id: str, into_id: str) -> None:
    limits.check_id("from_user_id", from_id)
    limits.check_id("into_user_id", into_id)
    with writing(database) as write:
        found = find_users(write.connection, [from_id, into_id])
        source, target = found.get(from_id), found.get(into_id)
        if from_id == into_id or (source and target and source.key == target.key):
            return
        if _predates_a_deletion(write, from_id, into_id, found):
            return
        if source and source.id != from_id:
            # Two people who share a browser must not become one.
            raise InvalidInputError("from_user_id was already merged into another user", "give the visitor a new id.")
        target = target or _new_user(write, into_id)
        if source:
            _absorb(write, source, target)
        else:
            write.connection.execute(insert(tables.user_ids), {"id": from_id, "user_key": target.key})
        write.counters.users_revision = write.revision


def _predates_a_deletion(write: Write, from_id: str, into_id: str, found: Mapping[str, StoredUser]) -> bool:
    """Return whether the merge would store a deleted id again, with no sign that its user has come back.

    A merge has no time to tell a retry by, so the sign is a new user under that id, or a newer event of the visitor.
    """
    deleted = find_tombstones(write, {from_id, into_id} - found.keys())
    if not deleted:
        return False
    if from_id not in found:
        return True
    newer = exists().where(_events.user_key == found[from_id].key, _events.time > deleted[into_id].until)
    return not write.connection.scalar(select(newer))


def _new_user(write: Write, user_id: str) -> StoredUser:
    keys = write.new_user_keys(1)
    add_users(write, keys, [user_id])
    return StoredUser(keys[0], user_id, None, None)


def _absorb(write: Write, source: StoredUser, target: StoredUser) -> None:
    """Move one user into another.

    Moved events keep their revisions, so that whoever has counted them does not count them again.
    """
    connection, ids = write.connection, tables.user_ids
    duplicates = _remove_shared_events(write, source.key, target.key)
    connection.execute(update(tables.events).where(_events.user_key == source.key).values(user_key=target.key))
    connection.execute(update(ids).where(ids.c.user_key == source.key).values(user_key=target.key))
    remove_users(write, [source.key])
    if duplicates:
        save_profiles(write, rebuilt_profiles(connection, [target.key]))
    else:
        save_profiles(write, {target.key: unpack(target.profile).merged(unpack(source.profile))})
    attributes = patched("into_user_id", source.attributes, json.loads(target.attributes or "{}"))
    write.update(tables.users, [target.key], {"attributes": [attributes]})
    write.counters.deleted_events += duplicates
    if source.profile:
        write.counters.events_revision = write.counters.rewrite_revision = write.revision


def _remove_shared_events(write: Write, source: int, target: int) -> int:
    """Keep the first written of each event that both users have, and return how many there were."""
    connection, twin = write.connection, tables.events.alias()
    # Asked from the visitor's side, which is the small one.
    in_target = select(twin.c.revision).where(twin.c.user_key == target, twin.c.fingerprint == _events.fingerprint)
    later = (in_target.scalar_subquery() > _events.revision).label("target_is_later")
    duplicates = connection.execute(
        select(_events.fingerprint, later).where(_events.user_key == source, later.is_not(None))
    ).all()
    if not duplicates:
        return 0
    for key in source, target:
        losers = [fingerprint for fingerprint, target_is_later in duplicates if target_is_later == (key == target)]
        _remove_duplicates(write, key, losers, kept_by=source if key == target else target)
    return len(duplicates)


def _remove_duplicates(write: Write, key: int, fingerprints: list[int], kept_by: int) -> None:
    """Remove a user's events that another has too. Where the removed one came live, the other keeps a copy of it."""
    duplicates = (_events.user_key == key) & among(_events.fingerprint, fingerprints)
    came_live = ~IS_IMPORTED | _events.live_copy.is_not(None)
    rows = write.connection.execute(select(*_events["fingerprint", "live_copy", *FIELDS]).where(duplicates, came_live))
    keep_live_copies(write, {(kept_by, fingerprint): copy or live_copy(fields) for fingerprint, copy, *fields in rows})
    write.connection.execute(delete(tables.events).where(duplicates))
