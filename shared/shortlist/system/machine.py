"""What this process may use of its machine."""

import gc
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress

MAX_OPEN_FILES = 65_536
"""Ample for a server. The hard limit can be a billion, and some libraries loop over every number below the soft one."""

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def usable_cores() -> int:
    """Return how many cores this process may use, which are fewer than the machine's if it is pinned."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def raise_open_file_limit() -> None:
    """Raise the soft limit, which is often 1,024, as far as is allowed and useful. Child processes inherit it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MAX_OPEN_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):  # `max_connections` keeps within whatever limit there is.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def max_connections() -> int:
    """Return how many connections one port may hold: a third of the open files, so that two leave the store some."""
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return (MAX_OPEN_FILES if soft == resource.RLIM_INFINITY else min(soft, MAX_OPEN_FILES)) // 3


@contextmanager
def rare_collections() -> Iterator[None]:
    """Collect garbage rarely, for work that makes millions of rows with no cycles.

    It holds for the whole process, so it is not for threads that overlap.
    """
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
