"""Bodies: reading one within the limits, and protobuf's JSON mapping with the protos' own field names."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message
from starlette.requests import ClientDisconnect, Request

from shortlist import limits
from shortlist.errors import InvalidInputError
from shortlist.statuses import DeadlineExceededError
from shortlist_services.http.failures import TooLargeError, WrongContentTypeError
from shortlist_services.runtime import endpoint
from shortlist_services.runtime.executors import Cancel

JSON = "application/json"

_MAX_LIST = max(limits.BATCH_ROWS, limits.EXCLUDED_ITEMS)
_to_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


async def read_body(
    request: Request,
    content_type: str,
    limit: int,
    awaiting: Callable[[Cancel], AbstractContextManager[object]] = nullcontext,
) -> bytes:
    """Return the whole body. `awaiting` is entered for the wait, and is given a way to end that early."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != content_type:
        raise WrongContentTypeError(f"The body's type is not the one taken here: send `content-type: {content_type}`.")
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise WrongContentTypeError("The body has a content-encoding", "send it uncompressed.")
    _check_length(int(request.headers.get("content-length", 0)), limit)
    body = bytearray()
    try:
        async with asyncio.timeout(endpoint.MAX_MESSAGE_SECONDS) as timeout:
            with awaiting(partial(asyncio.get_running_loop().call_soon_threadsafe, _expire, timeout)):
                async for part in request.stream():
                    body += part
                    _check_length(len(body), limit)
    except TimeoutError:
        raise DeadlineExceededError("The body took too long to arrive", "send it again.") from None
    except ClientDisconnect:
        raise InvalidInputError("The connection closed before the whole body had arrived", "send it again.") from None
    return bytes(body)


def parse(kind: type[Message], body: bytes) -> Message:
    fields = _parse_object(body)
    try:
        return json_format.ParseDict(fields, kind())
    except Exception as error:  # On odd input it also raises Python's own errors, of many kinds.
        raise InvalidInputError(f"The body is not a {kind.DESCRIPTOR.name}: {_describe_parse_error(error)}.") from None


def render(message: Message) -> bytes:
    """Return a message as JSON. Defaults are spelt out, so that `personalized` is false rather than missing."""
    fields = json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    return _to_json(fields).encode()


def _expire(timeout: asyncio.Timeout) -> None:
    with suppress(RuntimeError):  # The body has arrived meanwhile.
        timeout.reschedule(0)


def _check_length(length: int, limit: int) -> None:
    if length > limit:
        raise TooLargeError(f"The body is over the limit of {limit:,} bytes", "send less.")


def _parse_object(body: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(body.decode("utf-8-sig"), object_pairs_hook=_checked_object)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"The body is not JSON in UTF-8 ({error})", "send an object, such as {}.") from None
    if not isinstance(fields, dict):
        raise InvalidInputError("The body is not a JSON object", "send one, such as {}.")
    return fields


def _checked_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("an object names a field twice")
    for name, value in pairs:
        # Protobuf reads JSON in Python, and would spend many seconds on a list that is then refused for its length.
        if isinstance(value, list) and len(value) > _MAX_LIST:
            raise InvalidInputError(f"{name} has {len(value):,} entries, and no list may pass {_MAX_LIST:,}.")
    return fields


def _describe_parse_error(error: Exception) -> str:
    """Return protobuf's error on one line, with the field names that the docs use."""
    message, _, known = str(error).partition("\n Available Fields(except extensions): ")
    message = re.sub(r"Failed to parse (\w+) field", r"in \1", message).rstrip(".")
    message = re.sub(r"expected string or bytes-like object.*", "a text is needed, so put it in quotes", message)
    names = [re.sub("([A-Z])", r"_\1", name).lower() for name in re.findall(r"\w+", known)]
    return f"{message}; the known ones are {', '.join(names)}" if names else message
