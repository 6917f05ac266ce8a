"""The way of every call, whatever carries it: a guard, an executor, the handler, and a record of how it went."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from google.protobuf.message import Message

from shortlist.settings.serving import ServingSettings
from shortlist_services.runtime.access import Guard
from shortlist_services.runtime.executors import SLOW_SECONDS, BoundedExecutor
from shortlist_services.runtime.service import Method, Service
from shortlist_services.runtime.ticker import Ticker
from shortlist_services.telemetry.calls import Call, current_call
from shortlist_services.telemetry.telemetry import Telemetry

MAX_MESSAGE_SECONDS = 60.0
"""A call holds a slot in its executor while its message arrives, so a sender that has stalled must lose it."""

_Body = TypeVar("_Body")


class Endpoint:
    """Serves one service's calls, over any transport.

    A transport calls `admit` when the headers arrive, then `answer` on the method's executor. Both raise errors for
    `shortlist.statuses` to translate.
    """

    def __init__(self, service: Service, guard: Guard, telemetry: Telemetry, settings: ServingSettings) -> None:
        self.service = service
        self.guard = guard
        self._telemetry = telemetry
        self._reads = BoundedExecutor("reads", settings.read_threads, settings.queue)
        self._writes = BoundedExecutor("writes", settings.write_threads, settings.queue)
        self._sweeper = Ticker("Looking for slow senders", SLOW_SECONDS, self._sweep)

    def executor_for(self, method: Method) -> BoundedExecutor:
        return self._writes if method.writes else self._reads

    def admit(self, method: Method, call: Call) -> None:
        """Refuse a call before its body is read, so that strangers and overload cost little time and no memory."""
        current_call.set(call)
        try:
            self.guard.check(call.headers, method.need)
            self.executor_for(method).check_room()
        except Exception as error:
            self._telemetry.record_call(method.name, call, error)
            raise

    @contextmanager
    def receiving(self, method: Method, call: Call) -> Iterator[None]:
        """Hold a slot while a body is read outside the executor, so that slots bound the memory that bodies take."""
        try:
            with self.executor_for(method).reserve_slot():
                yield
        except Exception as error:
            self._telemetry.record_call(method.name, call, error)
            raise

    def answer(self, method: Method, call: Call, parse: Callable[[_Body], Message], body: _Body) -> Message:
        current_call.set(call)
        try:
            with self._telemetry.span(method.name, call.headers):
                response = method.handler(parse(body))
        except Exception as error:
            self._telemetry.record_call(method.name, call, error)
            raise
        self._telemetry.record_call(method.name, call, None)
        return response

    def close(self) -> None:
        self._sweeper.close()
        for executor in (self._reads, self._writes):
            executor.shutdown(wait=False, cancel_futures=True)

    def _sweep(self) -> None:
        for executor in (self._reads, self._writes):
            executor.sweep(MAX_MESSAGE_SECONDS)
