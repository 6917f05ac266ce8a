"""Checking the registry's versions, before a person chooses one or is told that all is well."""

import json
from functools import lru_cache
from typing import NamedTuple

from shortlist.bundle.manifest import Manifest
from shortlist.bundle.repository import BundleRepository
from shortlist.data.records import ModelRecord, Registry
from shortlist.errors import InvalidInputError, NotReadyError, UnavailableError
from shortlist.store import Store
from shortlist.system.s3 import BucketError


class HeldBack(NamedTuple):
    version: int
    objection: str


def held_back(registry: Registry) -> HeldBack | None:
    """The newest version, if the promotion gate objected to it and it is not active."""
    if not registry.models or (newest := registry.models[-1]).version == registry.active:
        return None
    objection = _objection(newest.manifest)
    return HeldBack(newest.version, objection) if objection else None


def read_manifest(record: ModelRecord) -> Manifest:
    """Raises `NotReadyError` for one that this release cannot read."""
    try:
        return Manifest.parse(record.manifest)
    except (ValueError, KeyError, TypeError):
        raise NotReadyError(
            f"The manifest of model version {record.version} cannot be read",
            "upgrade Shortlist if a newer release trained it, or else run `shortlist train`.",
        ) from None


def check_bundle(store: Store, version: int | None) -> None:
    """Refuse a version that no service could load. One that does not exist is for the registry to refuse."""
    for record in store.models.registry().models:
        if record.version == version:
            try:
                BundleRepository(store.settings).bundle(version, read_manifest(record)).check()
            except BucketError:
                raise
            except UnavailableError as error:
                raise InvalidInputError(error.message, "choose another version, or run `shortlist train`.") from None


@lru_cache(1)
def _objection(manifest: str) -> str | None:
    """Read loosely, so that a newer format has its say too. The gauges ask several times a second."""
    objection: str | None = json.loads(manifest).get("held_back")
    return objection
