import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pytest
from sqlalchemy import insert, select

from shortlist.backup import back_up, restore, restoring
from shortlist.bundle.repository import BundleRepository
from shortlist.data.records import Event, ItemChange, UserChange
from shortlist.data.times import HOUR, wall_clock
from shortlist.errors import InvalidInputError
from shortlist.settings import load_settings
from shortlist.store import Store, bulk, tables
from shortlist.store.keys import Scope, hash_key
from shortlist.store.writing import writing
from tests.store.contents import assert_profiles_match_the_events, facts, history, imported, profile, user_ids

EVENTS = [Event(user, item, "view", time) for time, user in enumerate(["ann", "bob", "cookie"]) for item in "ab"]


def fill(store: Store) -> None:
    imported(store, EVENTS, items=[ItemChange("a", {"price": 2}), ItemChange("b")], users=[UserChange("ann", {"n": 1})])
    store.merge_users("cookie", "ann")
    train(store, "first")


def train(store: Store, weights: str) -> None:
    version, manifest = store.models.reserve(), json.dumps({"store_uuid": store.head().store_uuid})
    BundleRepository(store.settings).claim_in_home(store.head().store_uuid, range(1, version + 1))
    bundle = store.settings.bundles / str(version)
    bundle.mkdir(parents=True)
    (bundle / "manifest.json").write_text(manifest)
    (bundle / "weights").write_text(weights)
    store.models.publish(version, manifest, np.ones((2, 2), np.float32), activate=True)


@pytest.fixture
def laptop(tmp_path) -> Iterator[Store]:
    """Another store, always on SQLite."""
    with Store.open(load_settings(tmp_path / "laptop")) as store:
        yield store


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "backups" / "monday"


def test_a_sqlite_store_moves_to_either_database_with_its_models(laptop, store, folder):
    fill(laptop)
    laptop.delete_user("bob")
    assert back_up(laptop, folder).versions == [1]

    assert restore(store, folder).users == 1

    bundle, (model,) = store.settings.bundles / "1", store.models.registry().models
    assert facts(store) == facts(laptop)
    assert list(bulk.dump_items(store)) == list(bulk.dump_items(laptop))
    assert (bundle / "weights").read_text() == "first"
    assert (bundle / "manifest.json").read_text() == model.manifest
    assert json.loads(model.manifest)["store_uuid"] == store.head().store_uuid
    assert store.models.statistics(1).sum() == 4
    assert imported(store, EVENTS) == bulk.MergeResult(events_duplicate=4, events_of_deleted_users=2)
    assert_profiles_match_the_events(store)


def test_a_running_service_sees_a_restore_as_another_store(store, any_settings, folder):
    fill(store)
    before = facts(store)
    back_up(store, folder)
    store.record_events([Event("ann", "c", timestamp=9)])
    train(store, "second")
    old = store.head()

    with Store.open(any_settings) as restorer:
        with pytest.raises(InvalidInputError, match="`force`"):
            restore(restorer, folder)
        restore(restorer, folder, force=True)

    assert facts(store) == before
    assert store.head().store_uuid != old.store_uuid
    assert store.head().revision > old.revision
    assert [bundle.name for bundle in store.settings.bundles.iterdir()] == ["1"]
    assert (store.models.registry().active, store.models.reserve()) == (1, 3)


def test_a_restore_brings_back_no_deleted_user_and_no_revoked_key(store, folder):
    fill(store)
    leaked, _ = store.keys.create(Scope.ADMIN)
    back_up(store, folder)
    store.keys.revoke(leaked.id)
    _, newer = store.keys.create(Scope.READ)
    store.delete_user("ann")

    assert restore(store, folder, force=True).users_kept_deleted == 1

    assert imported(store, EVENTS).events_stored == 0
    assert (user_ids(store), len(store.snapshot().log.events)) == (["bob"], 2)
    assert store.keys.scopes() == {hash_key(newer): Scope.READ}


def test_deletions_hold_across_a_restore_of_another_store(laptop, store, folder):
    fill(laptop)
    laptop.delete_user("bob")
    back_up(laptop, folder)
    store.delete_user("ann")

    restore(store, folder)

    assert (imported(store, EVENTS).events_of_deleted_users, user_ids(store)) == (6, [])


def test_a_user_who_came_back_before_the_backup_is_restored_whole(store, folder):
    fill(store)
    store.delete_user("ann")
    store.record_events([Event("ann", "b", timestamp=wall_clock() + HOUR)])
    store.upsert_users([UserChange("ann", {"n": 2})])
    back_up(store, folder)

    restore(store, folder, force=True)

    assert (history(store, "ann"), profile(store, "ann").attributes) == (["b"], {"n": 2})
    assert imported(store, EVENTS).events_stored == 0


def test_a_backup_holds_no_console_session_and_a_restore_ends_them_all(store, folder):
    with store.database.writing() as connection:
        connection.execute(insert(tables.console_sessions), {"token_hash": "signed-in", "expires_at": 1})
    back_up(store, folder)

    restore(store, folder)

    assert b"signed-in" not in (folder / "shortlist.db").read_bytes()
    with store.database.reading() as connection:
        assert connection.execute(select(tables.console_sessions)).all() == []


def test_a_restore_that_is_stopped_as_it_commits_keeps_the_bundles_of_its_registry(laptop, folder, monkeypatch):
    @contextmanager
    def interrupted(database):
        with writing(database) as write:
            yield write
        raise KeyboardInterrupt

    fill(laptop)
    back_up(laptop, folder)
    monkeypatch.setattr(restoring, "writing", interrupted)

    with pytest.raises(KeyboardInterrupt):
        restore(laptop, folder, force=True)

    assert laptop.head().store_uuid in (laptop.settings.bundles / "1" / "manifest.json").read_text()


def test_a_damaged_backup_is_refused_and_the_store_stays(laptop, folder):
    fill(laptop)
    back_up(laptop, folder)
    (folder / "models" / "1" / "weights").write_text("rot")
    head = laptop.head()

    with pytest.raises(InvalidInputError, match="weights is missing or damaged"):
        restore(laptop, folder, force=True)
    with pytest.raises(InvalidInputError, match="not a backup"):
        restore(laptop, folder.parent, force=True)

    assert laptop.head() == head


def test_a_backup_is_private_overwrites_nothing_and_names_the_bundles_that_it_lacks(laptop, folder):
    laptop.models.publish(laptop.models.reserve(), "{}", np.ones((1, 1), np.float32), activate=True)

    assert back_up(laptop, folder).missing_versions == [1]

    assert folder.stat().st_mode & 0o077 == 0
    assert sorted(path.name for path in folder.parent.rglob("*")) == ["checksums.json", "monday", "shortlist.db"]
    with pytest.raises(InvalidInputError, match="already exists"):
        back_up(laptop, folder)


def test_a_bundle_that_differs_from_its_manifest_is_saved_and_reported(laptop, folder):
    for weights in "whole", "rotten":
        version = laptop.models.reserve()
        checksums = {"weights": hashlib.sha256(b"whole").hexdigest()}
        manifest = json.dumps({"store_uuid": laptop.head().store_uuid, "checksums": checksums})
        (bundle := laptop.settings.bundles / str(version)).mkdir(parents=True)
        (bundle / "manifest.json").write_text(manifest)
        (bundle / "weights").write_text(weights)
        laptop.models.publish(version, manifest, np.ones((2, 2), np.float32), activate=True)
    saved = back_up(laptop, folder)
    assert (saved.versions, saved.missing_versions, saved.damaged_versions) == ([1, 2], [], [2])
