"""Jobs on a Dask cluster, whose workers and scheduler run the same release of Shortlist."""

import logging
import pickle
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from itertools import islice
from typing import Any, cast
from uuid import uuid4

from distributed import Client, Future, KilledWorker, SchedulerPlugin, WorkerPlugin, get_worker

from shortlist.errors import InvalidInputError, UnavailableError
from shortlist.parallel.cluster import Job, Kit, Result, Task

CONNECT_SECONDS = 10.0
WORKERLESS_SECONDS = 120.0
"""How long a cluster may be without a worker: enough to start or replace one."""

LOOK_EVERY_SECONDS = 5.0
"""How often to check that a worker is left, while a result is awaited."""

_BRIEF_TASKS_PER_GROUP = 8
"""The scheduler spends some milliseconds on each group."""


class DaskCluster:
    def __init__(self, address: str) -> None:
        self._name = f"The Dask scheduler at {address}"
        for logger in "distributed", "distributed.client":  # They log a traceback for each error that we explain.
            logging.getLogger(logger).setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, AssertionError):
            raise UnavailableError(
                f"{self._name} does not answer", "start `dask scheduler`, and give its address as tcp://HOST:PORT."
            ) from None

    def close(self) -> None:
        self._client.close()

    def map(self, job: Job[Kit, Task, Result], tasks: Iterable[Task]) -> Iterator[Result]:
        size, depth = (_BRIEF_TASKS_PER_GROUP, 2) if job.brief else (1, 1)
        remaining, pending = iter(tasks), deque["Future[list[Any]]"]()
        with self._installed(job) as name:
            while True:
                room = depth * self._threads() - len(pending)
                while room > 0 and (group := list(islice(remaining, size))):
                    with self._explained_errors():
                        pending.append(self._client.submit(_run, name, _TaskGroup(group), pure=False))
                    room -= 1
                if not pending:
                    return
                yield from self._result(pending.popleft())

    @contextmanager
    def _installed(self, job: Job[Kit, Task, Result]) -> Iterator[str]:
        """Install the job as a plugin, which also reaches workers that join later, and yield its name."""
        name = f"shortlist-{uuid4().hex}"
        with self._explained_errors():
            try:
                self._client.register_plugin(_CleanupPlugin(name, self._client.id), name)
                self._client.register_plugin(_JobPlugin(pickle.dumps((job.work, job.open_kit))), name)
            except ImportError:
                raise InvalidInputError(f"{self._name} or a worker lacks Shortlist", "install it there.") from None
        yield name
        with self._explained_errors():
            self._client.unregister_worker_plugin(name)
            self._client.unregister_scheduler_plugin(name)

    def _threads(self) -> int:
        with self._explained_errors():
            try:
                self._client.wait_for_workers(1, WORKERLESS_SECONDS)
            except TimeoutError:
                raise UnavailableError(f"{self._name} has no worker", "start some with `dask worker`.") from None
            return max(sum(self._client.nthreads().values()), 1)

    def _result(self, future: "Future[list[Any]]") -> list[Any]:
        while True:
            with self._explained_errors(future), suppress(TimeoutError):
                results: list[Any] = future.result(LOOK_EVERY_SECONDS)
                return results
            if future.status == "error":
                future.result()  # The task's own timeout, which no waiting cures.
            self._threads()

    @contextmanager
    def _explained_errors(self, future: "Future[list[Any]] | None" = None) -> Iterator[None]:
        """Turn the cluster's own failures into Shortlist's errors. A task's error stays as it is."""
        try:
            yield
        except KilledWorker:
            raise UnavailableError("One task ended several Dask workers in turn", "give them more memory.") from None
        except Exception as error:
            is_task_error = future is not None and future.status == "error"
            if not is_task_error and (isinstance(error, CancelledError | OSError) or self._client.status != "running"):
                raise UnavailableError(f"{self._name} was lost", "start it, and run the command again.") from None
            raise


class _TaskGroup:
    """A group of tasks that Dask cannot look into. It searches lists and dataclasses for futures, item by item."""

    def __init__(self, tasks: list[Any]) -> None:
        self.tasks = tasks


class _JobPlugin(WorkerPlugin):
    """A job on one worker. Its first task opens the kit, since the worker's event loop must not be held up."""

    def __init__(self, job: bytes) -> None:
        self._job, self._release = job, version("shortlist")

    def setup(self, worker: Any) -> None:
        self._lock, self._parts = threading.Lock(), ExitStack()
        self._opened: tuple[Any, Any] | None = None

    def teardown(self, worker: Any) -> None:
        threading.Thread(target=self._close).start()

    def run(self, tasks: list[Any]) -> list[Any]:
        if (installed := version("shortlist")) != self._release:
            raise InvalidInputError(
                f"A Dask worker has Shortlist {installed}, not {self._release}", "install the same there."
            )
        with self._lock:
            if self._opened is None:
                work, open_kit = pickle.loads(self._job)
                self._opened = work, self._parts.enter_context(open_kit())
            work, kit = self._opened
        return [work(kit, task) for task in tasks]

    def _close(self) -> None:
        with self._lock:
            self._parts.close()
            self._opened, self._job = None, b""


class _CleanupPlugin(SchedulerPlugin):
    """Takes a job, and with it users' data, off the cluster when its command has failed or been killed."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self._client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


def _run(name: str, group: _TaskGroup) -> list[Any]:
    return cast(_JobPlugin, get_worker().plugins[name]).run(group.tasks)
