"""What is known of the call in progress, for the hops that it makes and the lines that it logs."""

import math
import random
import re
import time
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass

REQUEST_ID = "x-request-id"

Headers = Mapping[str, str | bytes]

_VALID_REQUEST_ID = re.compile(r"[\w.:/=+-]{1,128}", re.ASCII)
# Its own generator, so that seeding the global one cannot make two processes repeat each other's ids.
_random = random.Random()


def new_id() -> str:
    """Return an id that is unique, but no secret."""
    return f"{_random.getrandbits(128):032x}"


@dataclass(slots=True)
class Call:
    request_id: str
    headers: Headers
    arrived: float
    """When it arrived, by `time.monotonic`, as is the deadline."""
    deadline: float = math.inf

    @classmethod
    def arriving(cls, headers: Headers) -> "Call":
        """Return a call that arrives now. The caller's request id is kept, so that their logs join ours."""
        given = headers.get(REQUEST_ID)
        request_id = given if isinstance(given, str) and _VALID_REQUEST_ID.fullmatch(given) else new_id()
        return cls(request_id, headers, time.monotonic())


current_call: ContextVar[Call] = ContextVar("current_call")
