"""The one place where an error becomes a gRPC status, and a status becomes that error again."""

import grpc

from shortlist.errors import (
    InvalidInputError,
    NotReadyError,
    ShortlistError,
    UnavailableError,
    VersionNotLoadedError,
)


class UnauthenticatedError(ShortlistError):
    """The call has no valid API key."""


class PermissionDeniedError(ShortlistError):
    """The API key's scope does not cover the method."""


class OverloadedError(UnavailableError):
    """The server's queue is full. The call is safe to repeat after a pause."""


class DeadlineExceededError(UnavailableError):
    """No answer came in time. A write may have been stored, and is safe to repeat."""


class LayoutMismatchError(UnavailableError):
    """Two services cannot read each other's arrays, as during a rolling update. Another replica may be able to."""


Metadata = tuple[tuple[str, str], ...]

_CODES: dict[type[Exception], grpc.StatusCode] = {
    InvalidInputError: grpc.StatusCode.INVALID_ARGUMENT,
    NotReadyError: grpc.StatusCode.FAILED_PRECONDITION,
    UnauthenticatedError: grpc.StatusCode.UNAUTHENTICATED,
    PermissionDeniedError: grpc.StatusCode.PERMISSION_DENIED,
    OverloadedError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    DeadlineExceededError: grpc.StatusCode.DEADLINE_EXCEEDED,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
}
# A server cancels a call whose message is too slow to arrive, and one that outlasts its drain.
_ERRORS = {code: kind for kind, code in _CODES.items()} | {grpc.StatusCode.CANCELLED: UnavailableError}
_CAUSES: dict[type[Exception], tuple[str, str]] = {
    VersionNotLoadedError: ("shortlist-cause", "version-not-loaded"),
    LayoutMismatchError: ("shortlist-cause", "layout-mismatch"),
}
"""The trailers that tell apart errors with one code."""
_MAX_DETAILS_BYTES = 2_000
"""Escaping may triple the details, and past 8 KiB of trailers a client reports an error of its own instead."""


def code_of(error: Exception) -> grpc.StatusCode:
    for kind in type(error).__mro__:
        if kind in _CODES:
            return _CODES[kind]
    return grpc.StatusCode.FAILED_PRECONDITION if isinstance(error, ShortlistError) else grpc.StatusCode.INTERNAL


def details_of(error: Exception) -> str:
    """Return the text that the caller may read. An unforeseen error could hold anything, so it stays in the log."""
    if not isinstance(error, ShortlistError):
        return "The server failed: its log has the cause, under the x-request-id of this answer."
    text = str(error).replace("\0", "\\0").encode(errors="replace")
    if len(text) > _MAX_DETAILS_BYTES:
        # The field comes first and the hint last.
        text = text[: _MAX_DETAILS_BYTES // 2] + b" ... " + text[-_MAX_DETAILS_BYTES // 2 :]
    return text.decode(errors="ignore")


def trailers_of(error: Exception) -> Metadata:
    return tuple(trailer for kind, trailer in _CAUSES.items() if isinstance(error, kind))


def error_of(failure: grpc.RpcError) -> Exception:
    """Return the error that the server raised, or the nearest to what went wrong on the way."""
    code, details = failure.code(), failure.details() or ""
    trailers: tuple[object, ...] = tuple(failure.trailing_metadata() or ())
    for kind, trailer in _CAUSES.items():
        if trailer in trailers:
            return kind(details)
    return _ERRORS[code](details) if code in _ERRORS else ShortlistError(f"{code.name}: {details}")
