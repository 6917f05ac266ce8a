"""One process of the load: a thread for each connection, and regular updates to the parent.

Blocking calls from threads cost less in gRPC's Python than futures do. A connection each lets a gateway's workers,
which divide connections and not calls, share the load.
"""

import signal
import threading
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from time import perf_counter, process_time

from shortlist.client import ItemList
from shortlist.errors import ShortlistError
from shortlist_cli.load.calls import Caller
from shortlist_cli.load.plan import Plan
from shortlist_cli.load.schedule import Schedule
from shortlist_cli.load.tally import LoadCounts, Update

UPDATE_SECONDS = 0.5
"""Often enough for a live display, and too seldom to disturb the load."""


def generate(plan: Plan, phase: float, parent: Connection) -> None:
    """Say when ready, and start at the parent's word. Stop early at a second word, or if the parent is gone."""
    # Ctrl-C reaches the whole process group, and the parent still wants the figures so far.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with ExitStack() as stack, suppress(EOFError, ConnectionError):
        callers = [Caller(plan, stack.enter_context(plan.connect()), number) for number in range(plan.connections)]
        parent.send(None)
        parent.recv()
        _Generator(Schedule(plan, perf_counter(), phase)).run(callers, parent)


class _Generator:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._tally = LoadCounts()
        self._cpu_before: float | None = None

    def run(self, callers: list[Caller], parent: Connection) -> None:
        with ThreadPoolExecutor(len(callers)) as threads:
            running = {threads.submit(self._keep_calling, caller) for caller in callers}
            try:
                while running:
                    ended, running = wait(running, UPDATE_SECONDS, FIRST_EXCEPTION)
                    for thread in ended:
                        thread.result()
                    parent.send(self._update(last=not running))
                    if parent.poll():
                        self._stopping.set()
            finally:
                self._stopping.set()

    def _keep_calling(self, caller: Caller) -> None:
        while slot := self._schedule.take(taken_at := perf_counter()):
            method = caller.choose()
            if self._stopping.wait(max(slot.due - taken_at, 0)):
                return
            if slot.measured and self._cpu_before is None:
                self._cpu_before = process_time()
            sent_at = perf_counter()
            outcome: ItemList | ShortlistError | None
            try:
                outcome = caller.call(method)
            except ShortlistError as error:
                outcome = error
            latency = perf_counter() - slot.due
            if slot.measured:
                with self._lock:
                    self._tally.count(method, outcome, latency)
                    self._tally.held_up += slot.due < taken_at
                    self._tally.overslept_seconds += sent_at - slot.due if slot.due > taken_at else 0

    def _update(self, last: bool) -> Update:
        with self._lock:
            tally, self._tally = self._tally, LoadCounts()
        now = perf_counter()
        if last:
            tally.unsent = self._schedule.unsent(now)
        cpu_seconds = 0.0 if self._cpu_before is None else process_time() - self._cpu_before
        return Update(tally, max(now - self._schedule.measured_from, 0), cpu_seconds, last)
