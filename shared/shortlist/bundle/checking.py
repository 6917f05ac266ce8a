"""Checking a version before a person chooses it."""

from shortlist.buckets import BucketError
from shortlist.bundle.manifest import Manifest
from shortlist.bundle.shelf import Shelf
from shortlist.errors import InvalidInputError, UnavailableError
from shortlist.store import Store


def check_bundle(store: Store, version: int | None) -> None:
    """Refuse a version that no service could load. One that does not exist is for the registry to refuse."""
    for record in store.models.registry().models:
        if record.version == version:
            try:
                Shelf(store.settings).bundle(version, Manifest.parse(record.manifest)).check()
            except BucketError:
                raise
            except UnavailableError as error:
                fault = str(error).rpartition(": ")[0]
                raise InvalidInputError(f"{fault}: choose another version, or run `shortlist train`.") from None
