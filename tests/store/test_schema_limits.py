"""Junk event types and attribute names do not use up their limits for good."""

import pytest
from sqlalchemy import event

from shortlist.data.attributes import ATTRIBUTE_NAMES
from shortlist.data.records import Event, ItemChange, Kind, UserChange
from shortlist.errors import InvalidInputError
from shortlist.store import bulk
from shortlist.store.schema import EVENT_TYPES
from tests.store.contents import assert_profiles_match_the_events, imported

JUNK_EVENTS = [Event("bot", "tea", f"t{number}", number) for number in range(EVENT_TYPES)]
JUNK_NAMES = [f"a{number}" for number in range(ATTRIBUTE_NAMES - 1)]


def test_a_type_with_a_meaning_is_stored_past_the_limit(store):
    store.record_events(JUNK_EVENTS)

    with pytest.raises(InvalidInputError, match=r"'share' is past the limit.*\[signals.types\]"):
        store.record_events([Event("ann", "tea", "share", 1)])
    assert store.record_events([Event("ann", "tea", "purchase", 1)]).recorded == 1
    assert imported(store, [Event("ann", "tea", "view", 1)]).events_stored == 1


@pytest.mark.parametrize("remove", [bulk.undo, lambda store: store.delete_user("bot")], ids=["undo", "deletion"])
def test_types_whose_events_are_gone_free_the_limit_but_keep_their_keys(store, remove):
    store.record_events([Event("ann", "tea", "t0", 10**9)])
    imported(store, JUNK_EVENTS)
    names = store.schema().event_types
    remove(store)

    store.record_events([Event("ann", "tea", f"other{number}", 1) for number in range(EVENT_TYPES - 2)])
    store.record_events([Event("ann", "tea", "t1", 1)])

    with pytest.raises(InvalidInputError, match="'t2' is past the limit"):
        store.record_events([Event("ann", "tea", "t2", 1)])
    assert store.schema().event_types[: len(names)] == names
    assert_profiles_match_the_events(store)


def test_all_events_are_searched_for_types_only_at_the_limit_and_not_again_for_a_retry(store):
    store.record_events([*JUNK_EVENTS, Event("ann", "tea", "t0", 1)])
    searches = []

    @event.listens_for(store.database.engine, "before_cursor_execute")
    def note(_connection, _cursor, statement, *_):
        if statement.startswith(("SELECT events.type_key \n", "SELECT DISTINCT events.type_key \n")):
            searches.append(statement)

    assert store.delete_user("ann") == 1
    assert searches == []
    for _ in range(3):
        with pytest.raises(InvalidInputError, match="past the limit"):
            store.record_events([Event("bob", "tea", "share", 1)])
    assert len(searches) == 1


def test_attribute_names_that_no_item_has_make_room_only_at_the_limit(store):
    store.upsert_items([ItemChange("tea", {"price": 2}), ItemChange("junk", dict.fromkeys(JUNK_NAMES, 1))])
    with pytest.raises(InvalidInputError, match="setting it to null"):
        store.upsert_items([ItemChange("tea", {"brand": "A"})])
    store.upsert_items([ItemChange("junk", dict.fromkeys(JUNK_NAMES))])
    assert len(store.schema().item_kinds) == ATTRIBUTE_NAMES

    store.upsert_items([ItemChange("tea", {"a0": 1}), ItemChange("tea", {"brand": "A"})])

    assert store.schema().item_kinds == {"price": Kind.NUMBER, "a0": Kind.NUMBER, "brand": Kind.CATEGORY}


def test_an_import_also_takes_the_room_of_unused_names(store):
    store.upsert_users([UserChange("ann", {"age": 3} | dict.fromkeys(JUNK_NAMES, 1))])
    store.upsert_users([UserChange("ann", dict.fromkeys(JUNK_NAMES))])

    imported(store, users=[UserChange("bob", {"town": "Ely"})])

    assert store.schema().user_kinds == {"age": Kind.NUMBER, "town": Kind.CATEGORY}
