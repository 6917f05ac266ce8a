"""gRPC channels that spread calls over replicas, and find a restarted server within a second."""

import json
from pathlib import Path

import grpc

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
"""How often a channel with calls in progress asks whether its server is still there."""

_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
    ("grpc.max_receive_message_length", -1),
    # By default reconnecting backs off to 120 s, and looking a name up again to 30 s.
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
_KEEPALIVE_OPTIONS = [("grpc.keepalive_time_ms", KEEPALIVE_MS), ("grpc.http2.ping_timeout_ms", KEEPALIVE_MS)]


def open_channel(
    address: str, tls: bool | str | Path = False, server_name: str | None = None, keepalive: bool = False
) -> grpc.Channel:
    """`tls` is True to trust the public authorities, or the PEM file of one's own."""
    options = [*_OPTIONS, *(_KEEPALIVE_OPTIONS if keepalive else ())]
    if not tls:
        return grpc.insecure_channel(address, options)
    if server_name:
        options.append(("grpc.ssl_target_name_override", server_name))
    trusted = None if tls is True else read_pem(Path(tls))
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(trusted), options)


def read_pem(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path} ({error.strerror}): name a PEM file that exists.") from None
    if b"-----BEGIN " not in content:
        raise InvalidInputError(f"{path} is not in PEM format: convert it with openssl.")
    return content
