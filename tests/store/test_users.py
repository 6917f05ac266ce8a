import pytest

from shortlist.data.profile import Profile
from shortlist.data.records import Event, UserChange
from shortlist.data.times import HOUR, wall_clock
from shortlist.errors import InvalidInputError
from shortlist.store import Store
from tests.store.contents import assert_profiles_match_the_events, history, imported, profile, user_ids


def test_a_user_may_have_attributes_before_any_event(store):
    store.upsert_users([UserChange("ann", {"age": 30, "town": "Ely"}), UserChange("ann", {"town": None})])
    assert profile(store, "ann") == Profile(attributes={"age": 30.0})

    store.record_events([Event("ann", "tea", timestamp=1)])

    assert profile(store, "ann").attributes == store.snapshot().user_attributes[0] == {"age": 30.0}
    with pytest.raises(InvalidInputError, match=r"^users\[0\]\.attributes\.age"):
        store.upsert_users([UserChange("ann", {"age": "old"})])


def test_a_merge_joins_histories_and_attributes_and_is_safe_to_repeat(store):
    store.record_events([Event("cookie", "tea", timestamp=1), Event("ann", "jam", timestamp=2)])
    store.upsert_users([UserChange("cookie", {"town": "Ely", "lang": "fr"}), UserChange("ann", {"town": "Rye"})])
    before = store.head().revision

    store.merge_users("cookie", "ann")
    head = store.head()
    store.merge_users("cookie", "ann")
    store.merge_users("ann", "cookie")

    assert history(store, "ann") == history(store, "cookie") == ["tea", "jam"]
    assert profile(store, "ann").attributes == {"town": "Rye", "lang": "fr"}
    assert (user_ids(store), store.user_count(), store.head()) == (["ann"], 1, head)
    with store.histories() as histories:
        assert histories.count_after(before) == 0
    assert_profiles_match_the_events(store)


def test_later_writes_under_an_old_id_follow_a_chain_of_merges(store):
    store.merge_users("cookie", "ann")
    store.merge_users("ann", "household")

    store.record_events([Event("cookie", "tea", timestamp=1), Event("ann", "tea", timestamp=1)])
    imported(store, [Event("cookie", "jam", timestamp=2), Event("household", "jam", timestamp=2)])
    store.upsert_users([UserChange("cookie", {"a": 1}), UserChange("ann", {"b": 2})])

    assert history(store, "household") == ["tea", "jam"]
    assert profile(store, "household").attributes == {"a": 1, "b": 2}
    assert user_ids(store) == ["household"]


def test_of_an_event_that_both_users_have_the_first_written_stays(store):
    store.record_events([Event("cookie", "tea", "", 1, 1, "a"), Event("ann", "jam", "", 2, 1, "b")])
    store.record_events([Event("ann", "tea", "", 1, 9, "a"), Event("cookie", "jam", "", 2, 9, "b")])

    store.merge_users("cookie", "ann")

    assert profile(store, "ann").events["value"].tolist() == [1, 1]
    assert store.head().deleted_events == 2
    assert_profiles_match_the_events(store)


def test_two_accounts_that_share_a_browser_do_not_become_one(store):
    store.merge_users("cookie", "ann")

    with pytest.raises(InvalidInputError, match="already merged"):
        store.merge_users("cookie", "bob")

    assert user_ids(store) == ["ann"]


def test_a_deleted_user_is_a_stranger_under_every_id(store):
    store.record_events([Event(user, "tea", timestamp=time) for time, user in enumerate(["cookie", "ann", "bob"])])
    store.upsert_users([UserChange("ann", {"age": 30})])
    store.merge_users("cookie", "ann")

    assert store.delete_user("cookie") == 2

    assert store.profiles(["ann", "cookie"]) == [Profile(), Profile()]
    snapshot = store.snapshot()
    assert (user_ids(store), len(snapshot.log.events), snapshot.user_attributes) == (["bob"], 1, {})
    assert snapshot.head.deleted_events == 2
    assert store.delete_user("ann") == 0


def test_neither_a_retry_nor_an_import_brings_a_deleted_user_back(store):
    old = [Event("cookie", "tea", timestamp=1), Event("ann", "jam", timestamp=wall_clock() + HOUR)]
    untimed = Event("ann", "oat", event_id="order-1")
    store.record_events([*old, untimed])
    store.merge_users("cookie", "ann")
    store.delete_user("ann")
    store.delete_user("not yet imported")

    retry = store.record_events([*old, untimed])
    outcome = imported(
        store, [*old, Event("not yet imported", "rye", timestamp=1)], users=[UserChange("ann", {"a": 1})]
    )

    assert retry.recorded == 0
    assert "deletion" in retry.warnings[0]
    assert (outcome.events_stored, outcome.events_of_deleted_users, outcome.users_deleted) == (0, 3, 1)
    assert user_ids(store) == []


def test_a_deleted_user_may_start_afresh_under_a_new_key(store):
    store.record_events([Event("ann", "tea", event_id="old")])
    store.delete_user("ann")

    store.record_events([Event("ann", "jam", event_id="new"), Event("ann", "oat", timestamp=wall_clock() + HOUR)])

    assert history(store, "ann") == ["jam", "oat"]
    assert store.snapshot().log.offsets.tolist() == [0, 0, 2]


def test_no_file_in_a_sqlite_home_holds_a_deleted_user(settings):
    def traces() -> bool:
        return any(b"private" in path.read_bytes() for path in settings.home.iterdir())

    with Store.open(settings) as store:
        secret = {"note": "private-note"}
        store.record_events([Event("private-id", "tea", "", n, None, f"private-{n}", "", secret) for n in range(300)])
        store.record_events([Event(f"u{number}", "tea", timestamp=1) for number in range(500)])
        store.upsert_users([UserChange("private-id", {"town": "private-town"})])
        store.merge_users("private-cookie", "private-id")
        assert traces()

        store.delete_user("private-id")

        assert not traces()


def test_the_head_shows_each_write_that_moves_or_removes_events(store):
    store.record_events([Event("ann", "tea", timestamp=1), Event("cookie", "jam", timestamp=2)])
    store.merge_users("no events", "ann")
    store.delete_user("stranger")
    assert store.head().rewrite_revision == 0

    store.merge_users("cookie", "ann")
    merged = store.head()
    store.delete_user("ann")

    assert (merged.rewrite_revision, merged.deleted_events) == (merged.revision, 0)
    assert store.head().rewrite_revision == store.head().revision


def test_a_retried_merge_stores_no_id_of_a_deleted_user(store):
    store.record_events([Event("cookie", "tea", timestamp=1), Event("phone", "jam", timestamp=2)])
    store.merge_users("cookie", "ann")
    store.delete_user("ann")
    head = store.head()

    for visitor in "cookie", "phone", "never seen":
        store.merge_users(visitor, "ann")

    assert (user_ids(store), store.head()) == (["phone"], head)


def test_a_deleted_user_who_comes_back_is_merged_without_their_old_ids(store):
    store.merge_users("old cookie", "ann")
    store.delete_user("ann")
    store.record_events([Event("new cookie", "tea", timestamp=wall_clock() + HOUR)])

    store.merge_users("new cookie", "ann")
    store.merge_users("old cookie", "ann")

    assert (history(store, "ann"), history(store, "old cookie")) == (["tea"], [])
