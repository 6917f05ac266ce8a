"""Keeps out the pages of other sites, which a browser would otherwise let reach a server on its own machine."""

import ipaddress
from collections.abc import Collection
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from shortlist.statuses import PermissionDeniedError
from shortlist_services.http.failures import failure
from shortlist_services.runtime.access import KeyGuard


class OwnOriginOnly:
    """ASGI middleware. Programs send neither `Origin` nor `Sec-Fetch-Site`, and a page can forge neither."""

    def __init__(self, app: ASGIApp, guard: KeyGuard, hosts: Collection[str]) -> None:
        self._app = app
        self._guard = guard
        self._hosts = {"localhost", *map(_name_in, hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, headers = self._app, Headers(scope=scope)
        if self._guard.is_open and not self._is_own_name(_name_in(headers.get("host", "localhost"))):
            refusal = "A server without API keys does not answer to this Host: add the name to serving.http_hosts."
            app = failure(PermissionDeniedError(refusal))
        elif _is_from_another_site(scope["method"], headers):
            app = failure(PermissionDeniedError("A page of another Origin may not call", "call from your own server."))
        await app(scope, receive, send)

    def _is_own_name(self, name: str) -> bool:
        """Return whether a host is a listed name or an IP address. Any other name may be DNS rebinding."""
        if name in self._hosts:
            return True
        with suppress(ValueError):
            ipaddress.ip_address(name)
            return True
        return False


def is_from_own_page(headers: Headers) -> bool:
    """Return whether a request is same-origin: by `Sec-Fetch-Site` if it is sent, as a proxy may change `Host`."""
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] == "same-origin"
    return "origin" in headers and headers["origin"].partition("://")[2].lower() == headers.get("host", "").lower()


def _is_from_another_site(verb: str, headers: Headers) -> bool:
    if "origin" not in headers:
        follows_a_link = verb == "GET" and headers.get("sec-fetch-dest") == "document"
        if follows_a_link or headers.get("sec-fetch-site", "none") == "none":
            return False
    return not is_from_own_page(headers)


def _name_in(host: str) -> str:
    """Return a host without the port, or the brackets of an IPv6 address."""
    return (host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]).lower()
