"""An endpoint over gRPC, with health and reflection."""

import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from shortlist import limits
from shortlist.channels import KEEPALIVE_MS, read_pem
from shortlist.errors import InvalidInputError
from shortlist.settings.serving import TlsSettings
from shortlist.store.keys import Scope
from shortlist_services.calls import Call, current_call
from shortlist_services.runtime.endpoint import Endpoint
from shortlist_services.runtime.lanes import run_on
from shortlist_services.runtime.listening import Listener
from shortlist_services.runtime.refusals import Refusal
from shortlist_services.runtime.service import Method

Options = Mapping[str, int]

PUBLIC_OPTIONS: Options = {
    "grpc.max_receive_message_length": limits.MESSAGE_BYTES,
    # An app that keeps one connection would never find the gateways that were added since.
    "grpc.max_connection_age_ms": 300_000,
}
INTERNAL_OPTIONS: Options = {
    # Room for the largest public request together with a heavy user's history.
    "grpc.max_receive_message_length": 4 * limits.MESSAGE_BYTES,
    # A gateway looks its peers' names up again only when a connection ends, so this is how it finds new replicas.
    "grpc.max_connection_age_ms": 120_000,
    "grpc.http2.min_ping_interval_without_data_ms": KEEPALIVE_MS // 2,
}

_SPARE_THREADS = 64
"""For health and reflection, so that they never wait behind a full lane. An open API browser holds one."""
_SPARE_PLACES = 256
"""How many of those may wait. Past this gRPC refuses every call by itself."""
_HEALTH = f"/{health.SERVICE_NAME}/"


class Server:
    """Listens from the moment that it is made."""

    def __init__(self, endpoint: Endpoint, listener: Listener, tls: TlsSettings, options: Options) -> None:
        self._spare = ThreadPoolExecutor(_SPARE_THREADS, thread_name_prefix="health")
        self._server = grpc.server(
            self._spare,
            interceptors=[_Door(endpoint)],
            options=[*options.items(), ("grpc.so_reuseport", int(listener.shared))],
            maximum_concurrent_rpcs=endpoint.places + _SPARE_PLACES,
        )
        self._health = health.HealthServicer()
        self._reported: dict[str, bool] = {}
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [endpoint.service.name, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)
        self.port = self._bind(listener, tls)
        self._server.start()

    def report(self, name: str, serving: bool) -> None:
        """Set what the health service says of a name."""
        if self._reported.get(name) != serving:
            self._reported[name] = serving
            answers = health_pb2.HealthCheckResponse
            self._health.set(name, answers.SERVING if serving else answers.NOT_SERVING)

    def drain(self, seconds: float) -> None:
        """Take no new calls, and let those in progress end."""
        self._health.enter_graceful_shutdown()
        self._server.stop(seconds).wait()
        self._spare.shutdown(wait=False)

    def _bind(self, listener: Listener, tls: TlsSettings) -> int:
        try:
            if tls.certificate and tls.key:
                credentials = grpc.ssl_server_credentials([(read_pem(tls.key), read_pem(tls.certificate))])
                return self._server.add_secure_port(listener.address, credentials)
            return self._server.add_insecure_port(listener.address)
        except RuntimeError:
            cure = f"check that {tls.key} is the key of {tls.certificate}" if tls.key else "choose another --port"
            raise InvalidInputError(f"Cannot listen on {listener.address}: {cure}.") from None


class _Door(grpc.ServerInterceptor):
    """Runs on gRPC's one polling thread, before a message is read, and chooses the handler."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        service = endpoint.service
        self._routes = {f"/{service.name}/{m.name}": (m, _handler(endpoint, m)) for m in service.methods}

    def intercept_service(self, continuation: Callable[[Any], Any], handler_call_details: Any) -> Any:
        path = handler_call_details.method
        if path.startswith(_HEALTH):
            return continuation(handler_call_details)
        call = Call.arriving(dict(handler_call_details.invocation_metadata))
        method, handler = self._routes.get(path, (None, None))
        try:
            if method is None:
                self._endpoint.guard.check(call.headers, Scope.READ)
                return continuation(handler_call_details)
            self._endpoint.admit(method, call)
        except Exception as error:
            return Refusal.of(call, error).as_handler()
        return handler


def _handler(endpoint: Endpoint, method: Method) -> Any:
    """It parses for itself, because gRPC answers INTERNAL to a message that it cannot parse."""

    def parse(body: bytes) -> Message:
        try:
            return method.request_type.FromString(body)
        except DecodeError:
            name = method.request_type.DESCRIPTOR.full_name
            raise InvalidInputError(f"The message is not a {name}: build it from the protos, in UTF-8.") from None

    def handle(body: bytes, context: grpc.ServicerContext) -> bytes | None:
        # gRPC runs the interceptor and the handler in one `contextvars` context.
        call = current_call.get()
        remaining: float | None = context.time_remaining()
        call.deadline = math.inf if remaining is None else time.monotonic() + remaining
        try:
            return endpoint.answer(method, call, parse, body).SerializeToString()
        except Exception as error:
            Refusal.of(call, error).send(context)
            return None

    return grpc.unary_unary_rpc_method_handler(run_on(endpoint.lane(method), handle))
