"""A replica goes on answering rightly through large changes, versions that it cannot load, and failovers."""

import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psycopg
import pytest
from pydantic import SecretStr

from shortlist.backup import back_up, restore
from shortlist.bundle.files import Bundle
from shortlist.data.queries import Filter, ListQuery
from shortlist.data.records import ItemChange
from shortlist.errors import UnavailableError
from shortlist.live import Replica, model, pacing
from shortlist.live import store_follower as following
from shortlist.store import Store
from tests.support.bundles import republish
from tests.support.logs import planted_items
from tests.support.models import lists_for
from tests.support.postgres import PostgresCluster
from tests.support.servers import PATIENCE_SECONDS, eventually

USER = "user-0-0"


@pytest.mark.parametrize("reader", [following, model], ids=["catalogue", "model"])
def test_reads_go_on_without_hidden_items_while_a_large_change_is_read(planted, monkeypatch, reader):
    begun, released = threading.Event(), threading.Event()

    def endless(blocks, *is_awaited):
        """Repeats the first slice until it is released."""
        slices = pacing.paced(blocks, *is_awaited)
        first = next(slices)
        yield first
        begun.set()
        while not released.wait(0.01):
            yield first
        yield from slices

    monkeypatch.setattr(pacing, "MAX_ITEMS_AT_ONCE", 10)
    monkeypatch.setattr(reader, "paced", endless)
    with Store.open(planted) as store, Replica(store, planted) as replica, ThreadPoolExecutor(1) as caller:

        def listed(**fields):
            query = ListQuery(USER, 10, exclude_item_ids=("unknown",), **fields)
            return list(caller.submit(recommender.recommend, query).result(PATIENCE_SECONDS / 10).item_ids)

        recommender = replica.recommender()
        replica.start()
        first = listed()[0]
        try:
            dearer = [ItemChange(item.item_id, {"price": 5_000, "genre": "genre-1"}) for item in planted_items()]
            store.upsert_items([*dearer, ItemChange("new", {"price": 5_000, "genre": "genre-0"})])
            assert begun.wait(PATIENCE_SECONDS)
            store.upsert_items([ItemChange(first, hidden=True)])
            eventually(lambda: first not in listed())
            assert replica.is_ready
        finally:
            released.set()
        dear = (Filter("price", min=5_000),)
        (fresh,) = lists_for(planted, [USER], filters=dear)
        assert len(fresh) == 10
        eventually(lambda: listed(filters=dear) == fresh)


@pytest.mark.parametrize("is_under_way", [True, False], ids=["in the background", "by the request"])
def test_a_large_change_is_not_paced_while_a_request_waits_for_it(store, monkeypatch, is_under_way):
    follower, pauses = following.StoreFollower(store), []

    def pause(seconds):
        """Lasts until a request waits."""
        pauses.append(seconds)
        eventually(lambda: follower._waiting)

    monkeypatch.setattr(pacing, "MAX_ITEMS_AT_ONCE", 10)
    monkeypatch.setattr(pacing, "_ITEMS_PER_SLICE", 5)
    monkeypatch.setattr(pacing, "time", SimpleNamespace(thread_time=time.thread_time, sleep=pause))
    follower.needs_items = follower.is_polled = True
    follower.poll()
    store.upsert_items([ItemChange(f"item-{number}") for number in range(50)])
    with ThreadPoolExecutor(1) as background:
        if is_under_way:
            background.submit(follower.poll)
            eventually(lambda: pauses)
        view = follower.view_with_ids(["item-49"])

    assert view.catalogue.size == 50
    assert len(pauses) == (1 if is_under_way else 0)


LATER_RANKER = {"features": [["of_a_later_release", None]], "importance": {}, "baseline": None, "quality": None}


@pytest.mark.parametrize(
    "changes",
    [{"format_version": 99}, {"rankers": None}, {"rankers": {"horizon": LATER_RANKER}}],
    ids=["newer format", "unreadable", "unknown feature"],
)
def test_a_version_of_a_later_release_leaves_the_previous_one_serving(planted, changes):
    with Store.open(planted) as store:
        republish(store, **changes)
        with Replica(store, planted) as replica:
            recommender = replica.recommender()
            replica.sync()
            assert (recommender.recommend(ListQuery(USER)).model_version, replica.is_ready) == (1, True)


def test_with_only_newer_formats_in_use_a_read_says_to_upgrade(planted):
    with Store.open(planted) as store:
        for _ in range(2):
            republish(store, format_version=99)
    with pytest.raises(UnavailableError, match="upgrade Shortlist"):
        lists_for(planted, [USER])


def test_any_failure_to_load_is_logged_and_leaves_the_previous_version_serving(planted, monkeypatch, caplog):
    def forest(bundle, read=Bundle.forests):
        if bundle.folder.name == "2":
            raise MemoryError
        return read(bundle)

    monkeypatch.setattr(Bundle, "forests", forest)
    with Store.open(planted) as store, Replica(store, planted) as replica:
        republish(store, ordering="ranker")
        recommender = replica.recommender()
        replica.sync()
        assert recommender.recommend(ListQuery(USER)).model_version == 1
    assert "Loading model version 2 failed (MemoryError)" in caplog.text


@pytest.mark.slow
@pytest.mark.usefixtures("postgres_cluster")
def test_after_a_failover_that_lost_a_commit_a_key_names_the_item_that_has_it_now(planted, tmp_path):
    """The new primary takes as many writes as were lost, so its head is the same as the old one's."""
    with Store.open(planted) as original:
        back_up(original, tmp_path / "backup")
    with PostgresCluster() as cluster:
        data, standby = cluster.folder / "data", cluster.folder / "standby"
        settings = planted.model_copy(update={"home": tmp_path / "served", "database_url": SecretStr(cluster.url())})
        with Store.open(settings) as store, Replica(store, settings) as replica:
            restore(store, tmp_path / "backup")
            cluster.stop()
            subprocess.run(["cp", "-a", data, standby], check=True)
            cluster.start()
            recommender, query = replica.recommender(), ListQuery(USER, 500)
            store.upsert_items([ItemChange("lost", {"genre": "genre-0"})])
            replica.sync()
            assert "lost" in recommender.recommend(query).item_ids
            head = store.head()

            cluster.stop("immediate")
            shutil.rmtree(data)
            standby.rename(data)
            (data / "standby.signal").touch()
            cluster.start()
            with psycopg.connect(cluster.url(), autocommit=True) as connection:
                connection.execute("SELECT pg_promote()")
            store.upsert_items([ItemChange("kept", {"genre": "genre-3"})])
            assert store.head() == head
            replica.sync()
            listed = list(recommender.recommend(query).item_ids)
            assert ("kept" in listed, "lost" in listed) == (True, False)
            assert [listed] == lists_for(settings, [USER], 500)
