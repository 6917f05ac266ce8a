"""All that the HTTP port serves."""

from collections.abc import Callable, Collection, Sequence

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route, Router
from starlette.types import ASGIApp

from shortlist.errors import ShortlistError, UnavailableError
from shortlist.store.keys import Scope
from shortlist_services.http.failures import failure
from shortlist_services.http.methods import method_routes
from shortlist_services.http.openapi import openapi_document
from shortlist_services.http.origins import OwnOriginOnly
from shortlist_services.runtime.access import KeyGuard
from shortlist_services.runtime.endpoint import Endpoint


def http_app(
    endpoint: Endpoint,
    guard: KeyGuard,
    hosts: Collection[str],
    is_healthy: Callable[[], bool],
    is_ready: Callable[[], bool],
    pages: Sequence[BaseRoute],
) -> ASGIApp:
    """Return the ASGI app. As over gRPC, health needs no key and the description of the API does."""
    document = openapi_document(endpoint.service)

    async def describe(request: Request) -> Response:
        try:
            guard.check(request.headers, Scope.READ)
        except ShortlistError as error:
            return failure(error)
        return JSONResponse(document)

    async def readiness(_: Request) -> Response:
        if is_ready():
            return JSONResponse({"status": "SERVING"})
        return failure(
            UnavailableError(
                "The gateway is not in step with the database, has no model loaded, or has a full disk",
                "run `shortlist status`.",
            )
        )

    async def health(request: Request) -> Response:
        if is_ready() and not is_healthy():
            return failure(UnavailableError("No item can be recommended", "upsert some that are shown and available."))
        return await readiness(request)

    methods, catch_all = method_routes(endpoint)
    probes = Route("/healthz", health), Route("/readyz", readiness)
    routes = [methods, Route("/openapi.json", describe), *probes, *pages, catch_all]
    return OwnOriginOnly(Router(routes, redirect_slashes=False), guard, hosts)
