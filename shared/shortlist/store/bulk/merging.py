"""An import: stage everything, then merge it in one transaction."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Generic

from sqlalchemy import insert

from shortlist.data.attributes import Kinds
from shortlist.data.records import ItemChange, Kind, UserChange
from shortlist.data.times import wall_clock
from shortlist.store import Store, curation, tables
from shortlist.store.bulk.delivery import Delivery, MergeProgress, MergeResult
from shortlist.store.bulk.kind_changes import KindChange
from shortlist.store.bulk.refusals import refuse_emptied_lists, refuse_repeated_live_events
from shortlist.store.bulk.staging import StagedChanges, StagedEvents
from shortlist.store.changes import Change
from shortlist.store.event_writer import EventWriter
from shortlist.store.item_writer import ItemWriter
from shortlist.store.schema import read_kinds, unused_names
from shortlist.store.tombstones import find_tombstones
from shortlist.store.users import UserWriter, find_users
from shortlist.store.writing import Write, writing

_LARGE_IMPORT_ROWS = 50_000


@dataclass(frozen=True)
class _Staged(Generic[Change]):
    changes: StagedChanges[Change]
    kinds: Mapping[str, Kind]


def merge(store: Store, delivery: Delivery, progress: MergeProgress | None = None) -> MergeResult:
    """Store what is new in a delivery. If anything fails, or with `dry_run`, the store stays as it was."""
    with (
        _staged(store, "item", ItemChange, delivery.items, delivery.item_kinds) as items,
        _staged(store, "user", UserChange, delivery.users, delivery.user_kinds) as users,
        TemporaryFile(dir=store.settings.home) as file,
    ):
        events = StagedEvents(file, delivery.events)
        with writing(store.database, delivery.dry_run) as write:
            outcome = _merge(write, delivery, items, users, events, store.settings.signals.types, progress)
    if outcome.events_stored + outcome.items_new + outcome.users_new >= _LARGE_IMPORT_ROWS:
        store.database.after_loading()
    return outcome


@contextmanager
def _staged(
    store: Store, owner: str, form: type[Change], changes: Iterable[Change], declared: Mapping[str, Kind]
) -> Iterator[_Staged[Change]]:
    def find_unused(names: Iterable[str]) -> set[str]:
        with store.database.reading() as connection:
            return unused_names(connection, owner, names)

    with store.database.reading() as connection:
        kinds = Kinds(owner, read_kinds(connection, owner).by_name, find_unused)
    for name, kind in declared.items():
        kinds.declare(f"{owner}s.attributes", name, kind)
    # In the home folder, because /tmp is often held in memory. The file has no name, so a crash leaves nothing.
    with TemporaryFile(dir=store.settings.home) as file:
        staged: StagedChanges[Change] = StagedChanges(file, form, changes, kinds)
        named = {*declared, *staged.attribute_names}
        yield _Staged(staged, {name: kind for name, kind in kinds.by_name.items() if name in named})


def _merge(
    write: Write,
    delivery: Delivery,
    items: _Staged[ItemChange],
    users: _Staged[UserChange],
    events: StagedEvents,
    meaningful_types: Collection[str],
    progress: MergeProgress | None,
) -> MergeResult:
    was_curated, first_new_user = write.counters.curated, write.counters.next_user
    item_writer = _merge_items(write, items, delivery.snapshot)
    event_writer = _merge_events(write, events, meaningful_types, progress)
    user_writer, users_deleted = _merge_users(write, users)
    if not delivery.force:
        refuse_emptied_lists(write, item_writer.withdrawn, was_curated)
        refuse_repeated_live_events(write)
    # A user whom the same import's events brought is new, not changed.
    users_changed = user_writer.changed.range_cardinality(0, first_new_user)
    return MergeResult(
        events_stored=event_writer.stored,
        events_duplicate=event_writer.duplicates,
        events_of_deleted_users=event_writer.of_deleted_users,
        events_outside_catalogue=event_writer.of_unlisted_items if write.counters.curated else 0,
        items_new=len(item_writer.new),
        items_changed=len(item_writer.changed - item_writer.new),
        items_dropped=len(item_writer.dropped),
        users_new=len(user_writer.new | user_writer.changed) - users_changed,
        users_changed=users_changed,
        users_deleted=users_deleted,
    )


def _merge_items(write: Write, items: _Staged[ItemChange], snapshot: bool) -> ItemWriter:
    writer, kind_change = ItemWriter(write), KindChange(write, "item", items.kinds)
    for changes in items.changes.blocks():
        writer.apply(changes)
        kind_change.note_replaced((change.item_id, change.attributes) for change in changes)
    kind_change.refuse_if_values_are_lost()
    if snapshot:
        writer.drop_the_rest()
    if items.changes.count or snapshot:
        curation.note_item_file(write)
    return writer


def _merge_events(
    write: Write, events: StagedEvents, meaningful_types: Collection[str], progress: MergeProgress | None
) -> EventWriter:
    writer, done = EventWriter(write, meaningful_types, live=False), 0
    for block in events.blocks():
        writer.store(block)
        done += len(block)
        if progress:
            progress(done, events.count)
    writer.finish()
    if writer.stored:
        write.connection.execute(insert(tables.imports), {"revision": write.revision, "created_at": wall_clock()})
    return writer


def _merge_users(write: Write, users: _Staged[UserChange]) -> tuple[UserWriter, int]:
    """Merge the users.

    A row has no time to tell it from an old one, so a deleted user's is left out until they are active again.
    """
    writer, kind_change, left_out = UserWriter(write), KindChange(write, "user", users.kinds), 0
    for changes in users.changes.blocks():
        deleted_earlier = list(find_tombstones(write, [change.user_id for change in changes]))
        gone = set(deleted_earlier) - set(find_users(write.connection, deleted_earlier))
        writer.apply([change for change in changes if change.user_id not in gone])
        left_out += sum(change.user_id in gone for change in changes)
        kind_change.note_replaced((change.user_id, change.attributes) for change in changes)
    kind_change.refuse_if_values_are_lost()
    return writer, left_out
