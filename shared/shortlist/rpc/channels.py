"""gRPC channels that spread calls over replicas, and find a restarted server within a second."""

import json
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc

from shortlist import limits
from shortlist.errors import InvalidInputError

_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    # Every method is safe to repeat, so a call that was cut off goes once more, to the next replica.
    "methodConfig": [
        {
            "name": [{}],
            "retryPolicy": {
                "maxAttempts": 2,
                "initialBackoff": "0.005s",
                "maxBackoff": "0.005s",
                "backoffMultiplier": 1,
                "retryableStatusCodes": ["UNAVAILABLE"],
            },
        }
    ],
}
KEEPALIVE_MS = 10_000
"""How often a channel asks whether its server is still there, and how long it waits for the answer."""
MIN_RENEWAL_SECONDS = 1.0
"""While a channel reaches no server, a new one is tried at most this often."""
MAX_TRIAL_SECONDS = 0.5
"""How long one caller waits for a new channel. The others go on failing at once."""
HEALTH_CHECK = "/grpc.health.v1.Health/Check"

_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
    ("grpc.max_receive_message_length", -1),
    # By default a request of over 256 KiB is not kept, and so cannot go once more.
    ("grpc.per_rpc_retry_buffer_size", 4 * limits.MESSAGE_BYTES),
    # Without pings, a connection whose other end vanished would swallow calls until the kernel gave up on it.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", KEEPALIVE_MS),
    ("grpc.http2.ping_timeout_ms", KEEPALIVE_MS),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
    # By default reconnecting backs off to 120 s, and a name that was found is not looked up again for 30 s.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
    # Despite its name, this is how long an attempt to connect may take.
    ("grpc.min_reconnect_backoff_ms", 3_000),
    # A channel does not inherit another's connection, or its back-off.
    ("grpc.use_local_subchannel_pool", 1),
    # A proxy that the environment names for downloads is not the way to one's own services.
    ("grpc.enable_http_proxy", 0),
]


def open_channel(address: str, tls: bool | str | Path = False, server_name: str | None = None) -> grpc.Channel:
    """Return a channel to the address. `tls` is True to trust the public authorities, or the PEM file of one's own."""
    options = list(_OPTIONS)
    if not tls:
        return grpc.insecure_channel(address, options)
    if server_name:
        options.append(("grpc.ssl_target_name_override", server_name))
    trusted = None if tls is True else read_pem(Path(tls))
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(trusted), options)


class _CountedChannel:
    """A real channel, with its methods and its reference count."""

    def __init__(self, channel: grpc.Channel) -> None:
        self.channel = channel
        self.methods: dict[str, Callable[..., Any]] = {}
        self.references = 1
        """The calls in progress, and one more until it is replaced."""


class RenewingChannel:
    """Stands in for a channel in a stub of blocking unary calls, and replaces the real one if a new one does better.

    After a failed look-up of a name, gRPC waits up to 120 s before the next, and no option shortens that. A new
    channel looks at once.
    """

    def __init__(self, open_one: Callable[[], grpc.Channel]) -> None:
        self._open_one = open_one
        self._current = _CountedChannel(open_one())
        self._candidate: grpc.Channel | None = None
        self._tried_at = time.monotonic()
        self._closed = False
        self._counting = threading.Lock()
        self._renewing = threading.Lock()

    def unary_unary(self, path: str, *codecs: Any, **named: Any) -> Callable[..., Any]:
        def attempt(request: Any, timeout: float, metadata: Any) -> Any:
            with self._counting:
                opened = self._current
                opened.references += 1
            try:
                if path not in opened.methods:
                    opened.methods[path] = opened.channel.unary_unary(path, *codecs, **named)
                return opened.methods[path](request, timeout=timeout, metadata=metadata)
            finally:
                self._release(opened)

        def call(request: Any, timeout: float, metadata: Any = None) -> Any:
            deadline = time.monotonic() + timeout
            try:
                return attempt(request, timeout, metadata)
            except grpc.RpcError as failure:
                if not (_reached_no_server(failure) and self._renew(deadline)):
                    raise
            return attempt(request, deadline - time.monotonic(), metadata)

        return call

    def close(self) -> None:
        with self._renewing:
            self._closed = True
            self._current.channel.close()
            if self._candidate:
                self._candidate.close()

    def _renew(self, deadline: float) -> bool:
        """Try a new channel if one is due, and return whether it has replaced the current one."""
        if not self._renewing.acquire(blocking=False):
            return False
        try:
            if self._closed or time.monotonic() - self._tried_at < MIN_RENEWAL_SECONDS:
                return False
            working = self._try_candidate(min(MAX_TRIAL_SECONDS, deadline - time.monotonic()))
            self._tried_at = time.monotonic()
            if working:
                with self._counting:
                    replaced, self._current = self._current, _CountedChannel(working)
                self._release(replaced)
            return working is not None
        finally:
            self._renewing.release()

    def _try_candidate(self, timeout: float) -> grpc.Channel | None:
        """Return a new channel on which a server answers. One that is still connecting is kept for the next try."""
        candidate, self._candidate = self._candidate or self._open_one(), None
        check: grpc.UnaryUnaryMultiCallable[bytes, bytes] = candidate.unary_unary(HEALTH_CHECK)
        try:
            check(b"", timeout=timeout)
        except grpc.RpcError as failure:
            if failure.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                self._candidate = candidate
                return None
            if _reached_no_server(failure):
                candidate.close()
                return None
        return candidate

    def _release(self, opened: _CountedChannel) -> None:
        """Drop one reference. A replaced channel is closed after its last call, which may still be in progress."""
        with self._counting:
            opened.references -= 1
            is_unused = not opened.references
        if is_unused:
            opened.channel.close()


def _reached_no_server(failure: grpc.RpcError) -> bool:
    """Return whether the call reached no server. Whatever a server of ours refuses comes with trailers."""
    return failure.code() == grpc.StatusCode.UNAVAILABLE and not failure.trailing_metadata()


def read_pem(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path} ({error.strerror})", "name a PEM file that exists.") from None
    if b"-----BEGIN " not in content:
        raise InvalidInputError(f"{path} is not in PEM format", "convert it with openssl.")
    return content
