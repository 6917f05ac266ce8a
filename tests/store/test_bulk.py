from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pyarrow as pa
import pytest

from shortlist.data.records import Event, ItemChange, Kind, UserChange
from shortlist.data.times import DAY, HOUR, SECOND
from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.settings import load_settings
from shortlist.store import Store, bulk
from shortlist.store.bulk import staging
from tests.store.contents import (
    assert_profiles_match_the_events,
    batch_of,
    facts,
    history,
    imported,
    item_ids,
    profile,
    user_ids,
    withdrawn,
)

EVENTS = [Event(f"u{number % 4}", "abc"[number % 3], "view", number) for number in range(12)]
ITEMS = [ItemChange(item, {"price": 2.0}) for item in "abc"]


def test_an_import_says_what_it_did_and_a_repeat_changes_nothing(store):
    delivery = {"items": ITEMS[:2], "users": [UserChange("u0", {"age": 3})], "snapshot": True}

    first = imported(store, [*EVENTS, EVENTS[0]], **delivery)
    head = store.head()
    second = imported(store, EVENTS, **delivery)

    assert first == bulk.MergeResult(12, 1, events_outside_catalogue=4, items_new=2, users_new=1)
    assert second == bulk.MergeResult(0, 12, events_outside_catalogue=4)
    assert store.head() == head
    assert head.curated


def test_a_dry_run_reports_the_same_and_stores_nothing(store):
    head = store.head()

    rehearsal = imported(store, EVENTS, items=ITEMS, dry_run=True)

    assert (store.head(), item_ids(store), user_ids(store)) == (head, [], [])
    assert rehearsal == imported(store, EVENTS, items=ITEMS)


def test_a_slow_reader_blocks_no_write_and_a_failing_one_stores_nothing(store):
    def reader():
        yield batch_of(EVENTS)
        store.record_events([Event("live", "tea", timestamp=1)])
        raise InvalidInputError("row 13 is wrong")

    with pytest.raises(InvalidInputError, match="row 13"):
        bulk.merge(store, bulk.Delivery(events=reader(), items=ITEMS))

    assert (user_ids(store), item_ids(store), store.head().curated) == (["live"], ["tea"], False)


def test_reads_and_live_writes_go_on_beside_a_merge(store, any_settings):
    writes = []

    def in_the_middle(done: int, total: int) -> None:
        assert (done, total, profile(serving, "u0").total) == (12, 12, 0)
        writes.append(pool.submit(serving.record_events, [Event("u0", "tea", timestamp=DAY)]))

    with Store.open(any_settings) as serving, ThreadPoolExecutor() as pool:
        bulk.merge(store, bulk.Delivery(events=[batch_of(EVENTS)]), in_the_middle)

    assert writes[0].result().recorded == 1
    assert history(store, "u0") == ["a", "b", "c", "tea"]


def test_an_import_of_many_blocks_keeps_the_first_of_each_event(store, monkeypatch):
    monkeypatch.setattr(staging, "_SPILL_EVENTS", 70)
    monkeypatch.setattr(staging, "_BLOCK_EVENTS", 50)
    first = [Event(f"u{number % 30}", f"i{number % 7}", "", number, 1, f"e{number}") for number in range(200)]
    rows = first + [replace(event, value=2) for event in first]

    outcome = bulk.merge(store, bulk.Delivery(events=[batch_of(rows[at : at + 40]) for at in range(0, 400, 40)]))

    assert (outcome.events_stored, outcome.events_duplicate) == (200, 200)
    assert set(store.snapshot().log.events["value"].tolist()) == {1}
    assert_profiles_match_the_events(store)


def test_an_item_that_a_snapshot_drops_returns_with_its_attributes(store):
    imported(store, EVENTS, items=ITEMS)
    before = store.head().revision

    assert imported(store, items=ITEMS[:2], snapshot=True).items_dropped == 1
    assert withdrawn(store) == set(next(store.items(before)).ids) == {"c"}

    assert imported(store, items=[ItemChange("c")]).items_changed == 1
    assert (withdrawn(store), store.item_attributes(["c"])) == (set(), {"c": {"price": 2.0}})


def test_an_import_that_would_empty_the_lists_needs_force(store):
    imported(store, EVENTS)
    with pytest.raises(InvalidInputError, match=r"3 of the 3 recently active.*`force`"):
        imported(store, items=[ItemChange("A"), ItemChange("B")])
    imported(store, items=ITEMS)
    head = store.head()

    with pytest.raises(InvalidInputError, match="2 of the 3"):
        imported(store, items=ITEMS[:1], snapshot=True)
    with pytest.raises(InvalidInputError, match="2 of the 3"):
        imported(store, items=[ItemChange("a", hidden=True), ItemChange("b", available_until=1)])

    assert store.head() == head
    assert imported(store, items=ITEMS[:1], snapshot=True, force=True).items_dropped == 2


def test_items_that_nobody_has_touched_lately_may_leave(store):
    imported(store, [*EVENTS, Event("u0", "a", timestamp=100 * DAY)], items=ITEMS)

    assert imported(store, items=ITEMS[:1], snapshot=True).items_dropped == 2


@pytest.mark.parametrize("delay", [-2 * SECOND, 2 * SECOND])
def test_a_file_that_seems_to_repeat_live_events_needs_force(store, delay):
    live = Event("ann", "tea", "view", DAY, event_id="live-1")
    store.record_events([live])
    echo = replace(live, timestamp=DAY + delay, event_id="")

    with pytest.raises(InvalidInputError, match=r"^1 of these events.*`since`"):
        imported(store, [echo, *EVENTS])

    assert imported(store, [echo], force=True).events_stored == 1


def test_events_that_can_be_told_from_live_ones_are_imported(store):
    live = Event("ann", "tea", "view", DAY, event_id="live-1")
    store.record_events([live])
    imported(store, [Event("ann", "oat", "view", DAY)])
    others = [
        replace(live, event_id="file-1"),
        Event("ann", "tea", "view", DAY + HOUR),
        Event("ann", "tea", "like", DAY),
        Event("bob", "tea", "view", DAY),
        Event("ann", "oat", "view", DAY + SECOND),
    ]

    assert imported(store, [live, *others]).events_stored == len(others)


def test_a_changed_kind_converts_the_stored_values(store):
    store.upsert_items([ItemChange("a", {"code": 7, "genre": "jazz"})])
    before = store.head().revision

    imported(store, items=[ItemChange("b", {"code": "7b"})], item_kinds={"code": Kind.CATEGORY, "genre": Kind.TAGS})

    assert next(store.items(before)).attributes == [{"code": "7", "genre": ["jazz"]}, {"code": "7b"}]
    assert store.head().schema_revision > before


def test_a_changed_kind_is_refused_unless_the_values_that_it_would_lose_are_replaced(store):
    store.upsert_users([UserChange("ann", {"age": "young"}), UserChange("bob", {"age": "40"})])
    kinds = {"age": Kind.NUMBER}

    with pytest.raises(InvalidInputError, match=r"'age' would change from category to number.*'ann'"):
        imported(store, users=[UserChange("cat", {"age": 5})], user_kinds=kinds)
    imported(store, users=[UserChange("ann", {"age": 20})], user_kinds=kinds)

    assert [found.attributes for found in store.profiles(["ann", "bob"])] == [{"age": 20.0}, {"age": 40.0}]


def test_undo_takes_back_one_import_at_a_time_and_no_live_event(store):
    imported(store, EVENTS)
    store.record_events([Event("u0", "tea", timestamp=DAY)])
    before = facts(store)
    wrong = [EVENTS[0], Event("u0", "a", "like", 50), Event("swapped", "u0", "view", 50)]
    imported(store, wrong)
    imported(store, wrong)

    assert bulk.undo(store) == 2

    head = store.head()
    assert (facts(store), withdrawn(store)) == (before, {"u0"})
    assert (head.undo_revision, head.rewrite_revision, head.deleted_events) == (head.revision, head.revision, 2)
    assert bulk.undo(store) == 12
    assert (user_ids(store), history(store, "u0")) == (["u0"], ["tea"])
    with pytest.raises(NotReadyError, match="no import to undo"):
        bulk.undo(store)


def test_an_undone_import_can_be_made_again(store):
    imported(store, EVENTS)
    before = facts(store)
    bulk.undo(store)

    imported(store, EVENTS)

    assert (facts(store), withdrawn(store)) == (before, set())


def test_a_dump_imports_back_to_the_same(store, tmp_path):
    described = ItemChange("a", {"tags": ["x"], "released_at": 5}, available_until=2**55)
    imported(store, EVENTS, items=[described, *ITEMS])
    imported(store, items=ITEMS[:2], snapshot=True)
    store.record_events([Event("cookie", "a", "like", None, 0.1, "e", attributes={"device": "tv", "deep": {"a": [1]}})])
    store.merge_users("cookie", "u1")
    store.upsert_users([UserChange("u1", {"age": 3})])
    schema = store.schema()

    def dumped() -> bulk.Delivery:
        parts = bulk.dump_events(store), bulk.dump_items(store), bulk.dump_users(store)
        return bulk.Delivery(*parts, schema.item_kinds, schema.user_kinds)

    with Store.open(load_settings(tmp_path / "copy")) as copy:
        bulk.merge(copy, dumped())
        assert (facts(copy), withdrawn(copy)) == (facts(store), {"c"})
        assert list(bulk.dump_items(copy)) == list(bulk.dump_items(store))
    assert bulk.merge(store, dumped()).events_duplicate == 13


def test_one_persons_data_is_dumped_under_any_of_their_ids(store):
    imported(store, EVENTS)
    store.merge_users("u0", "u1")

    (events,) = bulk.dump_events(store, "u0")

    assert events["user_id"].to_pylist() == ["u1"] * 6
    assert list(bulk.dump_users(store, "u0")) == [UserChange("u1")]
    assert list(bulk.dump_events(store, "nobody")) == []


def test_undo_keeps_an_event_that_also_came_live_as_it_was_sent_live(store):
    timed = Event("ann", "tea", "view", 5)
    order = Event("ann", "jam", "purchase", 7, 2, "order-1", attributes={"device": "tv"})
    imported(store, [timed, replace(order, timestamp=HOUR, value=200, attributes={}), *EVENTS])
    assert store.record_events([timed, order]).duplicates == 2
    head = store.head()
    store.record_events([timed, replace(order, value=3)])
    assert store.head() == head

    assert bulk.undo(store) == len(EVENTS)

    assert pa.Table.from_batches(bulk.dump_events(store)) == pa.table(batch_of([timed, order]))
    assert (withdrawn(store), store.head().deleted_events) == (set("abc"), len(EVENTS))
    assert_profiles_match_the_events(store)


@pytest.mark.parametrize(("in_the_file", "live"), [("ann", "cookie"), ("cookie", "ann")])
def test_undo_keeps_a_live_event_that_a_merge_took_for_a_duplicate(store, in_the_file, live):
    imported(store, [Event(in_the_file, item, "view", 5) for item in ("tea", "jam")])
    store.record_events([Event(live, "tea", "view", 5)])
    store.merge_users("cookie", "ann")

    assert bulk.undo(store) == 1

    assert history(store, "ann") == ["tea"]
