"""Taking back a wrong import."""

from pyroaring import BitMap
from sqlalchemy import ColumnElement, delete, exists, func, select

from shortlist.errors import NotReadyError
from shortlist.store import Store, curation, tables
from shortlist.store.event_logs import rebuilt_profiles
from shortlist.store.item_writer import set_dropped
from shortlist.store.live_copies import promote_live_copies
from shortlist.store.queries import among
from shortlist.store.users import remove_users, save_profiles
from shortlist.store.writing import Write, writing

_USERS_PER_BLOCK = 2_000

_events, _users, _ids, _items = tables.events.c, tables.users.c, tables.user_ids.c, tables.items.c


def undo(store: Store) -> int:
    """Remove the events of the latest import that stored any, and return how many. Another call goes one further.

    An event that was also recorded live stays, as it was sent then.
    """
    with writing(store.database) as write:
        revision = write.connection.scalar(select(func.max(tables.imports.c.revision)))
        if revision is None:
            raise NotReadyError("There is no import to undo", "only events that came from a file can be taken back.")
        imported = _events.revision == revision
        users, items = _distinct(write, _events.user_key, imported), _distinct(write, _events.item_key, imported)
        removed = write.connection.execute(delete(tables.events).where(imported, _events.live_copy.is_(None))).rowcount
        promote_live_copies(write, revision)
        write.connection.execute(delete(tables.imports).where(tables.imports.c.revision == revision))
        for start in range(0, len(users), _USERS_PER_BLOCK):
            _repair_users(write, list(users[start : start + _USERS_PER_BLOCK]))
        _drop_orphans(write, items)
        if not write.counters.catalogue_imported:
            curation.rebuild_activity(write.connection, list(items))
            curation.review(write)
        write.counters.deleted_events += removed
        write.counters.events_revision = write.counters.undo_revision = write.revision
        write.counters.rewrite_revision = write.revision
    store.database.after_removal()
    return removed


def _distinct(write: Write, column: ColumnElement[int], *where: ColumnElement[bool]) -> BitMap:
    return BitMap(write.connection.scalars(select(column).where(*where).distinct()))


def _repair_users(write: Write, keys: list[int]) -> None:
    """Rebuild their profiles, and forget those of whom nothing else is known."""
    save_profiles(write, rebuilt_profiles(write.connection, keys))
    has_alias = exists().where(_ids.user_key == _users.key, _ids.id != _users.id)
    empty = among(_users.key, keys), _users.total == 0, _users.attributes.is_(None), ~has_alias
    remove_users(write, list(_distinct(write, _users.key, *empty)))


def _drop_orphans(write: Write, keys: BitMap) -> None:
    """Take the items that nothing else has named out of the lists. They keep their keys."""
    unlisted = keys & _distinct(write, _items.key, _items.listed_at.is_(None))
    if unlisted:
        set_dropped(write, among(_items.key, list(unlisted - _distinct(write, _events.item_key))), True)
