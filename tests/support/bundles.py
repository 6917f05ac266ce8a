"""Publishes versions without training them."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psycopg
from pydantic import SecretStr

from shortlist.bundle.manifest import Manifest
from shortlist.bundle.repository import BundleRepository
from shortlist.settings import Settings
from shortlist.store import Store
from tests.support.postgres import PostgresCluster

_FILE = "rankers.horizon.txt"


def publish(settings: Settings, text: str) -> None:
    """By a trainer's steps, add a bundle of one file with this text, and prune all but it and the one before."""
    with Store.open(settings) as store:
        shelf, store_uuid, version = BundleRepository(settings), store.head().store_uuid, store.models.reserve()

        def sweep() -> None:
            shelf.sweep(store_uuid, {model.version for model in store.models.registry().models}, version)

        sweep()
        folder = shelf.bundle(version, Manifest.model_construct(store_uuid=store_uuid)).folder
        fields = {"store_uuid": store_uuid, "checksums": {_FILE: hashlib.sha256(text.encode()).hexdigest()}}
        folder.mkdir(parents=True)
        (folder / _FILE).write_text(text)
        (folder / "manifest.json").write_text(json.dumps(fields))
        if origin := shelf.bundle(version, Manifest.model_construct(**fields)).origin:
            origin.upload_folder(folder)
        store.models.publish(version, json.dumps(fields), np.ones((1, 1), np.float32), activate=True)
        store.models.prune(1)
        sweep()


def republish(store: Store, activate: bool = True, **changes: object) -> None:
    """Add the active version again under a new number, with these changes to the registry's manifest."""
    registry, version = store.models.registry(), store.models.reserve()
    (active,) = (model for model in registry.models if model.version == registry.active)
    (store.settings.bundles / str(version)).symlink_to(str(active.version))
    manifest = json.dumps(json.loads(active.manifest) | changes)
    store.models.publish(version, manifest, store.models.statistics(active.version), activate)


def contents_of(settings: Settings, other_home: Path | None = None) -> dict[int, str]:
    """The text of each registered version, as a service in this home or another finds it."""
    with Store.open(settings) as store:
        models = store.models.registry().models
    shelf, contents = BundleRepository(settings.model_copy(update={"home": other_home or settings.home})), {}
    for model in models:
        bundle = shelf.bundle(model.version, Manifest.model_construct(**json.loads(model.manifest)))
        bundle.check()
        contents[model.version] = ((bundle.origin or bundle.folder) / _FILE).read_bytes().decode()
    return contents


@contextmanager
def copy_of_database(cluster: PostgresCluster, settings: Settings, home: Path) -> Iterator[Settings]:
    """Settings for a copy with the same rows, as `pg_dump` makes one."""
    name, original = f"copy_{secrets.token_hex(6)}", settings.database_url.get_secret_value().rpartition("/")[2]
    with psycopg.connect(cluster.url(), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {original}")
    try:
        yield settings.model_copy(update={"home": home, "database_url": SecretStr(cluster.url(name))})
    finally:
        cluster.drop_database(cluster.url(name))
