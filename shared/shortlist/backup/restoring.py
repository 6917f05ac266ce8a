"""Replacing a store's contents by a backup's, in one transaction.

The store gets a new UUID: its keys and versions may now mean other things, so whatever follows it must start afresh.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from sqlalchemy import Connection, func, update

from shortlist.backup.folder import BUNDLES, replace_tables, verify
from shortlist.backup.keeping import keep_deletions, keep_revocations
from shortlist.bundle.files import MANIFEST
from shortlist.bundle.repository import BundleRepository
from shortlist.errors import InvalidInputError, UnavailableError, option
from shortlist.store import Store, tables
from shortlist.store.migrations import migrate
from shortlist.store.sqlite import FILE_NAME, SqliteDatabase
from shortlist.store.users import count_users
from shortlist.store.writing import Counters, Write, writing
from shortlist.system.files import make_durable
from shortlist.system.s3 import BucketError, bucket_of
from shortlist.system.scratch import scratch_folder

_MERGED_TABLES = (tables.head, tables.tombstones, tables.api_keys)


@dataclass(frozen=True, slots=True)
class Restored:
    users: int
    users_kept_deleted: int
    active_version: int | None


def restore(store: Store, folder: Path, force: bool = False) -> Restored:
    """Replace the store's contents by a backup's. A store that holds data needs `force`."""
    with store.database.reading() as connection:
        _check_replaceable(Counters.read(connection), force)
    verify(folder)
    with store.models.training_lock(), _working_copy(folder, store.settings.home) as (source, scratch):
        saved, new_uuid = Counters.read(source), str(uuid4())
        _copy_bundles(folder / BUNDLES, scratch / "new", saved.store_uuid, new_uuid)
        old_uuid, repository = store.head().store_uuid, BundleRepository(store.settings)
        replaced = repository.own_folders(old_uuid)
        with _undone_unless_committed(store, new_uuid) as undo:
            versions = [int(bundle.name) for bundle in _bundles_in(scratch / "new")]
            if bucket := bucket_of(store.settings, new_uuid):
                bucket.check_bucket()
                undo.callback(_clear_bucket, store, new_uuid)
                repository.claim_in_bucket(new_uuid, versions)
                bucket.upload_folder(scratch / "new")
            with writing(store.database) as write:
                _check_replaceable(write.counters, force)
                restored = _replace_contents(write, source, saved, new_uuid)
                repository.claim_in_home(new_uuid, versions)
                # Before the commit, so that a service that sees the new registry finds its bundles.
                _swap_bundles(repository, replaced, scratch / "new", scratch / "old", undo)
        repository.give_up(old_uuid)
    store.database.after_loading()
    return restored


@contextmanager
def _undone_unless_committed(store: Store, new_uuid: str) -> Iterator[ExitStack]:
    """Yield a stack for steps that put the old bundles back. A signal during the commit is raised only after it."""
    with ExitStack() as undo:
        try:
            yield undo
        except BaseException:
            with suppress(UnavailableError):
                if store.head().store_uuid == new_uuid:
                    undo.pop_all()
            raise
        undo.pop_all()


def _check_replaceable(counters: Counters, force: bool) -> None:
    if not force and (counters.next_user or counters.next_item):
        raise InvalidInputError("The store holds data, which a restore would replace", f"pass {option('force')}.")


@contextmanager
def _working_copy(folder: Path, home: Path) -> Iterator[tuple[Connection, Path]]:
    """Yield the backup's database in the current format, and a scratch folder. The backup itself is only read."""
    with scratch_folder(home) as scratch:
        shutil.copyfile(folder / FILE_NAME, scratch / FILE_NAME)
        with closing(SqliteDatabase(scratch)) as database:
            database.name = f"The backup {folder}"
            migrate(database)
            with database.engine.connect() as source:
                yield source, scratch


def _replace_contents(write: Write, source: Connection, saved: Counters, new_uuid: str) -> Restored:
    replaced = [table for table in tables.metadata.sorted_tables if table not in _MERGED_TABLES]
    replace_tables(source, write.database, write.connection, replaced)
    manifest = func.replace(tables.models.c.manifest, saved.store_uuid, new_uuid)
    write.connection.execute(update(tables.models).values(manifest=manifest))
    _adopt_counters(write, saved, new_uuid)
    keep_revocations(write, source)
    kept_deleted = keep_deletions(write, source)
    return Restored(count_users(write.connection), kept_deleted, saved.active_version)


def _adopt_counters(write: Write, saved: Counters, new_uuid: str) -> None:
    """Take over the backup's counters. Revisions and versions go on from the later of the two stores."""
    own = write.counters
    write.revision = max(own.revision, saved.revision) + 1
    secrets = dict.fromkeys([*own.tombstone_secrets.split(), *saved.tombstone_secrets.split()])
    write.counters = replace(
        saved,
        store_uuid=new_uuid,
        items_revision=write.revision,
        schema_revision=write.revision,
        registry_revision=write.revision,
        next_version=max(own.next_version, saved.next_version),
        tombstone_secrets=" ".join(secrets),
    )


def _copy_bundles(saved: Path, copies: Path, old_uuid: str, new_uuid: str) -> None:
    """Copy the bundles, and put the store's new UUID in their manifests."""
    copies.mkdir()
    for bundle in _bundles_in(saved):
        # Without their permissions, since a backup may be read-only.
        copy = shutil.copytree(bundle, copies / bundle.name, copy_function=shutil.copyfile)
        copy.chmod(copies.stat().st_mode)
        for manifest in copy.glob(MANIFEST):
            manifest.write_bytes(manifest.read_bytes().replace(old_uuid.encode(), new_uuid.encode()))
    make_durable(copies)  # Now, so that little is left to sync while the store is locked.


def _swap_bundles(repository: BundleRepository, replaced: list[Path], new: Path, old: Path, undo: ExitStack) -> None:
    def move(bundle: Path, destination: Path) -> None:
        destination.parent.mkdir(exist_ok=True)
        shutil.move(bundle, destination)
        undo.callback(shutil.move, destination, bundle)

    for bundle in replaced:
        move(bundle, old / bundle.name)
    for bundle in _bundles_in(new):
        destination = repository.free_folder(int(bundle.name))
        move(bundle, destination)
        make_durable(destination)


def _clear_bucket(store: Store, store_uuid: str) -> None:
    if bucket := bucket_of(store.settings, store_uuid):
        with suppress(BucketError):  # Nothing reads what is left.
            bucket.remove_folder()


def _bundles_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if path.name.isdecimal()]
