"""API keys. Only a key's hash is stored."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from hashlib import sha256

from sqlalchemy import insert, select, update

from shortlist import limits
from shortlist.data.times import wall_clock
from shortlist.errors import InvalidInputError
from shortlist.store import tables
from shortlist.store.database import Database
from shortlist.store.writing import writing

_PREFIX = "slk"
"""Lets a person, or a secret scanner, tell what a key is for."""

_keys = tables.api_keys.c


class Scope(StrEnum):
    """Each allows all that the ones before it do."""

    READ = "read"
    WRITE = "write"
    ADMIN = "admin"

    def allows(self, needed: "Scope") -> bool:
        return list(Scope).index(self) >= list(Scope).index(needed)


@dataclass(frozen=True, slots=True)
class KeyRecord:
    id: str
    scope: Scope
    name: str
    created_at: int
    revoked_at: int | None = None


def hash_key(secret: str) -> str:
    """Return a key's SHA-256. A key has 256 random bits, so a slow hash would add nothing but latency."""
    return sha256(secret.encode(errors="replace")).hexdigest()


class ApiKeys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, scope: Scope, name: str = "") -> tuple[KeyRecord, str]:
        """Create a key, and return its record and its secret, which cannot be had again."""
        if name:
            limits.check_id("The key's name", name)
        record = KeyRecord(secrets.token_hex(4), Scope(scope), name, wall_clock())
        secret = f"{_PREFIX}_{record.id}_{secrets.token_hex(32)}"
        with writing(self._database) as write:
            row = asdict(record) | {"scope": record.scope.value, "hash": hash_key(secret)}
            write.connection.execute(insert(tables.api_keys), row)
            write.counters.revision = write.revision
        return record, secret

    def list(self) -> Sequence[KeyRecord]:
        """Return the keys, oldest first, with the revoked ones."""
        with self._database.reading() as connection:
            rows = connection.execute(select(tables.api_keys).order_by(_keys.created_at))
            return [KeyRecord(row.id, Scope(row.scope), row.name, row.created_at, row.revoked_at) for row in rows]

    def revoke(self, key_id: str) -> None:
        """Revoke a key. Safe to repeat."""
        with writing(self._database) as write:
            key = write.connection.execute(select(_keys.revoked_at).where(_keys.id == key_id)).first()
            if key is None:
                # What was given is not repeated, because it may be a key itself.
                raise InvalidInputError("No key has that id", "see the ids with `shortlist keys list`.")
            if key.revoked_at is None:
                write.connection.execute(
                    update(tables.api_keys).where(_keys.id == key_id), {"revoked_at": wall_clock()}
                )
                write.counters.revision = write.revision

    def scopes(self) -> dict[str, Scope] | None:
        """Return the scope of each valid key, by its hash. None if no key was ever made, which leaves the API open."""
        with self._database.reading() as connection:
            rows = connection.execute(select(_keys.hash, _keys.scope, _keys.revoked_at)).all()
        return {row.hash: Scope(row.scope) for row in rows if row.revoked_at is None} if rows else None
