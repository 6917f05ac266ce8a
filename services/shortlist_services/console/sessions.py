"""Signing in. The cookie is a signed expiry and not the key, because a browser sends it to every port of the host."""

import hmac
import time

from pydantic import SecretStr
from starlette.requests import Request
from starlette.responses import Response

from shortlist.statuses import UnauthenticatedError
from shortlist.store.keys import Scope, hash_key
from shortlist_services.runtime.access import KeyGuard

COOKIE = "shortlist_console"
SESSION_SECONDS = 12 * 60 * 60


class Sessions:
    """The key's hash signs, so every worker and replica accepts a session, and revoking the key ends it."""

    def __init__(self, guard: KeyGuard, secret: SecretStr | None) -> None:
        self._guard = guard
        self._secret = secret.get_secret_value() if secret else ""

    def check(self, request: Request) -> None:
        """Raise unless the API is open, or the request has an admin key or a session that one began."""
        try:
            self._guard.check(request.headers, Scope.ADMIN)
        except UnauthenticatedError:
            if not self._is_valid(request.cookies.get(COOKIE, "")):
                raise

    def begin(self, key: str, response: Response, secure: bool) -> None:
        self._guard.check({"authorization": f"Bearer {key}"}, Scope.ADMIN)
        ticket = self._ticket(hash_key(key), str(int(time.time()) + SESSION_SECONDS))
        response.set_cookie(COOKIE, ticket, SESSION_SECONDS, secure=secure, httponly=True, samesite="strict")

    def _is_valid(self, ticket: str) -> bool:
        until = ticket.partition(".")[0]
        genuine = (self._ticket(key_hash, until) for key_hash in self._guard.hashes(Scope.ADMIN))
        return any(hmac.compare_digest(ticket.encode(), one.encode()) for one in genuine) and int(until) > time.time()

    def _ticket(self, key_hash: str, until: str) -> str:
        return f"{until}.{hmac.digest((key_hash + self._secret).encode(), until.encode(), 'sha256').hex()}"
