"""What outlives a restore: deletions and revocations that came after the backup."""

from sqlalchemy import Connection, delete, insert, select

from shortlist.store import tables
from shortlist.store.event_logs import rebuilt_profiles
from shortlist.store.queries import among, blocks
from shortlist.store.tombstones import Tombstone, find_tombstones, remove_events, remove_impressions, write_tombstone
from shortlist.store.users import ids_of, remove_users, save_profiles
from shortlist.store.writing import Write

_tombstones = tables.tombstones.c


def keep_revocations(write: Write, backup: Connection) -> None:
    """Keep the API keys of both stores, so that no revoked one is valid again and a closed API does not open."""
    rows = [*backup.execute(select(tables.api_keys)), *write.connection.execute(select(tables.api_keys))]
    keys = {row.id: row._asdict() for row in sorted(rows, key=lambda row: row.revoked_at is not None)}
    if keys:
        write.connection.execute(delete(tables.api_keys))
        write.connection.execute(insert(tables.api_keys), list(keys.values()))


def keep_deletions(write: Write, backup: Connection) -> int:
    """Delete again the users whose deletion the backup does not know of. Returns how many there were."""
    saved = backup.execute(select(tables.tombstones)).all()
    # A user whose deletion the backup knows of has come back since, and what it holds of them is newer.
    own = _times_by_digest(write)
    known = [row.digest for row in saved if row.until >= own.get(row.digest, row.until)]
    write.connection.execute(delete(tables.tombstones).where(among(_tombstones.digest, known)))
    deleted = _deleted_users(write)
    for key, tombstone in deleted.items():
        _delete_again(write, key, tombstone)
    _remove_deleted_impressions(write)
    later = _times_by_digest(write)
    if rows := [row._asdict() for row in saved if row.digest not in later]:
        write.connection.execute(insert(tables.tombstones), rows)
    return len(deleted)


def _times_by_digest(write: Write) -> dict[str, int]:
    return {row.digest: row.until for row in write.connection.execute(select(_tombstones.digest, _tombstones.until))}


def _deleted_users(write: Write) -> dict[int, Tombstone]:
    deleted: dict[int, Tombstone] = {}
    for rows in blocks(write.connection, select(tables.user_ids)):
        keys = {row.id: row.user_key for row in rows}
        for user_id, tombstone in find_tombstones(write, keys).items():
            deleted[keys[user_id]] = tombstone.joined(deleted.get(keys[user_id]))
    return deleted


def _remove_deleted_impressions(write: Write) -> None:
    """Remove the impressions of deleted users, and of deleted visitors, who have no other row."""
    deleted_earlier: dict[str, Tombstone] = {}
    for rows in blocks(write.connection, select(tables.impressions.c.user_id).distinct()):
        deleted_earlier |= find_tombstones(write, [row.user_id for row in rows])
    for user_id, tombstone in deleted_earlier.items():
        remove_impressions(write, [user_id], tombstone)


def _delete_again(write: Write, key: int, tombstone: Tombstone) -> None:
    """Delete a restored user. A backup of another store may hold events from after the deletion, and those stay."""
    write_tombstone(write, ids_of(write.connection, key), tombstone)
    remove_events(write, key, tombstone.until)
    profiles = rebuilt_profiles(write.connection, [key])
    if profiles[key].total:
        save_profiles(write, profiles)
        write.update(tables.users, [key], {"attributes": [None]})
    else:
        remove_users(write, [key])
