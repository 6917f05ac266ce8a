"""The console's paths, and the way of every request to them: the origin, an executor, the session, the page."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from functools import partial
from http import HTTPStatus
from typing import TypeVar

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Route

from shortlist.errors import ShortlistError
from shortlist.statuses import PermissionDeniedError, UnauthenticatedError
from shortlist.store.demo_mark import SIMULATED, holds_demo
from shortlist_services.console.pages import experiments, items, models, overview, users
from shortlist_services.console.rendering import render, static_files
from shortlist_services.console.sessions import COOKIE, Sessions
from shortlist_services.console.site import Page, Site
from shortlist_services.http.bodies import read_body
from shortlist_services.http.failures import NotFoundError
from shortlist_services.http.origins import is_from_own_page
from shortlist_services.runtime.access import KeyGuard
from shortlist_services.runtime.executors import BoundedExecutor
from shortlist_services.telemetry.calls import Call, current_call
from shortlist_services.telemetry.logs import log

PAGES: dict[str, Callable[[Site, QueryParams], Page]] = {
    "/": overview.overview,
    "/users": users.users,
    "/visitor": users.visitor,
    "/items": items.items,
    "/models": models.models,
    "/models/compare": models.compare,
    "/models/confirm": models.confirm,
    "/experiments": experiments.experiments,
}
ACTIONS: dict[str, Callable[[Site, QueryParams], None]] = {
    "/models/activate": models.activate,
    "/models/unpin": models.unpin,
}

_THREADS, _QUEUE = 2, 16
"""The console has its own executor, so that a slow page takes no thread from the API."""
_FORM, _MAX_FORM_BYTES = "application/x-www-form-urlencoded", 64 * 1024

_Result = TypeVar("_Result")
_Handler = Callable[[Request], Awaitable[Response]]


class Console:
    def __init__(self, site: Site, guard: KeyGuard) -> None:
        self._site = site
        self._guard = guard
        self._sessions = Sessions(guard, site.store.database)
        self._executor = BoundedExecutor("pages", _THREADS, _QUEUE)

    def routes(self) -> list[BaseRoute]:
        forms = dict.fromkeys(ACTIONS, self._act) | {"/sign-in": self._sign_in, "/sign-out": self._sign_out}
        return [
            *(Route(f"/static/{name}", response, methods=["GET"]) for name, response in static_files().items()),
            *(Route(path, partial(self._serve, handler), methods=["POST"]) for path, handler in forms.items()),
            Route("/{path:path}", partial(self._serve, self._show)),
        ]

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)

    async def _serve(self, handler: _Handler, request: Request) -> Response:
        call = Call.arriving(request.headers)
        current_call.set(call)
        try:
            response = await handler(request)
        except Exception as error:
            if not isinstance(error, ShortlistError):
                log.exception("A page of the console failed.")
            response = self._render(request, Page("problem", {}, error))
        response.headers["x-request-id"] = call.request_id
        return response

    async def _show(self, request: Request) -> Response:
        path = request.scope["path"]

        def show() -> Response:
            try:
                self._sessions.check(request)
            except UnauthenticatedError as error:
                then = f"{path}?{request.query_params}".removesuffix("?")
                return self._render(request, Page("sign_in", {"then": then, "tried": False}, error))
            if path not in PAGES:
                raise NotFoundError("There is no such page", "choose one from the menu.")
            page = PAGES[path](self._site, request.query_params)
            return self._render(request, page, simulated=holds_demo(self._site.store, SIMULATED))

        return await self._on_executor(show)

    async def _act(self, request: Request) -> Response:
        form = await _read_form(request)

        def act() -> Response:
            self._sessions.check(request)
            ACTIONS[request.scope["path"]](self._site, form)
            return RedirectResponse("/models", HTTPStatus.SEE_OTHER)

        return await self._on_executor(act)

    async def _sign_in(self, request: Request) -> Response:
        form = await _read_form(request)
        then = form["then"] if form.get("then", "").partition("?")[0] in PAGES else "/"
        response = RedirectResponse(then, HTTPStatus.SEE_OTHER)
        # Behind a proxy that ends TLS, only the browser knows the scheme.
        secure = request.headers.get("origin", f"{request.scope['scheme']}:").startswith("https:")
        try:
            await self._on_executor(partial(self._sessions.begin, form.get("key", "").strip(), response, secure))
        except (UnauthenticatedError, PermissionDeniedError) as error:
            return self._render(request, Page("sign_in", {"then": then, "tried": True}, error))
        return response

    async def _sign_out(self, request: Request) -> Response:
        await _read_form(request)
        response = RedirectResponse("/", HTTPStatus.SEE_OTHER)
        await self._on_executor(partial(self._sessions.end, request, response))
        return response

    async def _on_executor(self, job: Callable[[], _Result]) -> _Result:
        self._executor.check_room()
        return await asyncio.wrap_future(self._executor.submit(copy_context().run, job))

    def _render(self, request: Request, page: Page, simulated: bool = False) -> Response:
        signed_in = not self._guard.is_open and COOKIE in request.cookies and page.template != "sign_in"
        return render(page, path=request.scope["path"], signed_in=signed_in, simulated=simulated)


async def _read_form(request: Request) -> QueryParams:
    """Return a form's fields. Any page can submit one, so it is not enough that the browser names no other origin."""
    if not is_from_own_page(request.headers):
        raise PermissionDeniedError("The form did not come from a page of this console", "load the page again.")
    return QueryParams(await read_body(request, _FORM, _MAX_FORM_BYTES))
