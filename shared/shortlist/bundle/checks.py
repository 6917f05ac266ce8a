"""Checking the registry's versions, before a person chooses one or is told that all is well."""

import json
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from shortlist.bundle.files import Bundle, DamagedBundleError
from shortlist.bundle.manifest import Manifest
from shortlist.bundle.repository import BundleRepository
from shortlist.data.records import ModelRecord, Registry
from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist.system.files import folder_checksums


class HeldBack(NamedTuple):
    version: int
    objection: str


def held_back(registry: Registry) -> HeldBack | None:
    """Return the newest version that the promotion gate objected to, unless it or a later one has been active."""
    last_served = max(registry.active or 0, registry.previous or 0)
    for model in reversed(registry.models):
        if model.version == registry.active or (model.version <= last_served and model is not registry.models[-1]):
            break
        if objection := _objection(model.manifest):
            return HeldBack(model.version, objection)
    return None


def read_manifest(record: ModelRecord) -> Manifest:
    """Parse a version's manifest. Raises `NotReadyError` for one that this release cannot read."""
    try:
        return Manifest.parse(record.manifest)
    except (ValueError, KeyError, TypeError):
        raise NotReadyError(
            f"The manifest of model version {record.version} cannot be read",
            "upgrade Shortlist if a newer release trained it, or else run `shortlist train`.",
        ) from None


def checked_bundle(settings: Settings, record: ModelRecord) -> Bundle:
    """Return a registered version's bundle, once each of its files has matched its checksum.

    Raises `DamagedBundleError` if one does not, `NotReadyError` if the manifest cannot be read, and `BucketError` in
    an outage, which says nothing about the bundle.
    """
    bundle = BundleRepository(settings).bundle(record.version, read_manifest(record))
    bundle.check()
    return bundle


def check_bundle(store: Store, version: int | None) -> None:
    """Refuse a version that no service could load. One that does not exist is for the registry to refuse."""
    for record in store.models.registry().models:
        if record.version == version:
            try:
                checked_bundle(store.settings, record)
            except DamagedBundleError as error:
                raise InvalidInputError(error.message, "choose another version, or run `shortlist train`.") from None


def is_whole_copy(record: ModelRecord, folder: Path) -> bool:
    """Return whether a folder holds every file of a version, in any bundle format, as it was written."""
    expected: dict[str, str] = json.loads(record.manifest).get("checksums", {})
    return expected.items() <= folder_checksums(folder).items()


@lru_cache(16)
def _objection(manifest: str) -> str | None:
    """Read loosely, so that a newer format has its say too. The gauges ask several times a second."""
    objection: str | None = json.loads(manifest).get("held_back")
    return objection
