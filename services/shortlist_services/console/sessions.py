"""Signing in. The cookie is a random token and not the key, because a browser sends it to every port of the host."""

from starlette.requests import Request
from starlette.responses import Response

from shortlist.data.times import SECOND, wall_clock
from shortlist.statuses import UnauthenticatedError
from shortlist.store.console_sessions import ConsoleSessions
from shortlist.store.database import Database
from shortlist.store.keys import Scope
from shortlist_services.runtime.access import KeyGuard

COOKIE = "shortlist_console"
SESSION_SECONDS = 12 * 60 * 60


class Sessions:
    """Sessions, kept in the store so that all workers and replicas agree on them. Each method may wait on the store."""

    def __init__(self, guard: KeyGuard, database: Database) -> None:
        self._guard = guard
        self._stored = ConsoleSessions(database)

    def check(self, request: Request) -> None:
        """Raise unless the API is open, or the request has an admin key or a session that one began."""
        try:
            self._guard.check(request.headers, Scope.ADMIN)
        except UnauthenticatedError:
            if not self._valid_token(request):
                raise

    def begin(self, key: str, response: Response, secure: bool) -> None:
        """Begin a session for an admin key. An open API gives none, since it could outlast the API's being closed."""
        was_open = self._guard.is_open
        self._guard.check({"authorization": f"Bearer {key}"}, Scope.ADMIN)
        if not was_open:
            token = self._stored.begin(key, wall_clock() + SESSION_SECONDS * SECOND)
            response.set_cookie(COOKIE, token, SESSION_SECONDS, secure=secure, httponly=True, samesite="strict")

    def end(self, request: Request, response: Response) -> None:
        if token := self._valid_token(request):  # Or else anyone could take the store's write lock.
            self._stored.end(token)
        response.delete_cookie(COOKIE)

    def _valid_token(self, request: Request) -> str | None:
        token = request.cookies.get(COOKIE)
        return token if token and self._stored.is_valid(token) else None
