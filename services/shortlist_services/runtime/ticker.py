"""A job that repeats in the background."""

import threading
from collections.abc import Callable

from shortlist.errors import UnavailableError
from shortlist_services.telemetry.logs import log

_CLOSING_SECONDS = 2.0
"""A job may be stuck on a database that does not answer; the process must still be able to end."""


class Ticker:
    """Runs a job at an interval of seconds on its own thread, and logs its failures."""

    def __init__(self, name: str, interval: float, job: Callable[[], object]) -> None:
        self._interval = interval
        self._job = job
        self._due = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Run the job now, without waiting for the interval to end."""
        self._due.set()

    def close(self) -> None:
        self._closed = True
        self.wake()
        self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        while True:
            self._due.wait(self._interval)
            self._due.clear()
            if self._closed:
                return
            try:
                self._job()
            except UnavailableError as error:
                log.warning("%s has to wait: %s", self._thread.name, error)
            except Exception:
                log.exception("%s failed.", self._thread.name)
