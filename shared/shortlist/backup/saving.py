"""Writing a backup, while the store goes on serving."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from shortlist.backup.folder import BUNDLES, replace_tables, seal
from shortlist.bundle.repository import BundleRepository
from shortlist.errors import InvalidInputError
from shortlist.store import Store, tables
from shortlist.store.migrations import migrate
from shortlist.store.models import read_registry
from shortlist.store.sqlite import WRITE_LOCK, SqliteDatabase
from shortlist.system.s3 import Place
from shortlist.system.scratch import scratch_folder


@dataclass(frozen=True, slots=True)
class Saved:
    versions: Sequence[int]
    missing_versions: Sequence[int]
    """In the registry, but with no bundle in the bucket or this home folder."""


def back_up(store: Store, folder: Path) -> Saved:
    """The folder appears whole or not at all, and only its owner can read it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InvalidInputError(f"{folder} already exists", "name a new or empty folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder.parent) as scratch:
        draft = scratch / "backup"
        draft.mkdir(mode=0o700)
        saved = _copy(store, draft)
        seal(draft)
        draft.replace(folder)
    return saved


def _copy(store: Store, folder: Path) -> Saved:
    with store.database.reading() as source, closing(SqliteDatabase(folder)) as copy:
        # Bundles first, because a trainer may prune one while the tables are being copied.
        shelf = BundleRepository(store.settings)
        versions = {model.version: shelf.places(model) for model in read_registry(source).models}
        copied = [one for one, places in versions.items() if _copy_bundle(*places, folder / BUNDLES / str(one))]
        migrate(copy)
        with copy.writing() as target:
            saved = [table for table in tables.metadata.sorted_tables if table is not tables.console_sessions]
            replace_tables(source, copy, target, saved)
    (folder / WRITE_LOCK).unlink(missing_ok=True)
    return Saved(copied, [version for version in versions if version not in copied])


def _copy_bundle(bundle: Path, origin: Place | None, copy: Path) -> bool:
    try:
        if origin and origin.download_folder(copy):
            return True
        if origin and not (bundle / "manifest.json").exists():
            return False  # A service's copy has only the files that it needs.
        shutil.copytree(bundle, copy)
    except OSError:
        if bundle.exists():
            raise
        shutil.rmtree(copy, ignore_errors=True)
        return False
    return True
