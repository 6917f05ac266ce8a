"""When only listed items are recommended, in a store that has no item file."""

import pytest

from shortlist.data.catalogue import Catalogue
from shortlist.data.records import Event, ItemChange
from shortlist.data.times import DAY
from shortlist.store import Store, bulk, curation
from tests.store.contents import imported

ITEMS = [f"item-{number}" for number in range(50)]


def views(items, day: int = 0) -> list[Event]:
    return [Event(f"u{place}", item, "view", day * DAY) for place, item in enumerate(items)]


def upsert(store: Store, items, **fields) -> None:
    store.upsert_items([ItemChange(item, **fields) for item in items])


def offered(store: Store) -> set[str]:
    catalogue = Catalogue().updated(store.items(), {}, store.head().curated)
    (rows,) = store.items()
    shown, _ = catalogue.standing_of(rows.keys, 0)
    return {item for item, is_shown in zip(rows.ids, shown, strict=True) if is_shown}


@pytest.mark.parametrize("events_first", [True, False])
def test_a_catalogue_of_upserts_keeps_out_a_junk_id_with_most_of_the_events(store, events_first):
    steps = [lambda: upsert(store, ITEMS), lambda: store.record_events(views([*ITEMS, *["undefined"] * 400]))]
    for step in steps[::-1] if events_first else steps:
        step()

    assert offered(store) == set(ITEMS)
    assert store.head().items_revision == store.head().revision


def test_tagging_or_hiding_some_items_leaves_the_rest_in_the_lists(store):
    upsert(store, ITEMS[:5], attributes={"offer": True})
    store.record_events(views(ITEMS[:5]))
    store.record_events(views(ITEMS))
    assert offered(store) == set(ITEMS)

    store.record_events(views(ITEMS[:5], day=400))
    assert offered(store) == set(ITEMS)

    upsert(store, ITEMS[5:45], hidden=True)
    assert offered(store) == {*ITEMS[:5], *ITEMS[45:]}


def test_a_catalogue_sent_in_many_calls_counts_once_it_is_nearly_whole(store):
    imported(store, views([f"discontinued-{number}" for number in range(100)]) + views(ITEMS, day=100))
    verdicts = []

    for start in range(0, 50, 10):
        upsert(store, ITEMS[start : start + 10])
        verdicts.append(store.head().curated)

    assert verdicts == [False, False, False, True, True]


def test_an_undone_import_no_longer_counts_and_an_item_file_counts_for_good(store):
    upsert(store, ITEMS)
    store.record_events(views(ITEMS))
    wrong = views([f"other-{number}" for number in range(50)], day=100)
    imported(store, wrong)
    assert not store.head().curated

    bulk.undo(store)
    assert store.head().curated

    imported(store, items=[ItemChange(ITEMS[0])])
    imported(store, wrong)
    assert offered(store) == set(ITEMS)


def test_items_that_fall_idle_stop_counting(store):
    upsert(store, ITEMS[:25])
    store.record_events(views(ITEMS))
    store.record_events(views(ITEMS[:25], day=curation.ACTIVE_DAYS))
    assert not store.head().curated

    store.record_events(views(ITEMS[:25], day=curation.ACTIVE_DAYS + 1))

    assert store.head().curated


def test_junk_ids_end_curation_only_when_under_a_third_of_the_active_items_are_listed(store):
    junk = [Event("bot", f"junk-{number}", "ping", 0) for number in range(61)]
    upsert(store, ITEMS[:30])
    store.record_events(views(ITEMS[:30]))

    for count in 8, 60:
        store.record_events(junk[:count])
        assert offered(store) == set(ITEMS[:30])

    store.record_events(junk)
    assert not store.head().curated
