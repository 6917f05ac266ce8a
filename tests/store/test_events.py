import math
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import pytest

from shortlist import limits
from shortlist.data.profile import NEWEST_EVENTS, Profile, mark_of
from shortlist.data.records import Event, Recorded
from shortlist.data.times import DAY, wall_clock
from shortlist.errors import InvalidInputError
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist.store.histories import HistoryCache
from shortlist.store.schema import EVENT_TYPES
from tests.store.contents import (
    assert_profiles_match_the_events,
    facts,
    history,
    imported,
    item_ids,
    profile,
    user_ids,
)

GOOD = Event("ann", "tea", "view", 10)


def test_an_event_is_in_the_next_profile_and_a_stranger_has_none(store):
    store.record_events([Event("ann", "jam", "purchase", 20, -1), Event("ann", "tea", "purchase", 10, 2)])

    ann, stranger, again = store.profiles(["ann", "nobody", "ann"])

    assert history(store, "ann") == ["tea", "jam"]
    assert (ann.total, ann.first_time, ann.events["value"].tolist()) == (2, 10, [2, -1])
    assert {mark: list(keys) for mark, keys in ann.items.items()} == {mark_of(1, True): [0], mark_of(1, False): [1]}
    assert stranger == profile(store, "nobody") == Profile()
    assert again == ann


def test_without_an_id_an_event_is_known_by_every_field_but_its_attributes(store):
    changes = [{"user_id": "bob"}, {"item_id": "jam"}, {"event_type": "like"}, {"timestamp": 11}, {"value": 0}]
    distinct = [GOOD, *(replace(GOOD, **change) for change in changes)]
    assert store.record_events(distinct) == Recorded(6, 0, [])
    head = store.head()

    same = [replace(GOOD, attributes={"device": "tv"}), replace(GOOD, event_type=" View"), replace(GOOD, value=-0.0)]

    assert store.record_events(same) == Recorded(0, 3, [])
    assert store.head() == head


def test_with_an_id_the_first_write_wins_and_an_order_may_have_many_items(store):
    first = Event("ann", "tea", "purchase", 10, 1, "order-1")
    store.record_events([first, replace(first, timestamp=5), replace(first, item_id="jam")])

    assert store.record_events([replace(first, timestamp=None, value=9)]).duplicates == 1
    assert profile(store, "ann").events[["time", "value"]].tolist() == [(10, 1), (10, 1)]


def test_events_without_a_time_arrive_now_in_the_order_sent(store):
    store.record_events([Event("bob", item, timestamp=1) for item in "abc"])
    before = wall_clock()

    store.record_events([Event("ann", item, event_id="visit") for item in "cab"])

    assert history(store, "ann") == ["c", "a", "b"]
    assert before - 3 <= profile(store, "ann").first_time <= wall_clock()


def test_ids_are_opaque_text(store):
    ids = ["7", "007", "7.0", "A", "a", "a ", "null", '"\\\t\n%s?{', "\\N", "é", "e\u0301", "😀", "x" * limits.ID_BYTES]
    store.record_events([Event(text, text, timestamp=1) for text in ids])

    assert store.record_events([Event(text, text, timestamp=2) for text in ids]).recorded == len(ids)
    assert (user_ids(store), item_ids(store)) == (sorted(ids), ids)
    assert [found.total for found in store.profiles(ids)] == [2] * len(ids)


def test_an_unknown_type_is_stored_with_a_warning(store):
    (warning,) = store.record_events([GOOD, replace(GOOD, event_type="Saw Banner")]).warnings

    assert "[signals.types.saw_banner]" in warning
    assert store.schema().event_types == ["", "saw_banner", "view"]


def test_a_context_holds_only_short_scalars_as_texts_and_stays_small(store):
    noise = {f"long_field_name_{number}": "some value" for number in range(50)}
    store.record_events([replace(GOOD, attributes={"screen": 7.0, "new": True, "url": "x" * 50, "list": [1]})])
    store.record_events([replace(GOOD, user_id="bob", attributes={**noise, "mode": "rental"})])

    assert profile(store, "ann").contexts == ['{"new":"true","screen":"7"}']
    (context,) = profile(store, "bob").contexts
    assert '"mode":"rental"' in context
    assert len(context) < 200


def test_a_profile_keeps_the_newest_events_but_counts_them_all(store):
    count = NEWEST_EVENTS + 50
    events = [Event("ann", f"i{time}", "view", time, attributes={"old": time < 50}) for time in range(count)]
    store.record_events(events[600:])
    store.record_events(events[:600])

    ann = profile(store, "ann")

    assert ann.events["time"].tolist() == list(range(50, count))
    assert (ann.total, ann.first_time, ann.contexts) == (count, 0, ['{"old":"false"}'])
    assert len(ann.items[mark_of(1, False)]) == len(store.snapshot().log.events) == count


def test_wrong_input_is_refused_by_field_and_position_with_nothing_stored(store):
    faults = [
        ("user_id", ""),
        ("item_id", "a\0"),
        ("item_id", "é" * 129),
        ("event_type", "x" * 300),
        ("event_id", "\0"),
        ("recommendation_id", "x" * 300),
        ("value", math.nan),
        ("value", -math.inf),
        ("value", 1e300),
        ("timestamp", None),
        ("timestamp", wall_clock() + 2 * DAY),
        ("timestamp", -(2**63)),
        ("attributes", {"a": [math.nan]}),
        ("attributes", {"a": "\0"}),
        ("attributes", {"": 1}),
        ("attributes", {"a": "x" * limits.ATTRIBUTES_BYTES}),
    ]
    for field, value in faults:
        with pytest.raises(InvalidInputError, match=rf"^events\[1\]\.{field}"):
            store.record_events([GOOD, replace(GOOD, **{field: value})])
    with pytest.raises(InvalidInputError, match="10,000"):
        store.record_events([GOOD] * (limits.BATCH_ROWS + 1))
    with pytest.raises(InvalidInputError, match=rf"^events\[{EVENT_TYPES}\]\.event_type"):
        store.record_events([replace(GOOD, event_type=f"t{number:03}") for number in range(EVENT_TYPES + 1)])

    assert (store.head().revision, item_ids(store), store.schema().event_types) == (0, [], [""])


def test_changed_histories_come_in_blocks_of_whole_users_with_the_later_events_flagged(store):
    store.record_events([Event("ann", "early", timestamp=1), Event("cat", "early", timestamp=1)])
    after = store.head().revision
    store.record_events([Event(user, "tea", timestamp=time) for user in ("ann", "bob") for time in range(2, 4002)])

    with store.histories() as histories:
        blocks = list(histories.changed(after, [], HistoryCache()))

    assert [log.events["time"].tolist() for _, log, _ in blocks] == [list(range(1, 4002)), list(range(2, 4002))]
    assert [is_new.tolist() for *_, is_new in blocks] == [[False] + [True] * 4000, [True] * 4000]


def test_writers_on_two_stores_lose_nothing_and_leave_no_gaps_in_the_keys(store, any_settings):
    events = [Event(f"u{number % 7}", f"i{number % 11}", timestamp=number) for number in range(30)]

    with Store.open(any_settings) as other, ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(writer.record_events, [event]) for event in events for writer in (store, other)]

    assert sum(call.result().recorded for call in calls) == store.head().revision == 30
    assert store.snapshot().log.users == 7
    assert next(store.items()).keys.tolist() == list(range(11))
    assert_profiles_match_the_events(store)


def random_events(chance: random.Random) -> list[Event]:
    """One user has more than a profile keeps. Only the others' times tie, since ties are ordered by item key."""
    return [
        Event(
            user_id="heavy" if number % 3 else f"u{chance.randrange(25)}",
            item_id=f"i{chance.randrange(40)}",
            event_type=chance.choice(["", "view", "Add To Cart", "purchase"]),
            timestamp=number if number % 3 else chance.randrange(10),
            value=chance.choice([None, -1, 0.1, 5]),
            event_id=f"e{number}" if number % 3 == 0 or chance.random() < 0.5 else "",
            attributes=chance.choice([{}, {"device": "tv"}, {"device": "phone", "floor": chance.randrange(3)}]),
        )
        for number in range(1_800)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_any_batching_order_and_retries_leave_the_same_profiles_as_an_import(store, tmp_path, seed):
    chance = random.Random(seed)
    events = random_events(chance)
    stream = chance.sample(events, len(events)) + chance.sample(events, 500)
    chance.shuffle(stream)
    cuts = [0, *sorted(chance.sample(range(len(stream)), 25)), len(stream)]

    recorded = sum(store.record_events(stream[start:end]).recorded for start, end in pairwise(cuts))

    with Store.open(load_settings(tmp_path / "imported")) as other:
        assert imported(other, events).events_stored == recorded == len(events)
        assert facts(store) == facts(other)
        assert_profiles_match_the_events(other)
    assert_profiles_match_the_events(store)
    assert imported(store, events).events_duplicate == len(events)
