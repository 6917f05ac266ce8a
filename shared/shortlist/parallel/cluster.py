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
    """It is run again if its worker is lost, so it changes nothing."""
    kit: Kit
    """What every task needs and what is slow to make, such as a loaded model. It never leaves this process."""
    open_kit: Callable[[], AbstractContextManager[Kit]]
    """Makes a worker's own, once. It and `work` are pickled."""
    brief: bool = False
    """Brief tasks take milliseconds: they share this process's cores, and go to workers in groups and ahead of time.

    Any other is taken from its iterable only when it can start, so it may depend on the results before it.
    """


class Cluster(Protocol):
    def map(self, job: Job[Kit, Task, Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """In order, with only a few tasks under way, so that memory does not grow with their number."""


class ThisProcess:
    def map(self, job: Job[Kit, Task, Result], tasks: Iterable[Task]) -> Iterator[Result]:
        if not job.brief:
            # Unlike a loop, this lets go of one task before the next is made.
            yield from map(partial(job.work, job.kit), tasks)
            return
        threads, under_way = usable_cores(), deque[Future[Result]]()
        with ThreadPoolExecutor(threads) as pool:
            for task in tasks:
                under_way.append(pool.submit(job.work, job.kit, task))
                if len(under_way) > 2 * threads:
                    yield under_way.popleft().result()
            yield from (future.result() for future in under_way)


HERE = ThisProcess()
