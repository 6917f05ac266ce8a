"""Lets a command clean up when it is told to stop."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
_SIGNAL_EXIT_BASE = 128
"""A shell reports a death by a signal as this plus the signal's number."""


@contextmanager
def clean_stop() -> Iterator[None]:
    """Make SIGTERM and SIGHUP unwind the stack as Ctrl-C does, so that copies of users' data are removed.

    Also a decorator. A signal that is ignored, as under `nohup`, or that has a handler stays as it is.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    taken = [number for number in _SIGNALS if in_main_thread and signal.getsignal(number) is signal.SIG_DFL]

    def stop(received: int, _: object) -> NoReturn:
        for number in taken:
            signal.signal(number, signal.SIG_IGN)  # A second one must not cut the cleaning short.
        sys.exit(_SIGNAL_EXIT_BASE + received)

    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
