"""An error as an HTTP answer. Its code and message are the ones that gRPC would give."""

from http import HTTPStatus

from grpc import StatusCode
from starlette.responses import JSONResponse

from shortlist.errors import InvalidInputError
from shortlist.statuses import OverloadedError, code_of, details_of


class NotFoundError(InvalidInputError):
    """Nothing is served at the path."""


class WrongVerbError(InvalidInputError):
    """The path is served, but not for this verb."""


class WrongContentTypeError(InvalidInputError):
    """The body is not declared as what the path takes."""


class TooLargeError(OverloadedError):
    """The body is past the limit. gRPC has the same code for that as for overload."""


STATUSES = {
    StatusCode.INVALID_ARGUMENT: HTTPStatus.BAD_REQUEST,
    StatusCode.FAILED_PRECONDITION: HTTPStatus.BAD_REQUEST,
    StatusCode.UNAUTHENTICATED: HTTPStatus.UNAUTHORIZED,
    StatusCode.PERMISSION_DENIED: HTTPStatus.FORBIDDEN,
    StatusCode.RESOURCE_EXHAUSTED: HTTPStatus.TOO_MANY_REQUESTS,
    StatusCode.INTERNAL: HTTPStatus.INTERNAL_SERVER_ERROR,
    StatusCode.UNAVAILABLE: HTTPStatus.SERVICE_UNAVAILABLE,
    StatusCode.DEADLINE_EXCEEDED: HTTPStatus.GATEWAY_TIMEOUT,
}
"""The HTTP status of each gRPC code, as `google.rpc.Code` maps them."""

_SPECIFIC_STATUSES: dict[type[Exception], HTTPStatus] = {
    NotFoundError: HTTPStatus.NOT_FOUND,
    WrongVerbError: HTTPStatus.METHOD_NOT_ALLOWED,
    TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    WrongContentTypeError: HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
}
_HEADERS_BY_STATUS = {
    HTTPStatus.UNAUTHORIZED: {"www-authenticate": "Bearer"},
    HTTPStatus.METHOD_NOT_ALLOWED: {"allow": "POST"},
    HTTPStatus.TOO_MANY_REQUESTS: {"retry-after": "1"},
}


def status_of(error: Exception) -> HTTPStatus:
    return _SPECIFIC_STATUSES.get(type(error)) or STATUSES[code_of(error)]


def failure(error: Exception) -> JSONResponse:
    status = status_of(error)
    return JSONResponse(
        {"code": code_of(error).name, "message": details_of(error)}, status, _HEADERS_BY_STATUS.get(status)
    )
