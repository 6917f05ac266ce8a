"""`models`, `users`, `keys`, `backup` and `restore`."""

import json
from collections.abc import Iterator

import numpy as np
import pytest
from typer.testing import CliRunner

from shortlist.data.records import Event
from shortlist.errors import NotReadyError
from shortlist.store import Store
from shortlist.store.keys import Scope, hash_key
from shortlist_cli.main import app


@pytest.fixture
def store(settings, monkeypatch) -> Iterator[Store]:
    monkeypatch.setenv("SHORTLIST_HOME", str(settings.home))
    with Store.open(settings) as opened:
        yield opened


def run(*arguments: object) -> str:
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_models_are_listed_and_unpinned(store):
    assert "shortlist train" in run("models", "list")
    for quality in None, {"mnap": {"popular": 0.05, "ranker": 0.125}}:
        manifest = json.dumps({"events": 12_000, "ordering": "ranker", "quality": quality})
        store.models.publish(store.models.reserve(), manifest, np.zeros((1, 1), np.float32), activate=True)

    store.models.rollback()
    first, second = run("models", "list").splitlines()[-2:]
    assert all(cell in first for cell in ("active, pinned", "12,000", "not measured"))
    assert all(cell in second for cell in ("previous", "0.1250"))

    store.models.activate(2)
    run("models", "unpin")
    listed = json.loads(run("models", "list", "--json"))
    assert [(model["active"], model["pinned"]) for model in listed] == [(False, False), (True, False)]


def test_a_user_is_deleted_but_never_from_a_mistyped_home(store, tmp_path):
    store.record_events([Event("007", "tea", timestamp=1), Event("7", "tea", timestamp=1)])

    with pytest.raises(NotReadyError, match="no store"):
        run("users", "delete", "007", "--home", tmp_path / "typo")
    assert "Events removed: 1" in run("users", "delete", "007")

    assert list(store.user_ids()) == [["7"]]


def test_a_key_is_alone_on_stdout_and_is_never_shown_or_stored_again(store):
    secret = run("keys", "create", "--scope", "write", "--name", "shop").strip()

    assert store.keys.scopes() == {hash_key(secret): Scope.WRITE}
    assert "shop" in run("keys", "list")
    assert secret not in run("keys", "list")
    assert not any(secret.encode() in path.read_bytes() for path in store.settings.home.iterdir())

    run("keys", "revoke", json.loads(run("keys", "list", "--json"))[0]["id"])
    assert store.keys.scopes() == {}


def test_a_backup_restores_into_a_new_home(store, tmp_path):
    store.record_events([Event("ann", "tea", timestamp=1)])

    run("backup", "--out", tmp_path / "backup")

    assert "Users: 1" in run("restore", tmp_path / "backup", "--home", tmp_path / "new")
