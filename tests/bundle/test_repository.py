"""Stores that share a home keep their own bundles, and a loaded bundle does not depend on its files."""

import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from pydantic import SecretStr

from shortlist.backup import back_up, restore
from shortlist.data.queries import ListQuery
from shortlist.live import Replica
from shortlist.live.in_process import open_recommender
from shortlist.store import Store
from tests.support.bundles import contents_of, copy_of_database, publish
from tests.support.models import lists_for
from tests.support.servers import eventually

USER = "user-0-0"


@pytest.fixture
def on_postgres(settings, postgres_url):
    """Another store in the home of `settings`."""
    return settings.model_copy(update={"database_url": SecretStr(postgres_url)})


def test_two_stores_in_one_home_each_prune_their_own_models_alone(settings, on_postgres):
    publish(settings, "sqlite")
    for _ in range(3):
        publish(on_postgres, "postgres")
    assert contents_of(settings) == {1: "sqlite"}
    for _ in range(2):
        publish(settings, "sqlite")
    assert contents_of(settings) == {2: "sqlite", 3: "sqlite"}
    assert contents_of(on_postgres) == {2: "postgres", 3: "postgres"}
    assert len(list(settings.bundles.iterdir())) == 4


def test_a_backup_and_a_restore_touch_no_model_of_another_store_in_the_home(settings, on_postgres, tmp_path):
    publish(settings, "sqlite")
    publish(on_postgres, "postgres")
    with Store.open(on_postgres) as store:
        back_up(store, tmp_path / "backup")
        restore(store, tmp_path / "backup", force=True)
    assert (contents_of(settings), contents_of(on_postgres)) == ({1: "sqlite"}, {1: "postgres"})
    assert len(list(settings.bundles.iterdir())) == 2


def test_a_copy_of_the_database_leaves_the_originals_models_in_their_home(on_postgres, postgres_cluster):
    publish(on_postgres, "shared")
    with copy_of_database(postgres_cluster, on_postgres, on_postgres.home) as copy:
        for _ in range(2):
            publish(copy, "copy")
        publish(on_postgres, "original")
        assert contents_of(on_postgres) == {1: "shared", 2: "original"}
        assert contents_of(copy) == {2: "copy", 3: "copy"}


def test_a_copy_that_trains_first_leaves_the_bundles_from_before_any_claim(on_postgres, postgres_cluster):
    publish(on_postgres, "released")
    shutil.rmtree(on_postgres.home / "claims")
    with copy_of_database(postgres_cluster, on_postgres, on_postgres.home) as copy:
        for _ in range(2):
            publish(copy, "copy")
    assert contents_of(on_postgres) == {1: "released"}


def test_a_copy_that_only_serves_keeps_its_model(planted, postgres_url, postgres_cluster, tmp_path):
    original = planted.model_copy(update={"home": tmp_path / "shared", "database_url": SecretStr(postgres_url)})
    with Store.open(planted) as source, Store.open(original) as store:
        back_up(source, tmp_path / "backup")
        restore(store, tmp_path / "backup")
    with copy_of_database(postgres_cluster, original, original.home) as copy:
        with Store.open(copy) as store, Replica(store, copy) as replica:
            replica.ranking()
            replica.start()
            eventually(lambda: len(list(original.home.glob("claims/*/[!.]*"))) == 2)
        for _ in range(2):
            publish(original, "original")

        assert lists_for(copy, [USER]) == lists_for(planted, [USER])
        assert not list(original.home.glob("claims/*/unknown"))


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_a_loaded_model_outlives_a_copy_over_its_files(planted):
    with open_recommender(planted) as (_, recommender):
        before = recommender.recommend(ListQuery(USER))
        # First in place: had the files been mapped, cutting them short would end this process and not just the test.
        for share in 1, 0:
            for path in (planted.bundles / "1").iterdir():
                with path.open("r+b") as file:
                    file.truncate(file.write(bytes(share * path.stat().st_size)))
            assert recommender.recommend(ListQuery(USER)) == before


def test_replicas_map_one_copy_of_each_file_and_leave_none_behind(planted, temporary):
    def mapped():
        lines = [line.split(maxsplit=5) for line in Path("/proc/self/maps").read_text().splitlines()]
        return [line[-1] for line in lines if str(temporary) in line[-1]]

    (temporary / f"shortlist-model-{os.geteuid()}-of-a-killed-worker").touch()
    with open_recommender(planted) as first:
        of_one = mapped()
        with open_recommender(planted) as second:
            assert len(mapped()) == 2 * len(of_one) > 20
            assert set(mapped()) == set(of_one) == set(map(str, temporary.iterdir()))
    del first, second
    gc.collect()
    assert list(temporary.iterdir()) == []


def test_without_room_for_the_copies_a_model_is_read_into_memory(planted, temporary, caplog):
    expected = lists_for(planted, [USER])
    gc.collect()
    temporary.rmdir()
    assert lists_for(planted, [USER]) == expected
    assert "set TMPDIR" in caplog.text
