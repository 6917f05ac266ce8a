"""What callers see while a part is away, and while the model changes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from shortlist.client import Filter, Item
from shortlist.errors import UnavailableError
from shortlist.store import Store
from shortlist_services.runtime.upstream import is_serving
from tests.services.shop import attributes_of, buying, ids, purchases_of, share_of
from tests.support.servers import PATIENCE_SECONDS, Deployment, eventually

FAN = "books-fan-1"
MAX_CALLS = 20_000
"""For each thread of background load, in case a test never tells it to stop."""


def healthy(deployment):
    with grpc.insecure_channel(deployment.address) as channel:
        return is_serving(channel, "", PATIENCE_SECONDS)


@pytest.mark.parametrize("down", [["ranking"], ["candidates"], ["ranking", "candidates"]], ids=" and ".join)
def test_without_a_stage_lists_are_degraded_but_never_wrong_and_then_recover(trained, down):
    with Deployment(trained, split=True) as deployment:
        client, cheap = deployment.client, [Filter(attribute="price", max=9)]
        hidden, excluded = ids(client.recommend(FAN, filters=cheap))[:2]
        client.upsert_items([Item(item_id=hidden, hidden=True)])
        eventually(lambda: hidden not in ids(client.recommend(FAN, filters=cheap)))
        for role in down:
            deployment.stop(role)
        answer = client.recommend(FAN, filters=cheap, exclude_item_ids=[excluded], explain=True)
        assert answer.degraded
        assert len(answer.items) == 20
        assert not {hidden, excluded, *purchases_of(FAN)} & set(ids(answer))
        assert all(attributes_of(item_id)["price"] <= 9 for item_id in ids(answer))
        if down == ["ranking"]:
            assert share_of("books", client.recommend(FAN)) >= 0.7
        for role in down:
            deployment.start(role)
        eventually(lambda: not client.recommend(FAN).degraded)


def test_without_the_feature_service_there_is_no_list_and_no_write(trained):
    with Deployment(trained, split=True) as deployment:
        client, events = deployment.client, buying("patient", ["toys-0"])
        deployment.stop("features")
        with pytest.raises(UnavailableError, match="features service"):
            client.recommend(FAN)
        with pytest.raises(UnavailableError, match="features service"):
            client.record_events(events)
        deployment.start("features")
        assert eventually(lambda: client.record_events(events)).recorded == 1


def test_writers_that_wait_for_the_database_hold_up_no_read(trained, split):
    with Deployment(trained, split) as deployment, Store.open(trained) as store, ThreadPoolExecutor(12) as pool:
        client = deployment.client
        with store.database.writing():
            writes = [pool.submit(client.record_events, buying(f"writer-{n}", ["toys-0"])) for n in range(12)]
            for _ in range(30):
                assert not client.recommend(FAN).degraded
            assert not any(write.done() for write in writes)
        assert [write.result().recorded for write in writes] == [1] * 12


def test_switching_models_and_rolling_back_fails_no_request(trained, split):
    done = threading.Event()

    def ask(client):
        answers = []
        while not done.is_set() and len(answers) < MAX_CALLS:
            answers.append(client.recommend(FAN))
        return answers

    def wait_for(version):
        eventually(lambda: deployment.client.recommend(FAN).model_version == str(version))

    with Deployment(trained, split) as deployment, Store.open(trained) as store, ThreadPoolExecutor(2) as pool:
        from shortlist_trainer.training import train

        load = [pool.submit(ask, deployment.client) for _ in range(2)]
        try:
            for _ in range(2):
                wait_for(store.models.rollback())
            store.models.unpin()
            train(store, trained, force=True)
            wait_for(3)
            store.models.activate(1)
            wait_for(1)
        finally:
            done.set()
        answers = [answer for thread in load for answer in thread.result()]
    assert {len(answer.items) for answer in answers} == {20}
    assert not any(answer.degraded for answer in answers)


def test_services_recover_by_themselves_after_postgresql_restarts(copy_shop, postgres_cluster):
    with Deployment(copy_shop("postgres"), split=True) as deployment:
        client, events = deployment.client, buying("patient", ["toys-0"])
        before = ids(client.recommend(FAN))
        postgres_cluster.stop("immediate")
        try:
            for call in (lambda: client.recommend(FAN), lambda: client.record_events(events)):
                with pytest.raises(UnavailableError):
                    call()
            eventually(lambda: not healthy(deployment))
        finally:
            postgres_cluster.start()
        eventually(lambda: ids(client.recommend(FAN)) == before and healthy(deployment))
        assert eventually(lambda: client.record_events(events)).recorded == 1
