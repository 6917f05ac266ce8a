"""Runs one function over many tasks: in this process, or on the workers of a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Generic, Protocol, TypeVar

from shortlist.system.machine import usable_cores

Kit = TypeVar("Kit")
Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Job(Generic[Kit, Task, Result]):
    work: Callable[[Kit, Task], Result]
    """The function of each task. It is run again if its worker is lost, so it must have no side effects."""
    kit: Kit
    """What every task needs and what is slow to make, such as a loaded model. It never leaves this process."""
    open_kit: Callable[[], AbstractContextManager[Kit]]
    """Makes a worker's own kit, once. This function and `work` are pickled."""
    brief: bool = False
    """Brief tasks take milliseconds: they share this process's cores, and go to workers in groups and ahead of time.

    Any other is taken from its iterable only when it can start, so it may depend on the results before it.
    """


class Cluster(Protocol):
    def map(self, job: Job[Kit, Task, Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yield the results in order. Only a few tasks are pending, so that memory does not grow with their number."""


class ThisProcess:
    def map(self, job: Job[Kit, Task, Result], tasks: Iterable[Task]) -> Iterator[Result]:
        if not job.brief:
            # Unlike a loop, this lets go of one task before the next is made.
            yield from map(partial(job.work, job.kit), tasks)
            return
        threads, pending = usable_cores(), deque[Future[Result]]()
        with ThreadPoolExecutor(threads) as pool:
            for task in tasks:
                pending.append(pool.submit(job.work, job.kit, task))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)


HERE = ThisProcess()
