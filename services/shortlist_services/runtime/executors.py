"""Threads with a bounded queue in front of them, which no slow sender can hold up."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple, ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

from shortlist.statuses import OverloadedError
from shortlist_services.telemetry.logs import log

SLOW_SECONDS = 0.05
"""A call whose message has taken this long gives its permit to the next. Most messages come with their headers."""
STALLED_SECONDS = 0.5
"""In a full executor, a call whose message has taken this long gives its slot to a new call."""

Cancel = Callable[[], object]
"""Ends a call that is waiting for its message. It never blocks, and any thread may call it."""

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_maths_libraries = cache(ThreadpoolController)


@dataclass(slots=True)
class _Job:
    work: Callable[[], Any]
    receives: bool = False
    """Whether it begins by waiting for a message."""
    has_permit: bool = False
    future: Future[Any] = field(default_factory=Future)

    def run(self) -> None:
        if self.future.set_running_or_notify_cancel():
            try:
                result = self.work()
            except BaseException as error:
                self.future.set_exception(error)
            else:
                self.future.set_result(result)


class _MessageWait(NamedTuple):
    since: float
    job: _Job | None
    """None for a wait that takes no thread."""


class _CurrentJob(threading.local):
    job: _Job | None = None


class BoundedExecutor:
    """A thread pool with a bounded queue. Reads and writes each have one, so that neither can starve the other.

    Every admitted call holds a slot, and `threads` of them hold a permit to work. gRPC needs a thread to wait for a
    message. A call does that under its permit, which is cheapest, until `sweep` finds a message that is slow. For as
    long as one is, calls wait for their messages on spare threads, and queue for a permit afterwards.
    """

    def __init__(self, name: str, threads: int, queue: int) -> None:
        self._name = name
        self._capacity = threads + queue
        self._used_slots = 0
        self._free_permits = threads
        self._queue: deque[_Job] = deque()
        self._waits: dict[Cancel, _MessageWait] = {}
        self._has_slow_sender = False
        self._lock = threading.Lock()
        self._current = _CurrentJob()
        # A request is too small to share out. OpenMP keeps its limit for each thread, so each thread sets it.
        one_thread_for_maths = partial(_maths_libraries().limit, limits=1)
        self._pool = ThreadPoolExecutor(self._capacity + threads, name, initializer=one_thread_for_maths)
        self.receivers: ThreadPoolExecutor = _ForwardingExecutor(partial(self._admit, receives=True))
        """The pool to give gRPC. A job that is submitted to it uses `awaiting_message`, and then `run_with_permit`."""

    def check_room(self) -> None:
        """Raise unless a slot is free, or can be taken from a call that has stalled."""
        if self._used_slots >= self._capacity and not self._cancel_oldest(STALLED_SECONDS):
            raise OverloadedError(f"The server has too many {self._name} waiting", "try again later, or add workers.")

    def submit(
        self, job: Callable[_Arguments, _Result], /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> Future[_Result]:
        """Run the job once it has a permit."""
        return self._admit(partial(job, *args, **kwargs), receives=False)

    @contextmanager
    def reserve_slot(self) -> Iterator[None]:
        """Hold a slot for a call that will be submitted once its body has arrived."""
        self._take_slot()
        try:
            yield
        finally:
            self._release_slot()

    @contextmanager
    def awaiting_message(self, cancel: Cancel) -> Iterator[None]:
        """Mark the call as waiting for its message. Within the block it may lose its permit, or be cancelled."""
        with self._lock:
            self._waits[cancel] = _MessageWait(time.monotonic(), self._current.job)
        try:
            yield
        finally:
            with self._lock:
                self._waits.pop(cancel, None)

    def run_with_permit(self, work: Callable[[], _Result]) -> _Result:
        """Return the work's result: at once if this thread's job has a permit, or else after queueing for one."""
        if self._current.job and self._current.job.has_permit:
            return work()
        result: _Result = self._schedule(_Job(work)).result()
        return result

    def sweep(self, max_wait: float) -> None:
        """Pass on the permits of calls with slow messages, and cancel those that have waited `max_wait` seconds."""
        with self._lock:
            early = time.monotonic() - SLOW_SECONDS
            slow = [wait.job for wait in self._waits.values() if wait.job and wait.since < early]
            self._has_slow_sender = bool(slow)
            starting = self._bypass_slow(slow) if slow else []
        for job in starting:
            self._pool.submit(self._work, job)
        for _ in range(len(self._waits)):
            if not self._cancel_oldest(max_wait):
                break

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop the threads, as `Executor.shutdown` does."""
        if cancel_futures:
            with self._lock:
                queued, self._queue = self._queue, deque()
            for job in queued:
                job.future.cancel()
        self._pool.shutdown(wait)

    def _admit(self, work: Callable[[], _Result], receives: bool) -> Future[_Result]:
        job = _Job(work, receives)
        self._take_slot()
        job.future.add_done_callback(self._release_slot)
        return self._schedule(job)

    def _schedule(self, job: _Job) -> Future[Any]:
        with self._lock:
            if not (job.receives and self._has_slow_sender):
                if not self._free_permits:
                    self._queue.append(job)
                    return job.future
                self._free_permits -= 1
                job.has_permit = True
        self._pool.submit(self._work, job)
        return job.future

    def _work(self, job: _Job | None) -> None:
        """Run the job, and then the queue's for as long as this thread has a permit."""
        while job:
            self._current.job = job
            job.run()
            with self._lock:
                job = self._pass_permit(job)
        self._current.job = None

    def _pass_permit(self, job: _Job) -> _Job | None:
        """Take the job's permit if it has one, and return the job that gets it. Under the lock."""
        if not job.has_permit:
            return None
        job.has_permit = False
        if not self._queue:
            self._free_permits += 1
            return None
        self._queue[0].has_permit = True
        return self._queue.popleft()

    def _bypass_slow(self, slow: list[_Job]) -> list[_Job]:
        """Return the jobs to start now: all that have yet to receive, and the slow ones' successors. Under the lock."""
        receiving = [job for job in self._queue if job.receives]
        self._queue = deque(job for job in self._queue if not job.receives)
        return [*receiving, *filter(None, map(self._pass_permit, slow))]

    def _cancel_oldest(self, seconds: float) -> bool:
        """Cancel the call that has waited longest for its message, if that is this long. Return whether one was."""
        with self._lock:
            cancel = next(iter(self._waits), None)
            if cancel is None or time.monotonic() - self._waits[cancel].since < seconds:
                return False
            del self._waits[cancel]
        cancel()
        log.warning("Cancelled one of the %s, because its message did not arrive: check the caller.", self._name)
        return True

    def _take_slot(self) -> None:
        with self._lock:
            self._used_slots += 1

    def _release_slot(self, _: object = None) -> None:
        with self._lock:
            self._used_slots -= 1


class _ForwardingExecutor(ThreadPoolExecutor):
    """Hands its jobs to a function. gRPC takes no other kind of executor for a handler."""

    def __init__(self, start: Callable[[Callable[[], Any]], Future[Any]]) -> None:
        super().__init__()
        self._start = start

    def submit(
        self, job: Callable[_Arguments, _Result], /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> Future[_Result]:
        return self._start(partial(job, *args, **kwargs))


class InlineExecutor(ThreadPoolExecutor):
    """Runs a job on the thread that submits it. Handing a refusal to another thread would cost half as much again."""

    def submit(
        self, job: Callable[_Arguments, _Result], /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> Future[_Result]:
        future: Future[_Result] = Future()
        future.set_result(job(*args, **kwargs))
        return future


def run_on(threads: ThreadPoolExecutor, behaviour: Any) -> Any:
    """Have gRPC run a handler on these threads, by the attribute that its own health service uses."""
    behaviour.experimental_thread_pool = threads
    return behaviour
