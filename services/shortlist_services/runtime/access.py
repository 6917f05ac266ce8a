"""Who may call what: API keys at the gateway, and a shared secret behind it."""

import hmac
import time
from collections.abc import Mapping
from functools import cache
from typing import Protocol

from pydantic import SecretStr

from shortlist.errors import InvalidInputError, UnavailableError
from shortlist.statuses import PermissionDeniedError, UnauthenticatedError
from shortlist.store import Store
from shortlist.store.keys import Scope, hash_key
from shortlist_services.telemetry.calls import Headers

KEY_REFRESH_SECONDS = 0.25
"""Short enough that a script can make a key and use it with hardly a pause."""
STALE_KEYS_SECONDS = 10.0
"""A gateway that could not read the keys for this long admits nobody, since any of them may have been revoked."""

_allows = cache(Scope.allows)


class Guard(Protocol):
    def check(self, headers: Headers, need: Scope) -> None:
        """Raise unless the call may go on. This never waits."""


class KeyGuard:
    """Checks API keys, once the first has been made. Its owner must call `refresh` every `KEY_REFRESH_SECONDS`."""

    def __init__(self, store: Store, exposed: bool) -> None:
        self._store = store
        self._closed = False
        self._scopes: Mapping[str, Scope] = {}
        self.refresh()
        if exposed and not self._closed:
            raise InvalidInputError(
                "The gateway listens off loopback only once there is an API key",
                "make one with `shortlist keys create --scope read`, or pass --insecure to let anyone call it.",
            )

    @property
    def is_open(self) -> bool:
        return not self._closed

    def refresh(self) -> None:
        scopes = self._store.keys.scopes()
        self._scopes = scopes or {}
        self._closed = self._closed or scopes is not None
        self._read_at = time.monotonic()

    def check(self, headers: Headers, need: Scope) -> None:
        if time.monotonic() - self._read_at > STALE_KEYS_SECONDS:
            raise UnavailableError("The gateway cannot read the API keys", "check that the database is running.")
        if not self._closed:
            return
        key = _bearer(headers)
        if not key:
            raise UnauthenticatedError("This server needs an API key: send `authorization: Bearer <key>`.")
        scope = self._scopes.get(hash_key(key))
        if scope is None:
            raise UnauthenticatedError("The API key is unknown or revoked", "make one with `shortlist keys create`.")
        if not _allows(scope, need):
            raise PermissionDeniedError(f"The API key has the scope {scope}", f"use one made with `--scope {need}`.")


class SecretGuard:
    """Admits only callers that show the services' shared secret."""

    def __init__(self, secret: SecretStr) -> None:
        self._secret = secret.get_secret_value().encode()

    def check(self, headers: Headers, need: Scope) -> None:
        if not hmac.compare_digest(_bearer(headers).encode(errors="replace"), self._secret):
            raise UnauthenticatedError(
                "The secret is wrong", "give all four services one SHORTLIST_SERVING__SECRET, or one home folder."
            )


def _bearer(headers: Headers) -> str:
    scheme, _, token = str(headers.get("authorization", "")).partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
