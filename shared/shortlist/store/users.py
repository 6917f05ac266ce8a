"""Users' rows: finding them by any of their ids, adding them, and changing their attributes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pyroaring import BitMap
from sqlalchemy import Connection, bindparam, delete, func, null, select

from shortlist.data.attributes import to_json
from shortlist.data.profile import Profile
from shortlist.data.records import UserChange
from shortlist.store import tables
from shortlist.store.changes import checked_batch, patched
from shortlist.store.database import Database
from shortlist.store.lookups import Lookups
from shortlist.store.packing import pack, unpack
from shortlist.store.queries import BLOCK_ROWS, among
from shortlist.store.schema import read_kinds, save_kinds
from shortlist.store.writing import Write, writing


class StoredUser(NamedTuple):
    key: int
    id: str
    """The user's own, which is not the one asked for after a merge."""
    profile: bytes | None
    attributes: str | None


_users, _ids = tables.users.c, tables.user_ids.c
_BY_ANY_ID = tables.user_ids.join(tables.users, _users.key == _ids.user_key)
_FIND = select(_ids.id, *_users[StoredUser._fields]).select_from(_BY_ANY_ID).where(among(_ids.id))
_FIND_WITHOUT_PROFILES = _FIND.with_only_columns(_ids.id, _users.key, _users.id, null(), _users.attributes)
_PROFILES = select(_ids.id, _users.profile, _users.attributes).select_from(_BY_ANY_ID)


class ProfileReader:
    """The one read that every request makes."""

    def __init__(self, database: Database, lookups: Lookups) -> None:
        self._lookups = lookups
        self._lists_as_json = database.engine.dialect.name == "sqlite"
        self._one = lookups.compile(_PROFILES.where(_ids.id == bindparam("id")))
        self._many = lookups.compile(_PROFILES.where(among(_ids.id)))

    def profiles(self, user_ids: Sequence[str]) -> list[Profile]:
        if len(user_ids) == 1:
            rows = self._lookups.rows(self._one, user_ids[0])
            return [unpack(*rows[0][1:]) if rows else Profile()]
        rows = self._lookups.rows(self._many, to_json(list(user_ids)) if self._lists_as_json else list(user_ids))
        found = {user_id: unpack(packed, attributes) for user_id, packed, attributes in rows}
        return [found.get(user_id) or Profile() for user_id in user_ids]


def user_id_blocks(database: Database) -> Iterator[list[str]]:
    """Yield each user's own id. Each block is its own read, so that a long export does not keep old rows alive."""
    last = -1
    while True:
        query = select(_users.key, _users.id).where(_users.key > last).order_by(_users.key).limit(BLOCK_ROWS)
        with database.reading() as connection:
            rows = connection.execute(query).all()
        if not rows:
            return
        last = rows[-1].key
        yield [row.id for row in rows]


def count_users(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(tables.users)).scalar_one()


def find_users(connection: Connection, user_ids: Sequence[str], with_profiles: bool = True) -> dict[str, StoredUser]:
    rows = connection.execute(_FIND if with_profiles else _FIND_WITHOUT_PROFILES, {"among": list(user_ids)}).all()
    return {row[0]: StoredUser._make(row[1:]) for row in rows}


def ids_of(connection: Connection, key: int) -> list[str]:
    """Return a user's own id, and those merged into it."""
    return list(connection.scalars(select(_ids.id).where(_ids.user_key == key)))


def add_users(
    write: Write,
    keys: Sequence[int],
    user_ids: Sequence[str],
    profiles: Sequence[Profile] = (),
    attributes: Sequence[str | None] = (),
) -> None:
    columns = _profile_columns(profiles) if profiles else {"total": [0] * len(keys)}
    write.insert(
        tables.users, {"key": keys, "id": user_ids, **columns, **({"attributes": attributes} if attributes else {})}
    )
    write.insert(tables.user_ids, {"id": user_ids, "user_key": keys})


def save_profiles(write: Write, profiles: Mapping[int, Profile]) -> None:
    write.update(tables.users, list(profiles), _profile_columns(list(profiles.values())))


def remove_users(write: Write, keys: Sequence[int]) -> None:
    write.connection.execute(delete(tables.user_ids).where(among(_ids.user_key, keys)))
    write.connection.execute(delete(tables.users).where(among(_users.key, keys)))
    write.counters.users_revision = write.revision


def _profile_columns(profiles: Sequence[Profile]) -> dict[str, Sequence[object]]:
    return {"total": [profile.total for profile in profiles], "profile": [pack(profile) for profile in profiles]}


def upsert_users(database: Database, changes: Sequence[UserChange]) -> None:
    with writing(database) as write:
        kinds = read_kinds(write.connection, "user")
        UserWriter(write).apply(checked_batch("users", changes, kinds))
        save_kinds(write, kinds)


class UserWriter:
    """Applies blocks of checked changes in one write, and keeps the keys of the users that they affected."""

    def __init__(self, write: Write) -> None:
        self._write = write
        self._position = 0
        self.new, self.changed = BitMap(), BitMap()

    def apply(self, changes: Sequence[UserChange]) -> None:
        write = self._write
        found = find_users(write.connection, [change.user_id for change in changes], with_profiles=False)
        attributes = {user.id: user.attributes for user in found.values()}
        for position, change in enumerate(changes, self._position):
            own_id = found[change.user_id].id if change.user_id in found else change.user_id
            attributes[own_id] = patched(f"users[{position}]", attributes.get(own_id), change.attributes)
        self._position += len(changes)
        changed = {user.key: attributes[user.id] for user in found.values() if attributes[user.id] != user.attributes}
        in_order = sorted(changed)  # So that each page of the table is visited once.
        write.update(tables.users, in_order, {"attributes": [changed[key] for key in in_order]})
        strangers = list(dict.fromkeys(change.user_id for change in changes if change.user_id not in found))
        keys = write.new_user_keys(len(strangers))
        add_users(write, keys, strangers, attributes=[attributes[user_id] for user_id in strangers])
        self.new.update(keys)
        self.changed.update(changed)
        if changed or strangers:
            write.counters.users_revision = write.revision
