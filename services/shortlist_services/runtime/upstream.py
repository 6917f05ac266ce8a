"""Another service, as the gateway sees it."""

import time
from collections.abc import Callable
from typing import TypeVar, cast

import grpc
from grpc_health.v1 import health_pb2

from shortlist.errors import InvalidInputError, NotReadyError, UnavailableError, VersionNotLoadedError
from shortlist.rpc.channels import HEALTH_CHECK, RenewingChannel, open_channel
from shortlist.settings.serving import ServingSettings, TlsSettings
from shortlist.statuses import (
    DeadlineExceededError,
    LayoutMismatchError,
    OverloadedError,
    UnauthenticatedError,
    error_of,
)
from shortlist_services.runtime.ticker import Ticker
from shortlist_services.telemetry.calls import REQUEST_ID, current_call
from shortlist_services.telemetry.logs import log
from shortlist_services.telemetry.telemetry import Telemetry

PROBE_SECONDS = 0.25
WRITE_SECONDS = 120.0
"""The timeout of a write whose caller set no deadline. It may have to wait for an import to commit."""
SKIPPABLE_SHARE = 0.5
"""A stage that can be skipped gets this much of the time left, so that a degraded answer still arrives."""
MAX_LAYOUT_ATTEMPTS = 4
"""Calls go to the replicas in turn, so during a rolling update a few attempts find one of the gateway's release."""

_PASSED_ON = (
    InvalidInputError,
    NotReadyError,
    VersionNotLoadedError,
    LayoutMismatchError,
    OverloadedError,
    DeadlineExceededError,
)

_Result = TypeVar("_Result")
_Request = TypeVar("_Request")
_Response = TypeVar("_Response")


def channel_to(address: str, tls: TlsSettings) -> grpc.Channel:
    return open_channel(address, tls.ca or tls.certificate or False, tls.name)


def is_serving(channel: grpc.Channel, name: str, timeout: float) -> bool:
    """Ask the standard health service. Raises `grpc.RpcError` if it does not answer."""
    request, response = health_pb2.HealthCheckRequest, health_pb2.HealthCheckResponse
    check = channel.unary_unary(HEALTH_CHECK, request.SerializeToString, response.FromString)
    answer = check(request(service=name), timeout=timeout)
    return bool(answer.status == health_pb2.HealthCheckResponse.SERVING)


class Upstream:
    """A channel to another service, with a circuit breaker.

    Calls carry the deadline, request id and secret. Once one has hung, the rest fail at once until a probe succeeds.
    """

    def __init__(self, role: str, address: str, settings: ServingSettings, telemetry: Telemetry) -> None:
        self.channel = cast(grpc.Channel, RenewingChannel(lambda: channel_to(address, settings.internal_tls)))
        self._name = f"The {role} service at {address}"
        self._timeout = settings.stage_timeout_seconds
        self._telemetry = telemetry
        self._secret = [("authorization", f"Bearer {settings.secret.get_secret_value()}")] if settings.secret else []
        self._down = False
        self._serving = True
        self._refuses_secret = False
        self._has_other_layout = False
        self._prober = Ticker(f"The probe of {role}", PROBE_SECONDS, self._probe)

    @property
    def healthy(self) -> bool:
        return self._serving and not (self._down or self._refuses_secret or self._has_other_layout)

    def read(
        self,
        method: "grpc.UnaryUnaryMultiCallable[_Request, _Response]",
        request: _Request,
        unpack: Callable[[_Response], _Result],
        share: float = 1.0,
    ) -> _Result:
        """Return the unpacked answer. `share` is how much of the caller's remaining time this hop may take."""
        for _ in range(MAX_LAYOUT_ATTEMPTS):
            try:
                result = unpack(self._read_once(method, request, share))
            except LayoutMismatchError as error:
                cause = str(error)
            else:
                self._has_other_layout = False
                return result
        self._has_other_layout = True
        log.warning("%s failed: %s", self._name, cause)
        raise UnavailableError(f"{self._name} failed: {cause}")

    def write(self, method: "grpc.UnaryUnaryMultiCallable[_Request, _Response]", request: _Request) -> _Response:
        return self._call(method, request, min(WRITE_SECONDS, _time_left()))

    def close(self) -> None:
        self._prober.close()
        self.channel.close()

    def _read_once(
        self, method: "grpc.UnaryUnaryMultiCallable[_Request, _Response]", request: _Request, share: float
    ) -> _Response:
        timeout = min(self._timeout, share * _time_left())
        try:
            return self._call(method, request, timeout)
        except DeadlineExceededError:
            if timeout < self._timeout:
                raise
            self._set_down(True)
            self._prober.wake()
            raise self._no_answer() from None

    def _call(
        self, method: "grpc.UnaryUnaryMultiCallable[_Request, _Response]", request: _Request, timeout: float
    ) -> _Response:
        if self._down:
            raise self._no_answer()
        metadata = ((REQUEST_ID, current_call.get().request_id), *self._secret, *self._telemetry.trace_headers())
        try:
            response = method(request, timeout=timeout, metadata=metadata)
        except grpc.RpcError as failure:
            raise self._public_error(error_of(failure)) from None
        self._refuses_secret = False
        return response

    def _public_error(self, error: Exception) -> Exception:
        """Return the error for the caller, who must not take a fault between the services for a wrong key."""
        if isinstance(error, _PASSED_ON):
            return error
        self._refuses_secret = isinstance(error, UnauthenticatedError)
        log.warning("%s failed: %s", self._name, error)
        return UnavailableError(f"{self._name} failed: {error}")

    def _no_answer(self) -> UnavailableError:
        return UnavailableError(f"{self._name} does not answer", "check that it and the database are running.")

    def _probe(self) -> None:
        """Check the service's health. NOT_SERVING trips nothing: one replica may be draining, or stuck on the store."""
        try:
            self._serving = is_serving(self.channel, "", self._timeout)
        except grpc.RpcError as failure:
            self._set_down(failure.code() != grpc.StatusCode.RESOURCE_EXHAUSTED)
        else:
            self._set_down(self._down and not self._serving)

    def _set_down(self, down: bool) -> None:
        if down != self._down:
            self._down = down
            log.warning("%s does not answer." if down else "%s answers again.", self._name)


def _time_left() -> float:
    return current_call.get().deadline - time.monotonic()
