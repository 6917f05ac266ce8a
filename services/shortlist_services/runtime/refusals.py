"""How a gRPC call fails."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import grpc

from shortlist import statuses
from shortlist_services.runtime.executors import InlineExecutor, run_on
from shortlist_services.telemetry.calls import REQUEST_ID, Call

_inline = InlineExecutor()


class Refusal(NamedTuple):
    code: grpc.StatusCode
    details: str
    trailers: statuses.Metadata

    @classmethod
    def from_error(cls, call: Call, error: Exception) -> "Refusal":
        trailers = ((REQUEST_ID, call.request_id), *statuses.trailers_of(error))
        return cls(statuses.code_of(error), statuses.details_of(error), trailers)

    def send(self, context: grpc.ServicerContext) -> None:
        context.set_trailing_metadata(self.trailers)
        context.abort(self.code, self.details)

    def as_handler(self) -> Any:
        """Return a handler that never waits for the message, and so can run on the polling thread."""

        def refuse(_: Iterator[bytes], context: grpc.ServicerContext) -> None:
            self.send(context)

        return grpc.stream_unary_rpc_method_handler(run_on(_inline, refuse))
