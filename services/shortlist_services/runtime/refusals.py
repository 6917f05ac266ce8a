"""Refusing a call as cheaply as gRPC itself can, since under overload refusals compete with answers for one core.

gRPC has a short way to refuse, but takes it only for all methods alike, and that would shed health checks and writes
along with reads. So this hooks one private function. With a release that lacks it, refusals go the ordinary way.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

import grpc

from shortlist import statuses
from shortlist_services.calls import REQUEST_ID, Call
from shortlist_services.runtime.lanes import AtOnce, run_on

_HOOKED = "_handle_with_method_handler"
_NO_FLAGS = 0
_at_once = AtOnce()


class Refusal(NamedTuple):
    """How a call fails."""

    code: grpc.StatusCode
    details: str
    trailers: statuses.Metadata

    @classmethod
    def of(cls, call: Call, error: Exception) -> "Refusal":
        trailers = ((REQUEST_ID, call.request_id), *statuses.trailers_of(error))
        return cls(statuses.code_of(error), statuses.details_of(error), trailers)

    def send(self, context: grpc.ServicerContext) -> None:
        context.set_trailing_metadata(self.trailers)
        context.abort(self.code, self.details)

    def as_handler(self) -> Any:
        """One that never waits for the message, and so can run on the polling thread."""
        if _has_short_way():
            return self
        return grpc.stream_unary_rpc_method_handler(run_on(_at_once, lambda _, context: self.send(context)))


@cache
def _has_short_way() -> bool:
    """The first call opens it."""
    try:
        server, core = import_module("grpc._server"), import_module("grpc._cython.cygrpc")
        setattr(server, _HOOKED, partial(_start_call, getattr(server, _HOOKED), core))
    except (ImportError, AttributeError):
        return False
    return True


def _start_call(as_usual: Callable[..., Any], core: Any, event: Any, state: Any, handler: Any, *rest: Any) -> Any:
    if not isinstance(handler, Refusal):
        return as_usual(event, state, handler, *rest)
    operations = (
        core.SendInitialMetadataOperation(None, _NO_FLAGS),
        core.ReceiveCloseOnServerOperation(_NO_FLAGS),
        core.SendStatusFromServerOperation(handler.trailers, handler.code.value[0], handler.details, _NO_FLAGS),
    )
    event.call.start_server_batch(operations, lambda _: (state, ()))
    return None
