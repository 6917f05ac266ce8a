"""A supervised worker. It gets its plan over the pipe whose number is its last argument, and ends when that closes."""

import os
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection

from shortlist.errors import ShortlistError
from shortlist_services.launcher.process import start_worker, stop_on
from shortlist_services.plan import WorkerPlan
from shortlist_services.telemetry.logs import log, start_logging


def main() -> None:
    # Ctrl-C reaches every process of the group, but the supervisor must choose the order in which they stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pipe = Connection(int(sys.argv[-1]))
    plan: WorkerPlan = pipe.recv()
    start_logging(plan.service, plan.settings.serving)
    with stop_on(signal.SIGTERM) as stop:
        threading.Thread(target=_follow_parent, args=(pipe, plan, stop), daemon=True).start()
        try:
            worker = start_worker(plan, stop)
        except (ShortlistError, OSError) as error:
            pipe.send(str(error))
            sys.exit(1)
        with worker:
            log.info("Serving on %s.", worker.address)
            pipe.send(None)
            stop.wait()


def _follow_parent(pipe: Connection, plan: WorkerPlan, stop: threading.Event) -> None:
    """Stop when the supervisor dies. It sends nothing after the plan, so only its death makes the pipe readable."""
    pipe.poll(None)
    stop.set()
    time.sleep(plan.settings.serving.drain_seconds)
    os._exit(1)


if __name__ == "__main__":
    main()
