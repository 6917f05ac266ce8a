"""Where a store's bundles are kept: in the home folder, or in a bucket with copies in the home folder.

Other stores, and copies of this one, may use the same home or bucket and count the same version numbers. So a folder is
called `<version>` if that name is free and `<version>-<suffix>` if not, the manifest in it says whose it is, and it is
removed only once no database claims it.
"""

import hashlib
import json
import re
import secrets
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from shortlist.bundle.claims import CLAIMS, Claims
from shortlist.bundle.files import MANIFEST, UNFINISHED, Bundle
from shortlist.bundle.manifest import Manifest
from shortlist.data.records import ModelRecord
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist.store.lineage import fingerprint_of
from shortlist.system.s3 import BucketError, Place, bucket_of

_NAME = re.compile(rf"(\d+)(-[0-9a-f]+)?({re.escape(UNFINISHED)})?")
_SUFFIX_BYTES = 6
_UNKNOWN_CLAIMANT = "unknown"
"""Holds what a bucket or a home had before its first claim, since the first to claim may be a copy."""


class _Identity(NamedTuple):
    """What tells a bundle from another of the same version number, in every bundle format."""

    store_uuid: str
    checksums: dict[str, str]

    @classmethod
    def parse(cls, manifest: str | bytes) -> "_Identity":
        fields: dict[str, Any] = dict(json.loads(manifest))
        return cls(fields.get("store_uuid", ""), fields.get("checksums", {}))

    @classmethod
    def read(cls, folder: Path | Place) -> "_Identity | None":
        """Return a folder's identity, or None if it is missing, unfinished or damaged, or is a service's copy."""
        try:
            return cls.parse((folder / MANIFEST).read_bytes())
        except (OSError, ValueError, TypeError):
            return None

    def long_name(self, version: int) -> str:
        digest = hashlib.sha256(json.dumps(self.checksums, sort_keys=True).encode()).digest()
        return f"{version}-{digest[:_SUFFIX_BYTES].hex()}"


class BundleRepository:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def bundle(self, version: int, manifest: Manifest) -> Bundle:
        """Return a version's bundle.

        A bundle that is yet to be written, and so has no checksums, is given a free folder.
        """
        if not manifest.checksums:
            return Bundle(self.free_folder(version), manifest)
        identity = _Identity(manifest.store_uuid, manifest.checksums)
        bucket = bucket_of(self._settings, manifest.store_uuid)
        find_origin = partial(_origin, bucket, version, identity) if bucket else None
        return Bundle(self._folder(version, identity), manifest, find_origin)

    def places(self, model: ModelRecord) -> tuple[Path, Place | None]:
        """Return where a registered version belongs in the home and in the bucket, whatever its format."""
        identity = _Identity.parse(model.manifest)
        bucket = bucket_of(self._settings, identity.store_uuid)
        return self._folder(model.version, identity), bucket and _origin(bucket, model.version, identity)

    def free_folder(self, version: int) -> Path:
        folder = self._settings.bundles / str(version)
        if folder.exists() or folder.with_suffix(UNFINISHED).exists():
            return folder.with_name(f"{version}-{secrets.token_hex(_SUFFIX_BYTES)}")
        return folder

    def own_folders(self, store_uuid: str) -> list[Path]:
        """Return the folders in the home that no other database needs."""
        try:
            self._protect_home(store_uuid)
        except OSError:  # Without a claim, nothing tells whose they are.
            return []
        return self._unclaimed_folders(store_uuid, self._home_claimant)

    def drop_copies(self, store_uuid: str, registered: Collection[int]) -> None:
        """Remove this machine's copies of pruned versions, since no trainer may ever come by to do that."""
        if self._settings.bundles_url:
            _remove_spare(self._unclaimed_folders(store_uuid, None), registered, max(registered))

    def check_bucket(self, store_uuid: str) -> None:
        if bucket := bucket_of(self._settings, store_uuid):
            bucket.check_bucket()

    def sweep(self, store_uuid: str, kept: Collection[int], newest: int) -> None:
        """Claim the kept versions and the newest. Remove the rest up to the newest, unless another claims them."""
        _remove_spare(self.own_folders(store_uuid), kept, newest)
        with suppress(OSError):  # A full disk is reported by the writing of the bundle.
            self._protect_home(store_uuid)
            self._home_claims(store_uuid).write(self._home_claimant, {*kept, newest})
        if bucket := bucket_of(self._settings, store_uuid):
            with suppress(BucketError):  # What is left now goes with the next sweep.
                unclaimed = self._unclaimed_names(bucket)
                Claims(bucket / CLAIMS).write(self._claimant, {*kept, newest})
                for name in unclaimed:
                    if _is_spare(name, kept, newest):
                        (bucket / name).remove_folder()

    def claim_served(self, store_uuid: str, versions: set[int]) -> None:
        """Claim a service's versions, for a copy that has not trained. Raises `OSError` or `BucketError`."""
        if bucket := bucket_of(self._settings, store_uuid):
            self._protect_bucket(bucket)
            Claims(bucket / CLAIMS).cover(self._claimant, versions)
        elif self._settings.database_url:
            self._protect_home(store_uuid)
            self._home_claims(store_uuid).cover(self._home_claimant, versions)

    def claim_in_home(self, store_uuid: str, versions: Iterable[int]) -> None:
        """Claim the bundles that a restore puts in the home, or they would pass for those of an unknown database."""
        if self._is_home_shared:
            self._home_claims(store_uuid).write(self._home_claimant, set(versions))

    def claim_in_bucket(self, store_uuid: str, versions: Iterable[int]) -> None:
        """Claim the bundles that a restore uploads."""
        if bucket := bucket_of(self._settings, store_uuid):
            Claims(bucket / CLAIMS).write(self._claimant, set(versions))

    def give_up(self, store_uuid: str) -> None:
        """Withdraw the claims of a store that a restore has replaced, and remove from the bucket what it alone had."""
        self._home_claims(store_uuid).withdraw(self._home_claimant)
        if bucket := bucket_of(self._settings, store_uuid):
            with suppress(BucketError):  # Nothing of ours reads what is left.
                for name in self._unclaimed_names(bucket):
                    (bucket / name).remove_folder()
                Claims(bucket / CLAIMS).withdraw(self._claimant)

    @cached_property
    def _claimant(self) -> str:
        with Store.open(self._settings, create=False) as store:
            return fingerprint_of(store.database, self._settings.home)

    @property
    def _home_claimant(self) -> str:
        """Return this database's name in the home's claims. A home has one SQLite file, which moves with it."""
        return self._claimant if self._settings.database_url else "sqlite"

    @property
    def _is_home_shared(self) -> bool:
        """Return whether the home may hold the only bundles of another database with the same UUID."""
        return bool(self._settings.database_url) and not self._settings.bundles_url

    def _protect_home(self, store_uuid: str) -> None:
        """Give the store's bundles in the home to the unknown claimant, if there is no claim yet."""
        claims = self._home_claims(store_uuid)
        if not self._is_home_shared or claims.read():
            return
        versions = {
            version
            for folder in self._settings.bundles.glob("*")
            if (version := _version_of(folder.name)) is not None
            and (identity := _Identity.read(folder))
            and identity.store_uuid == store_uuid
        }
        if versions:
            claims.write(_UNKNOWN_CLAIMANT, versions)

    def _home_claims(self, store_uuid: str) -> Claims:
        return Claims(self._settings.home / CLAIMS / store_uuid)

    def _folder(self, version: int, identity: _Identity) -> Path:
        usual = self._settings.bundles / str(version)
        for folder in usual, *usual.parent.glob(f"{version}-*"):
            if folder.suffix != UNFINISHED and _Identity.read(folder) == identity:
                return folder
        if self._settings.bundles_url or _Identity.read(usual):
            return usual.with_name(identity.long_name(version))
        return usual

    def _unclaimed_folders(self, store_uuid: str, claimant: str | None) -> list[Path]:
        of_copies = self._home_claims(store_uuid).of_others(claimant)
        strangers = [folder for folder in (self._settings.home / CLAIMS).glob("*") if folder.name != store_uuid]
        of_anyone = of_copies.union(*(Claims(folder).of_others(None) for folder in strangers))
        unclaimed = []
        for folder in self._settings.bundles.glob("*"):
            version, identity = _version_of(folder.name), _Identity.read(folder)
            if version is None or (identity and identity.store_uuid != store_uuid):
                continue
            if version not in (of_copies if identity else of_anyone):
                unclaimed.append(folder)
        return unclaimed

    def _unclaimed_names(self, bucket: Place) -> list[str]:
        """Return the folders in the bucket that no other database needs."""
        versions = self._protect_bucket(bucket)
        claimed = Claims(bucket / CLAIMS).of_others(self._claimant)
        return [name for name, version in versions.items() if version not in claimed]

    @staticmethod
    def _protect_bucket(bucket: Place) -> dict[str, int]:
        """Give the bucket's bundles to the unknown claimant, if there is no claim yet. Returns each one's version."""
        names = {file.parts[0] for file in bucket.files()}
        versions = {name: version for name in names if (version := _version_of(name)) is not None}
        if versions and CLAIMS not in names:
            Claims(bucket / CLAIMS).write(_UNKNOWN_CLAIMANT, set(versions.values()))
        return versions


def _origin(bucket: Place, version: int, identity: _Identity) -> Place:
    """Return a version's folder in the bucket.

    Trainers claim a version before they upload it, so of two that have the same one, at most one sees no rival.
    """
    usual, other = bucket / version, bucket / identity.long_name(version)
    if _Identity.read(usual) == identity:
        return usual
    claimants = sum(version in versions for versions in Claims(bucket / CLAIMS).read().values())
    return other if claimants > 1 or other.files() else usual


def _version_of(name: str) -> int | None:
    return int(found[1]) if (found := _NAME.fullmatch(name)) else None


def _is_spare(name: str, kept: Collection[int], newest: int) -> bool:
    version = _version_of(name)
    return version is not None and version <= newest and (version not in kept or name.endswith(UNFINISHED))


def _remove_spare(folders: Iterable[Path], kept: Collection[int], newest: int) -> None:
    for folder in folders:
        if _is_spare(folder.name, kept, newest):
            shutil.rmtree(folder, ignore_errors=True)
