"""Threads with a bounded queue in front of them."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

from shortlist.statuses import OverloadedError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_maths_libraries = cache(ThreadpoolController)


class Lane(ThreadPoolExecutor):
    """Reads and writes each have a lane, so that neither can take the other's threads or places."""

    def __init__(self, name: str, threads: int, queue: int) -> None:
        # A request is too small to share out. OpenMP keeps its limit for each thread, so each thread sets it.
        one_thread_for_maths = partial(_maths_libraries().limit, limits=1)
        super().__init__(threads, thread_name_prefix=name, initializer=one_thread_for_maths)
        self.places = threads + queue
        self._name = name
        self._taken = 0
        self._counting = threading.Lock()

    def check_room(self) -> None:
        if self._taken >= self.places:
            raise OverloadedError(f"The server has too many {self._name} waiting: try again later, or add workers.")

    @contextmanager
    def keeping_a_place(self) -> Iterator[None]:
        """For a call that will be submitted once its body has arrived."""
        self._enter()
        try:
            yield
        finally:
            self._leave()

    def submit(
        self, job: Callable[_Arguments, _Result], /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> Future[_Result]:
        self._enter()
        future = super().submit(job, *args, **kwargs)
        future.add_done_callback(self._leave)
        return future

    def _enter(self) -> None:
        with self._counting:
            self._taken += 1

    def _leave(self, _: object = None) -> None:
        with self._counting:
            self._taken -= 1


class AtOnce(ThreadPoolExecutor):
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
