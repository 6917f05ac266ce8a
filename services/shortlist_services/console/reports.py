"""Experiments' reports for the console. One reads every impression, so a page does not wait long for it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from shortlist.data.times import wall_clock
from shortlist.experiments.figures import Report

_PATIENCE = 5.0
"""Seconds that a page waits."""

_MAX_BUSY_SHARE = 0.1
"""A report that outlasted a page's patience is kept so long that making it takes at most this share of the time."""


class Made(NamedTuple):
    report: Report
    at: int
    kept_until: float
    """By `time.monotonic`."""


class Reports:
    """Thread-safe. Makes one report at a time."""

    def __init__(self, make: Callable[[str], Report], patience: float = _PATIENCE) -> None:
        self._make, self._patience = make, patience
        self._made: dict[str, Made] = {}
        self._under_way: Future[None] | None = None
        self._lock = threading.Lock()

    def of(self, name: str) -> Made | None:
        """The latest there is, after a short wait for a new one."""
        with self._lock:
            is_due = name not in self._made or self._made[name].kept_until < time.monotonic()
            if is_due and (self._under_way is None or self._under_way.done()):
                self._under_way = Future()
                # A daemon, unlike a pool's thread, does not keep a stopping service waiting.
                threading.Thread(target=self._work, args=[name, self._under_way], name="report", daemon=True).start()
            under_way = self._under_way
        if is_due and under_way:
            with suppress(TimeoutError):
                under_way.result(self._patience)
        return self._made.get(name)

    def _work(self, name: str, outcome: Future[None]) -> None:
        at, started = wall_clock(), time.monotonic()
        try:
            report = self._make(name)
        except Exception as error:
            outcome.set_exception(error)
        else:
            took = time.monotonic() - started
            self._made[name] = Made(report, at, started + took / _MAX_BUSY_SHARE if took > self._patience else started)
            outcome.set_result(None)
