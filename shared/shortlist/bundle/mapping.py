"""Maps a copy of a bundle's file, which the processes of one user share.

A process that maps a file dies of SIGBUS when the file is cut short, as `cp` does to its target. So the bundle's own
files are never mapped. The copy is in the temporary folder, is named after its checksum, and is never written again.
Each process that uses it holds a shared `flock` on it, and the last to let go removes it.
"""

import fcntl
import logging
import os
import secrets
import shutil
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from shortlist.errors import UnavailableError
from shortlist.system.files import file_checksum

Mapped = TypeVar("Mapped")
logger = logging.getLogger(__name__)


def map_copy(source: Path, checksum: str, read: Callable[[Path, bool], Mapped]) -> Mapped:
    """Return `read(the copy, True)`, and keep the copy while that lives. With no room, `read(source, False)`."""
    copy = Path(tempfile.gettempdir(), f"{_prefix()}{checksum}")
    try:
        descriptor = _hold(source, checksum, copy)
    except OSError as error:
        logger.warning(
            "%s cannot hold a copy of the model (%s), so each worker keeps its own in memory: set TMPDIR to a folder "
            "with room.",
            copy.parent,
            error.strerror,
        )
        return read(source, False)
    try:
        mapped = read(copy, True)
    except BaseException:
        _let_go(descriptor, copy)
        raise
    weakref.finalize(mapped, _let_go, descriptor, copy)
    return mapped


def remove_unused_copies() -> None:
    """Remove what killed processes have left."""
    for path in Path(tempfile.gettempdir()).glob(f"{_prefix()}*"):
        _remove_if_unused(path)


def _prefix() -> str:
    return f"shortlist-model-{os.geteuid()}-"


def _hold(source: Path, checksum: str, copy: Path) -> int:
    """Return a descriptor of the copy with a shared lock. The copy is made unless another process has it."""
    with source.open("rb") as original:
        with suppress(OSError):  # Workers start together, and should not each fill the folder with a draft.
            fcntl.flock(original, fcntl.LOCK_EX)
        while True:
            with suppress(FileNotFoundError):
                return _open_locked(copy, os.O_RDONLY)
            draft = copy.with_name(f"{copy.name}-{secrets.token_hex(4)}")
            try:
                descriptor = _open_locked(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL)
            except _RemovedError:
                continue
            try:
                with os.fdopen(descriptor, "r+b") as file, suppress(FileExistsError):
                    original.seek(0)
                    shutil.copyfileobj(original, file)
                    file.flush()
                    if file_checksum(draft) != checksum:
                        raise UnavailableError(f"{source} changed while it was being read", "try again.")
                    os.link(draft, copy)
                    return _open_locked(copy, os.O_RDONLY)
            finally:
                draft.unlink(missing_ok=True)


class _RemovedError(FileNotFoundError):
    """Another process took the file for unused, between its opening and its locking."""


def _open_locked(path: Path, flags: int) -> int:
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    try:
        if os.fstat(descriptor).st_uid != os.geteuid():
            raise PermissionError(0, f"{path.name} belongs to another user")
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        if not os.fstat(descriptor).st_nlink:
            raise _RemovedError
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def _let_go(descriptor: int, copy: Path) -> None:
    os.close(descriptor)
    _remove_if_unused(copy)


def _remove_if_unused(path: Path) -> None:
    with suppress(OSError), os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(file.fileno()).st_nlink:
            path.unlink()
