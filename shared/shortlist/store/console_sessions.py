"""Who is signed in to the console. Only a token's hash is stored, so reading the database lets nobody in."""

import secrets

from sqlalchemy import delete, insert, select

from shortlist.data.times import wall_clock
from shortlist.store import tables
from shortlist.store.database import Database
from shortlist.store.keys import hash_key

_sessions, _keys = tables.console_sessions.c, tables.api_keys.c


class ConsoleSessions:
    """Nothing follows these rows, so their writes take no revision."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, key: str, expires_at: int) -> str:
        """Return the token of a new session for an API key that the caller has checked. Expired ones are removed."""
        token = secrets.token_urlsafe(32)
        with self._database.writing() as connection:
            connection.execute(delete(tables.console_sessions).where(_sessions.expires_at <= wall_clock()))
            key_id = connection.scalar(select(_keys.id).where(_keys.hash == hash_key(key)))
            row = {"token_hash": hash_key(token), "key_id": key_id, "expires_at": expires_at}
            connection.execute(insert(tables.console_sessions), row)
        return token

    def is_valid(self, token: str) -> bool:
        """Return whether the session has neither ended nor expired, and its key has not been revoked."""
        session = select(_sessions.key_id).join(tables.api_keys, _keys.id == _sessions.key_id)
        valid = _sessions.token_hash == hash_key(token), _sessions.expires_at > wall_clock(), _keys.revoked_at.is_(None)
        with self._database.reading() as connection:
            return connection.scalar(session.where(*valid)) is not None

    def end(self, token: str) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(tables.console_sessions).where(_sessions.token_hash == hash_key(token)))
