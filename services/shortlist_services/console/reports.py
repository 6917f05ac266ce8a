"""Experiments' reports for the console. One reads every impression, so a page does not wait long for it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from shortlist.data.times import wall_clock
from shortlist.experiments.figures import Report

_MAX_WAIT_SECONDS = 5.0
"""How long a page waits for a new report."""

_MAX_BUSY_SHARE = 0.1
"""A report that outlasted a page's wait is kept so long that making it takes at most this share of the time."""


class CachedReport(NamedTuple):
    report: Report
    at: int
    kept_until: float
    """When it expires, by `time.monotonic`."""


class Reports:
    """A thread-safe cache of reports, which makes one at a time."""

    def __init__(self, make: Callable[[str], Report], max_wait: float = _MAX_WAIT_SECONDS) -> None:
        self._make, self._max_wait = make, max_wait
        self._cached: dict[str, CachedReport] = {}
        self._pending: Future[None] | None = None
        self._lock = threading.Lock()

    def latest(self, name: str) -> CachedReport | None:
        """Return an experiment's latest report, after a short wait for a new one."""
        with self._lock:
            is_due = name not in self._cached or self._cached[name].kept_until < time.monotonic()
            if is_due and (self._pending is None or self._pending.done()):
                self._pending = Future()
                # A daemon, unlike a pool's thread, does not keep a stopping service waiting.
                threading.Thread(target=self._work, args=[name, self._pending], name="report", daemon=True).start()
            pending = self._pending
        if is_due and pending:
            with suppress(TimeoutError):
                pending.result(self._max_wait)
        return self._cached.get(name)

    def _work(self, name: str, outcome: Future[None]) -> None:
        at, started = wall_clock(), time.monotonic()
        try:
            report = self._make(name)
        except Exception as error:
            outcome.set_exception(error)
        else:
            took = time.monotonic() - started
            self._cached[name] = CachedReport(
                report, at, started + took / _MAX_BUSY_SHARE if took > self._max_wait else started
            )
            outcome.set_result(None)
