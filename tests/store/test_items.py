import math
from datetime import UTC, datetime

import pytest

from shortlist import limits
from shortlist.data.attributes import ATTRIBUTE_NAMES
from shortlist.data.records import Event, ItemChange, Kind
from shortlist.data.times import DAY, NO_TIME
from shortlist.errors import InvalidInputError
from tests.store.contents import imported, item_ids, withdrawn


def test_an_upsert_changes_only_what_it_names(store):
    store.upsert_items([ItemChange("tea", {"price": 3, "brand": "A", "size": "L"}, True, 5, 9)])

    store.upsert_items([ItemChange("tea", {"price": 4}), ItemChange("tea", {"brand": None}, available_from=NO_TIME)])

    (rows,) = store.items()
    assert rows.attributes == [{"price": 4.0, "size": "L"}]
    assert (rows.withdrawn[0], rows.available_from[0], rows.available_until[0]) == (True, NO_TIME, 9)
    assert store.item_attributes(["tea", "unknown"]) == {"tea": {"price": 4.0, "size": "L"}}


def test_a_follower_gets_only_the_items_that_changed(store):
    store.record_events([Event("ann", item, timestamp=1) for item in ("tea", "jam", "oat")])
    assert next(store.items()).listed_at.tolist() == [NO_TIME] * 3
    after = store.head().items_revision

    store.upsert_items([ItemChange("new"), ItemChange("jam")])
    head = store.head()
    store.upsert_items([ItemChange("jam", hidden=False)])

    (rows,) = store.items(after)
    assert (rows.keys.tolist(), rows.ids, rows.revisions.tolist()) == ([1, 3], ["jam", "new"], [head.revision] * 2)
    assert (rows.listed_at > 0).all()
    assert store.head() == head
    assert not head.curated
    assert list(store.items(head.items_revision)) == []


def test_items_are_read_as_of_one_moment(store):
    imported(store, items=[ItemChange(f"i{number}") for number in range(10_001)])
    blocks = store.items()
    next(blocks)

    store.upsert_items([ItemChange("i10000", hidden=True)])

    assert next(blocks).withdrawn.tolist() == [False]
    blocks.close()
    assert withdrawn(store) == {"i10000"}


def test_an_attribute_first_seen_live_gets_its_kind_from_its_value(store):
    given = {"price": 3, "brand": "A", "organic": True, "tags": ["x", 7.0, "x"], "title": "Tea", "sown": "1970-01-02"}
    store.upsert_items([ItemChange("tea", given | {"released_at": datetime(1970, 1, 3, tzinfo=UTC)})])

    assert store.schema().item_kinds == {
        "price": Kind.NUMBER,
        "brand": Kind.CATEGORY,
        "organic": Kind.CATEGORY,
        "tags": Kind.TAGS,
        "title": Kind.TEXT,
        "sown": Kind.DATE,
        "released_at": Kind.DATE,
    }
    stored = {"organic": "true", "tags": ["x", "7"], "sown": DAY, "released_at": 2 * DAY}
    assert store.item_attributes(["tea"])["tea"] == given | stored


def test_a_number_sent_live_equals_the_imported_category(store):
    imported(store, items=[ItemChange("tea", {"brand": "7"})], item_kinds={"brand": Kind.CATEGORY})

    store.upsert_items([ItemChange("jam", {"brand": 7.0})])

    assert store.item_attributes(["tea", "jam"]) == {"tea": {"brand": "7"}, "jam": {"brand": "7"}}


def test_wrong_input_is_refused_by_field_and_position_with_nothing_stored(store):
    store.upsert_items([ItemChange("tea", {"price": 3, "brand": "A", "notes": "x" * 40_000})])
    head, schema = store.head(), store.schema()
    faults = [
        ("item_id", ItemChange("")),
        ("available_from", ItemChange("jam", available_from=2**62)),
        ("attributes.price", ItemChange("jam", {"price": "cheap"})),
        ("attributes.price", ItemChange("jam", {"price": math.nan})),
        ("attributes.price", ItemChange("jam", {"price": True})),
        ("attributes.brand", ItemChange("jam", {"brand": ["A"]})),
        ("attributes.brand", ItemChange("jam", {"brand": "A\0"})),
        ("attributes.nested", ItemChange("jam", {"nested": {"a": 1}})),
        ("attributes.hidden", ItemChange("jam", {"hidden": True})),
        ("attributes.released_at", ItemChange("jam", {"released_at": 2019})),
        ("attributes.released_at", ItemChange("jam", {"released_at": "soon"})),
        ("attributes.a", ItemChange("jam", {f"a{number}": 1 for number in range(ATTRIBUTE_NAMES)})),
        ("attributes is past", ItemChange("tea", {"more": "x" * (limits.ATTRIBUTES_BYTES - 40_000)})),
    ]
    for field, change in faults:
        with pytest.raises(InvalidInputError, match=rf"^items\[1\]\.{field}"):
            store.upsert_items([ItemChange("oat", {"fresh": 1}), change])

    assert (store.head(), store.schema(), item_ids(store)) == (head, schema, ["tea"])
