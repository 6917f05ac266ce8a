"""A process that runs one worker until it is told to stop."""

import gc
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from shortlist.errors import UnavailableError
from shortlist_services.plan import Plan
from shortlist_services.watching.logs import log

if TYPE_CHECKING:
    from shortlist_services.worker import Worker

RETRY_SECONDS = 1.0


@contextmanager
def stop_on(*signals: signal.Signals) -> Iterator[threading.Event]:
    """An event that these signals set."""
    stop = threading.Event()

    def handle(*_: object) -> None:
        # The handler may interrupt this very thread while it holds the event's lock.
        threading.Thread(target=stop.set).start()

    before = {number: signal.signal(number, handle) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def start_worker(plan: Plan, stop: threading.Event) -> "Worker | None":
    """None if the process was told to stop while it waited for the database."""
    # A supervisor imports this module too, and has no need of the numerical libraries.
    from shortlist_services.worker import Worker

    while not stop.is_set():
        try:
            worker = Worker(plan)
        except UnavailableError as error:
            if not plan.patient:
                raise
            log.warning("Waiting to start: %s", error)
            stop.wait(RETRY_SECONDS)
        else:
            # Full collections would walk every imported module, and pause a request for tens of milliseconds.
            gc.freeze()
            return worker
    return None
