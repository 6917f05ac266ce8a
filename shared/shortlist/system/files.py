"""Checksums of files, and writes that leave a file or a folder whole or absent, even after a power cut."""

import errno
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from shortlist.system.scratch import scratch_folder

_CHUNK_BYTES = 2**20
_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EACCES)
"""Some network file systems cannot sync a folder, and a drop folder may be written to but not opened."""


def checksum_of_chunks(chunks: Iterable[bytes]) -> str:
    """Return the SHA-256 in hexadecimal, as bundles and backups store it."""
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return checksum_of_chunks(iter(partial(file.read, _CHUNK_BYTES), b""))


def folder_checksums(folder: Path) -> dict[str, str]:
    """Return the checksum of each file below a folder, by its relative path."""
    files = sorted(filter(Path.is_file, folder.rglob("*")))
    return {path.relative_to(folder).as_posix(): file_checksum(path) for path in files}


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that appears at `path` if the block ends well. It keeps the permissions of one that it replaces."""
    with scratch_folder(path.parent) as scratch:
        draft = scratch / "draft"
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
        publish(draft, path)


def publish(draft: Path, path: Path) -> None:
    """Sync a finished file or folder, and rename it to `path`, which must be on the same file system."""
    _sync_tree(draft)
    draft.replace(path)
    _sync(path.parent)


def make_durable(path: Path) -> None:
    """Sync a file or a folder that is already in place, and its name."""
    _sync_tree(path)
    _sync(path.parent)


def _sync_tree(root: Path) -> None:
    for path in (*root.rglob("*"), root):
        _sync(path)


def _sync(path: Path) -> None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise
