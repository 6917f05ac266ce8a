"""The contract of the writes, as the lists show it, in every way of running."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from shortlist.client import Event, Filter, Item, User
from shortlist.errors import InvalidInputError, NotReadyError
from tests.services.shop import AISLES, ITEMS_PER_AISLE, attributes_of, buying, ids, share_of
from tests.support.servers import Deployment, eventually, run_command

MUSIC = ["music-0", "music-1", "music-2", "music-3"]
FAN = "garden-fan-2"


def had(client, user_id):
    return set(ids(client.recommend(user_id, repeats="only")))


def every_method_offers(client, item_id):
    return {
        item_id in ids(client.recommend(FAN, count=1_000, repeats="allow")),
        item_id in ids(client.related_items(["garden-0"], count=1_000)),
        item_id in ids(client.rerank(FAN, ["garden-0", item_id])),
    }


def test_the_very_next_list_reflects_recorded_events(client):
    assert client.record_events(buying("newcomer", MUSIC)).recorded == 4
    answer = client.recommend("newcomer")
    assert answer.personalized
    assert share_of("music", answer) >= 0.7
    assert not set(MUSIC) & set(ids(answer))


def test_a_retry_stores_nothing_twice(client):
    events = buying("retrier", MUSIC)
    first, second = client.record_events(events[:3]), client.record_events(events)
    assert (first.recorded, first.duplicates, second.recorded, second.duplicates) == (3, 0, 1, 3)


def test_one_bad_event_keeps_the_whole_batch_out(client):
    with pytest.raises(InvalidInputError, match=r"events\[4\]\.item_id"):
        client.record_events(buying("careless", [*MUSIC, ""]))
    assert not client.recommend("careless").personalized


def test_an_unknown_event_type_is_stored_with_a_warning(client):
    answer = client.record_events([Event(user_id="typist", item_id="toys-9", event_type="purchse")])
    assert answer.recorded == 1
    assert "purchse" in answer.warnings[0]


def test_an_item_that_takes_off_rises_without_training(client):
    def place():
        return ids(client.recommend(count=1_000)).index("toys-147")

    before = place()
    client.record_events([event for number in range(300) for event in buying(f"crowd-{number}", ["toys-147"])])
    eventually(lambda: place() < before / 3)


def test_merging_joins_histories_is_safe_to_repeat_and_is_followed_by_later_events(client):
    client.record_events(buying("cookie", MUSIC[:2]) + buying("account", MUSIC[2:3]))
    for _ in range(2):
        client.merge_users("cookie", "account")
    client.record_events(buying("cookie", MUSIC[3:]))
    assert had(client, "account") == had(client, "cookie") == set(MUSIC)


def test_a_deleted_user_is_a_stranger_and_a_late_retry_does_not_bring_them_back(client):
    events = buying("leaver", MUSIC)
    client.record_events(events)
    client.upsert_users([User(user_id="leaver", attributes={"club": "music"})])
    client.delete_user("leaver")
    assert client.record_events(events).recorded == 0
    assert not client.recommend("leaver").personalized
    assert not had(client, "leaver")


def test_a_new_user_gets_a_list_from_their_attributes(client):
    client.upsert_users([User(user_id=f"member-{club}", attributes={"club": club}) for club in ("books", "toys")])
    books, toys = client.recommend("member-books"), client.recommend("member-toys")
    assert share_of("books", books) > share_of("books", toys)
    assert share_of("toys", toys) > share_of("toys", books)


def test_a_new_item_is_recommended_and_related_by_its_attributes(client):
    client.upsert_items([Item(item_id="garden-new", attributes=attributes_of("garden-3") | {"released_at": None})])
    eventually(lambda: "garden-new" in ids(client.recommend(FAN, count=200)))
    assert share_of("garden", client.related_items(["garden-new"], count=10)) >= 0.7


def test_an_upsert_changes_only_what_it_names_and_a_null_removes(client):
    def found(attribute, value):
        return ids(client.recommend(filters=[Filter(attribute=attribute, any_of=[value])])) == ["lamp"]

    client.upsert_items([Item(item_id="lamp", attributes={"shade": "green", "shelf": "top"})])
    eventually(lambda: found("shade", "green"))
    client.upsert_items([Item(item_id="lamp", attributes={"shade": None})])
    eventually(lambda: not found("shade", "green"))
    assert found("shelf", "top")


def test_a_number_sent_for_a_category_equals_its_text(client):
    client.upsert_items([Item(item_id="seventh", attributes={"brand": 7})])
    eventually(lambda: ids(client.recommend(filters=[Filter(attribute="brand", any_of=["7"])])) == ["seventh"])


@pytest.mark.parametrize(
    ("withdraw", "restore"),
    [
        ({"hidden": True}, {"hidden": False}),
        ({"available_from": datetime.now(UTC) + timedelta(days=9)}, {"clear_available_from": True}),
        ({"available_until": datetime.now(UTC) - timedelta(days=9)}, {"clear_available_until": True}),
    ],
)
def test_no_method_returns_an_item_that_is_hidden_or_outside_its_dates(client, withdraw, restore):
    client.upsert_items([Item(item_id="garden-1", **withdraw)])
    client.upsert_items([Item(item_id="garden-1", attributes={"price": 2})])
    eventually(lambda: every_method_offers(client, "garden-1") == {False})
    client.upsert_items([Item(item_id="garden-1", **restore)])
    eventually(lambda: every_method_offers(client, "garden-1") == {True})


def test_before_there_is_a_model_writes_work_and_reads_say_what_to_do(settings, split):
    with Deployment(settings, split) as deployment:
        client = deployment.client
        assert client.record_events(buying("first", MUSIC)).recorded == 4
        for read in (client.recommend, lambda: client.related_items(MUSIC), lambda: client.rerank("first", MUSIC)):
            with pytest.raises(NotReadyError, match="shortlist train"):
                read()


def test_another_worker_sees_a_users_events_at_once(trained):
    with Deployment(trained) as one, Deployment(trained) as other:
        one.client.record_events(buying("roamer", MUSIC))
        assert had(other.client, "roamer") == set(MUSIC)


def test_a_nightly_import_fails_no_read_loses_no_write_and_drops_what_its_snapshot_lacks(trained, tmp_path):
    catalogue = [f"{aisle}-{number}" for aisle in AISLES for number in range(ITEMS_PER_AISLE)]
    events = [f"night-{n % 5_000},{catalogue[n % 599]},purchase,{1_717_000_000 + n}" for n in range(100_000)]
    (tmp_path / "events.csv").write_text("\n".join(["user_id,item_id,event_type,timestamp", *events]))
    (tmp_path / "items.csv").write_text("\n".join(["item_id", *(item for item in catalogue if item != "garden-1")]))
    files = ["--events", tmp_path / "events.csv", "--items", tmp_path / "items.csv", "--snapshot"]
    with Deployment(trained, split=True) as deployment, ThreadPoolExecutor(1) as pool:
        client, sent = deployment.client, []
        importing = pool.submit(run_command, trained, "import", *files)
        while not importing.done():
            sent += buying(f"day-{len(sent)}", ["toys-0"])
            assert client.record_events(sent[-1:]).recorded == 1
            assert not client.recommend(FAN).degraded
        assert importing.result().returncode == 0, importing.result().stderr
        assert client.record_events(sent).duplicates == len(sent)
        assert client.recommend("night-1").personalized
        eventually(lambda: every_method_offers(client, "garden-1") == {False})
