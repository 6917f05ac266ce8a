"""Scratch folders, which may hold users' data. One that a killed process has left is removed by a later process."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".shortlist-scratch-"
_LOCK, _FILES = "lock", "files"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield a private folder for the length of the block, in `parent` or else in the system's temporary folder."""
    sweep(parent)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as name, Path(name, _LOCK).open("ab") as lock:
        # Where the file system has no locks, a sweep cannot take one either, and leaves the folder alone.
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        # Only now, so that a sweep never finds it unlocked while its process lives.
        (files := Path(name, _FILES)).mkdir()
        try:
            yield files
        finally:
            shutil.rmtree(files, ignore_errors=True)


def sweep(parent: Path | None = None) -> None:
    """Remove this user's scratch folders whose process has died. It never fails, and skips what it cannot remove."""
    with suppress(OSError):
        for folder in list((parent or Path(tempfile.gettempdir())).glob(f"{_PREFIX}*")):
            with suppress(OSError):
                _remove_if_abandoned(folder)


def _remove_if_abandoned(folder: Path) -> None:
    if folder.is_symlink() or folder.stat().st_uid != os.geteuid() or not (folder / _FILES).exists():
        return
    with (folder / _LOCK).open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(folder / _FILES)
    shutil.rmtree(folder)
