"""Writing a backup, while the store goes on serving."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from shortlist.backup.folder import BUNDLES, replace_tables, write_checksums
from shortlist.bundle.checks import is_whole_copy
from shortlist.bundle.files import MANIFEST
from shortlist.bundle.repository import BundleRepository
from shortlist.errors import InvalidInputError
from shortlist.store import Store, tables
from shortlist.store.migrations import migrate
from shortlist.store.models import read_registry
from shortlist.store.sqlite import WRITE_LOCK, SqliteDatabase
from shortlist.system.files import publish
from shortlist.system.s3 import Place
from shortlist.system.scratch import scratch_folder


@dataclass(frozen=True, slots=True)
class Saved:
    versions: Sequence[int]
    missing_versions: Sequence[int]
    """The versions that are in the registry, but have no bundle in the bucket or this home folder."""
    damaged_versions: Sequence[int]
    """Saved as they were found, with a file that is missing or differs from its checksum."""


def back_up(store: Store, folder: Path) -> Saved:
    """Write a backup. The folder appears whole or not at all, and only its owner can read it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InvalidInputError(f"{folder} already exists", "name a new or empty folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder.parent) as scratch:
        draft = scratch / "backup"
        draft.mkdir(mode=0o700)
        saved = _copy(store, draft)
        write_checksums(draft)
        publish(draft, folder)
    return saved


def _copy(store: Store, folder: Path) -> Saved:
    with store.database.reading() as source, closing(SqliteDatabase(folder)) as copy:
        # Bundles first, because a trainer may prune one while the tables are being copied.
        repository, models = BundleRepository(store.settings), read_registry(source).models
        copies = {model.version: folder / BUNDLES / str(model.version) for model in models}
        copied = [model for model in models if _copy_bundle(*repository.places(model), copies[model.version])]
        migrate(copy)
        with copy.writing() as target:
            saved = [table for table in tables.metadata.sorted_tables if table is not tables.console_sessions]
            replace_tables(source, copy, target, saved)
    (folder / WRITE_LOCK).unlink(missing_ok=True)
    return Saved(
        versions=[model.version for model in copied],
        missing_versions=[model.version for model in models if model not in copied],
        damaged_versions=[model.version for model in copied if not is_whole_copy(model, copies[model.version])],
    )


def _copy_bundle(bundle: Path, origin: Place | None, copy: Path) -> bool:
    try:
        if origin and origin.download_folder(copy):
            return True
        if origin and not (bundle / MANIFEST).exists():
            return False  # A service's copy has only the files that it needs.
        shutil.copytree(bundle, copy)
    except OSError:
        if bundle.exists():
            raise
        shutil.rmtree(copy, ignore_errors=True)
        return False
    return True
