"""A process that runs one worker until it is told to stop."""

import gc
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from shortlist.errors import UnavailableError
from shortlist.system.machine import rare_collections
from shortlist_services.plan import WorkerPlan
from shortlist_services.telemetry.logs import log

if TYPE_CHECKING:
    from shortlist_services.launcher.worker import Worker

RETRY_SECONDS = 1.0


@contextmanager
def stop_on(*signals: signal.Signals) -> Iterator[threading.Event]:
    """Yield an event that these signals set."""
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


def start_worker(plan: WorkerPlan, stop: threading.Event) -> "Worker":
    """Start a worker. A stop meanwhile ends the process: there is nothing to drain, and compiling is slow."""
    started = threading.Event()

    def end_if_starting() -> None:
        stop.wait()
        if not started.is_set():
            os._exit(0)

    threading.Thread(target=end_if_starting, daemon=True).start()
    try:
        with rare_collections():
            worker = _start_with_retries(plan)
    finally:
        started.set()
    # Full collections would walk every imported module, and pause a request for tens of milliseconds.
    gc.freeze()
    return worker


def _start_with_retries(plan: WorkerPlan) -> "Worker":
    # A supervisor imports this module too, and has no need of the numerical libraries.
    from shortlist_services.launcher.worker import Worker

    while True:
        try:
            return Worker(plan)
        except UnavailableError as error:
            if not plan.waits_for_database:
                raise
            log.warning("Waiting to start: %s", error)
            time.sleep(RETRY_SECONDS)
