"""Each method of an endpoint at `POST /v1/<its-name>`."""

import asyncio
import re
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from shortlist import limits
from shortlist_services.http import bodies
from shortlist_services.http.failures import NotFoundError, WrongVerbError, failure
from shortlist_services.runtime.endpoint import Endpoint
from shortlist_services.runtime.service import Method
from shortlist_services.telemetry.calls import REQUEST_ID, Call

_VERBS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


def path_of(method_name: str) -> str:
    return "/v1/" + re.sub("(?<!^)(?=[A-Z])", "-", method_name).lower()


def method_routes(endpoint: Endpoint) -> tuple[Route, Route]:
    """Return the methods' route, and one that answers a POST to any other path with the right ones."""
    methods = {path_of(method.name): method for method in endpoint.service.methods}

    async def serve(request: Request) -> Response:
        call, method = Call.arriving(request.headers), methods.get(request.scope["path"])
        try:
            if method is None:
                raise NotFoundError("There is no such method", f"choose from {', '.join(methods)}.")
            if request.method != "POST":
                raise WrongVerbError(f"{method.name} does not take {request.method}", "use POST, with a JSON body.")
            response = Response(await _answer(endpoint, method, call, request), media_type=bodies.JSON)
        except Exception as error:
            response = failure(error)
        response.headers[REQUEST_ID] = call.request_id
        return response

    return Route("/v1/{method:path}", serve, methods=_VERBS), Route("/{path:path}", serve, methods=["POST"])


async def _answer(endpoint: Endpoint, method: Method, call: Call, request: Request) -> bytes:
    """Return the answer's body. The event loop only moves bytes: parsing and printing run on the executor."""
    endpoint.admit(method, call)
    with endpoint.receiving(method, call):
        body = await bodies.read_body(
            request, bodies.JSON, limits.MESSAGE_BYTES, endpoint.executor_for(method).awaiting_message
        )

    def work() -> bytes:
        return bodies.render(endpoint.answer(method, call, partial(bodies.parse, method.request_type), body))

    return await asyncio.wrap_future(endpoint.executor_for(method).submit(work))
