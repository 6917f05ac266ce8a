"""An endpoint over gRPC, with health and reflection."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from types import SimpleNamespace
from typing import Any, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from shortlist import limits
from shortlist.errors import InvalidInputError
from shortlist.rpc.channels import KEEPALIVE_MS, read_pem
from shortlist.settings.serving import TlsSettings
from shortlist.store.keys import Scope
from shortlist.system.machine import max_connections
from shortlist_services.listening import Listener
from shortlist_services.runtime.endpoint import Endpoint
from shortlist_services.runtime.executors import BoundedExecutor, run_on
from shortlist_services.runtime.refusals import Refusal
from shortlist_services.runtime.service import Method
from shortlist_services.telemetry.calls import Call, current_call

Options = Mapping[str, int]
_Request = TypeVar("_Request")

PUBLIC_OPTIONS: Options = {
    "grpc.max_receive_message_length": limits.MESSAGE_BYTES,
    # An app that keeps one connection would never find the gateways that were added since.
    "grpc.max_connection_age_ms": 300_000,
}
INTERNAL_OPTIONS: Options = {
    # Room for the largest public request together with a heavy user's history.
    "grpc.max_receive_message_length": 4 * limits.MESSAGE_BYTES,
    # A gateway looks its upstreams' names up again only when a connection ends, so this is how it finds new replicas.
    "grpc.max_connection_age_ms": 120_000,
}
_COMMON_OPTIONS: Options = {
    # By default a server hangs up on a client that pings more often than once in five minutes.
    "grpc.http2.min_ping_interval_without_data_ms": KEEPALIVE_MS // 2,
    "grpc.keepalive_permit_without_calls": 1,
    # By default a connection may stay silent from its start for two minutes.
    "grpc.server_handshake_timeout_ms": 10_000,
}

_SIDE_SLOTS = 128
"""Slots for health, and as many for reflection, so that neither waits behind reads. An open API browser holds one."""
_HEALTH = f"/{health.SERVICE_NAME}/"


class GrpcServer:
    """A gRPC server for one endpoint, which listens from the moment that it is made."""

    def __init__(self, endpoint: Endpoint, listener: Listener, tls: TlsSettings, options: Options) -> None:
        self._side_executors = (
            BoundedExecutor("health checks", _SIDE_SLOTS, 0),
            BoundedExecutor("reflection calls", _SIDE_SLOTS, 0),
        )
        listening = {
            "grpc.so_reuseport": int(listener.shared),
            "grpc.max_allowed_incoming_connections": max_connections(),
        }
        self._server = grpc.server(
            self._side_executors[0].receivers,  # Never used: every handler names its own.
            interceptors=[AdmissionInterceptor(endpoint, *self._side_executors)],
            options=list({**_COMMON_OPTIONS, **options, **listening}.items()),
        )
        self._health = _HealthServicer()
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
        for executor in self._side_executors:
            executor.shutdown(wait=False)

    def _bind(self, listener: Listener, tls: TlsSettings) -> int:
        try:
            if tls.certificate and tls.key:
                credentials = grpc.ssl_server_credentials([(read_pem(tls.key), read_pem(tls.certificate))])
                return self._server.add_secure_port(listener.address, credentials)
            return self._server.add_insecure_port(listener.address)
        except RuntimeError:
            hint = f"check that {tls.key} is the key of {tls.certificate}" if tls.key else "choose another --port"
            raise InvalidInputError(f"Cannot listen on {listener.address}", f"{hint}.") from None


class _HealthServicer(health.HealthServicer):  # type: ignore[misc]
    """Forgets an ended watch on a thread of its own.

    gRPC would do that on its polling thread, and wait there for a lock that a change of health holds until the polling
    thread has sent it. The whole server would hang.
    """

    def Watch(self, request: Message, context: grpc.ServicerContext, *rest: Any) -> Any:
        def add_callback(on_end: Callable[[], None]) -> bool:
            return context.add_callback(threading.Thread(target=on_end, daemon=True).start)

        return super().Watch(request, SimpleNamespace(add_callback=add_callback), *rest)


class AdmissionInterceptor(grpc.ServerInterceptor):
    """Admits or refuses a call, and chooses its handler. Runs on gRPC's polling thread, before a message is read."""

    def __init__(
        self, endpoint: Endpoint, health_executor: BoundedExecutor, reflection_executor: BoundedExecutor
    ) -> None:
        self._endpoint = endpoint
        self._health_executor = health_executor
        self._reflection_executor = reflection_executor
        service = endpoint.service
        self._routes = {f"/{service.name}/{m.name}": (m, _handler(endpoint, m)) for m in service.methods}

    def intercept_service(self, continuation: Callable[[Any], Any], handler_call_details: Any) -> Any:
        path = handler_call_details.method
        call = Call.arriving(dict(handler_call_details.invocation_metadata))
        method, handler = self._routes.get(path, (None, None))
        try:
            if method:
                self._endpoint.admit(method, call)
            elif path.startswith(_HEALTH):
                handler = _on_executor(self._health_executor, continuation(handler_call_details))
            else:
                self._endpoint.guard.check(call.headers, Scope.READ)
                handler = _on_executor(self._reflection_executor, continuation(handler_call_details))
        except Exception as error:
            return Refusal.from_error(call, error).as_handler()
        return handler


def _handler(endpoint: Endpoint, method: Method) -> Any:
    """Return a handler that takes the request as a stream, so that it can be cancelled while its message is awaited.

    It parses for itself, because gRPC answers INTERNAL to a message that it cannot parse.
    """
    executor = endpoint.executor_for(method)

    def parse(body: bytes) -> Message:
        try:
            return method.request_type.FromString(body)
        except DecodeError:
            name = method.request_type.DESCRIPTOR.full_name
            raise InvalidInputError(f"The message is not a {name}", "build it from the protos, in UTF-8.") from None

    def handle(requests: Iterator[bytes], context: grpc.ServicerContext) -> bytes | None:
        body = _first_message(executor, requests, context)
        # gRPC runs the interceptor and the handler in one `contextvars` context.
        call = current_call.get()
        remaining: float | None = context.time_remaining()
        call.deadline = math.inf if remaining is None else time.monotonic() + remaining

        def answer() -> bytes:
            # A caller may have given up while the call was in the queue.
            return endpoint.answer(method, call, parse, body).SerializeToString() if context.is_active() else b""

        try:
            return executor.run_with_permit(answer)
        except Exception as error:
            Refusal.from_error(call, error).send(context)
            return None

    return grpc.stream_unary_rpc_method_handler(run_on(executor.receivers, handle))


def _on_executor(executor: BoundedExecutor, handler: Any) -> Any:
    """Return one of gRPC's own handlers, made to hold a slot in the executor that it can lose if its caller stalls."""
    if handler is None:
        return None
    executor.check_room()
    behaviour = handler.unary_unary or handler.unary_stream or handler.stream_stream

    @wraps(behaviour)  # Its attributes tell gRPC that a watch of health needs no thread.
    def after_one_message(requests: Iterator[Message], context: grpc.ServicerContext, *rest: Any) -> Any:
        return behaviour(_first_message(executor, requests, context), context, *rest)

    def while_streaming(requests: Iterator[Message], context: grpc.ServicerContext) -> Iterator[Message]:
        with executor.awaiting_message(context.cancel):
            yield from behaviour(requests, context)

    make = grpc.stream_stream_rpc_method_handler if handler.response_streaming else grpc.stream_unary_rpc_method_handler
    handle = while_streaming if handler.request_streaming else after_one_message
    return make(run_on(executor.receivers, handle), handler.request_deserializer, handler.response_serializer)


def _first_message(executor: BoundedExecutor, requests: Iterator[_Request], context: grpc.ServicerContext) -> _Request:
    with executor.awaiting_message(context.cancel):
        request = next(requests, None)
    if request is None:
        context.abort(grpc.StatusCode.INVALID_ARGUMENT, "The call ended without a message: send one.")
    return request
