"""Where a store's bundles are kept: in the home folder, or in a bucket with copies in the home folder."""

import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import PurePath

from shortlist.buckets import BucketError, bucket_of
from shortlist.bundle.files import Bundle
from shortlist.bundle.manifest import Manifest
from shortlist.settings import Settings


class Shelf:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def bundle(self, version: int, manifest: Manifest) -> Bundle:
        bucket = bucket_of(self._settings, manifest.store_uuid)
        return Bundle(self._settings.bundles / str(version), manifest, bucket and bucket / version)

    def for_serving(self, version: int, registered: Mapping[int, Manifest]) -> Bundle:
        """Also drops this machine's copies of pruned versions, since no trainer may ever come by to do that."""
        if self._settings.bundles_url:
            self._sweep_home(registered, max(registered))
        return self.bundle(version, registered[version])

    def check_bucket(self, store_uuid: str) -> None:
        if bucket := bucket_of(self._settings, store_uuid):
            bucket.check_bucket()

    def sweep(self, store_uuid: str, kept: Collection[int], newest: int) -> None:
        """Remove every version up to the newest, whole or not, but for those that are kept."""
        self._sweep_home(kept, newest)
        if bucket := bucket_of(self._settings, store_uuid):
            with suppress(BucketError):  # What is left now goes with the next sweep.
                for name in {file.parts[0] for file in bucket.files()}:
                    if _is_spare(name, kept, newest):
                        (bucket / name).remove_folder()

    def _sweep_home(self, kept: Collection[int], newest: int) -> None:
        for folder in self._settings.bundles.glob("[0-9]*"):
            if _is_spare(folder.name, kept, newest):
                shutil.rmtree(folder, ignore_errors=True)


def _is_spare(name: str, kept: Collection[int], newest: int) -> bool:
    number = PurePath(name).stem
    return name not in map(str, kept) and number.isdecimal() and int(number) <= newest
