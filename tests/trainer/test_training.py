"""Training as a whole: what it finds, what it may not see, and the logs that it must cope with."""

from dataclasses import replace

import numpy as np
import pytest

from shortlist.data.records import Event
from shortlist.data.times import DAY, HOUR
from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist_trainer.dataset.windows import Window, ground_truth_in
from shortlist_trainer.fitting import prepare
from shortlist_trainer.retrieval.fitter import FirstStageFitter
from tests.support.logs import START, group_of, planted_events, planted_items, quick
from tests.support.models import lists_for, snapshot_of, train_on

USERS = [f"user-{user % 4}-{user}" for user in range(40)]


def share_in_own_group(settings, users=USERS, count=10):
    lists = lists_for(settings, users, count)
    return np.mean(
        [group_of(item) == group_of(user) for user, items in zip(users, lists, strict=True) for item in items]
    )


@pytest.mark.parametrize("objective", ["lambdarank", "binary", "map"])
def test_each_objective_finds_the_planted_groups_where_popularity_fails(settings, objective):
    trained = train_on(settings.changed("ranker", objective=objective), planted_events())
    mnap = trained.manifest.ranker.quality.mnap
    assert mnap["ranker"] > 2 * max(mnap["popular"], mnap["trending"])
    assert share_in_own_group(settings) > 0.95


def test_changing_events_after_a_cutoff_changes_none_of_that_windows_candidates_or_features(tmp_path):
    cutoff, batches = START + 70 * DAY, []
    earlier = [event for event in planted_events() if event.timestamp <= cutoff]
    other = [
        replace(event, item_id=f"later-{event.item_id}"[6 * (place % 2) :])
        for place, event in enumerate(planted_events(500, seed=1))
    ]
    for name, later in ("same", planted_events()), ("other", other):
        settings = quick(load_settings(tmp_path / name)).changed("training", horizon="7d")
        snapshot_of(settings, earlier, planted_items())
        dataset, _ = prepare(snapshot_of(settings, [event for event in later if event.timestamp > cutoff]), settings)
        fitter = FirstStageFitter(dataset, epochs=6, seed=0, threads=1)
        fitter.fit(dataset.until(cutoff - 7 * DAY))
        train_set = dataset.until(cutoff)
        window = Window.at_cutoff(
            train_set, fitter.fit(train_set), cutoff, ground_truth_in(dataset, cutoff, cutoff + 7 * DAY)
        )
        batches.append(window.batch(np.flatnonzero(np.diff(train_set.log.offsets)).astype(np.int32)))
    same, changed = batches
    assert same.labels.tolist() != changed.labels.tolist()
    np.testing.assert_array_equal(same.shortlist.items, changed.shortlist.items)
    np.testing.assert_array_equal(same.matrix, changed.matrix)


def test_the_same_seed_and_data_give_the_same_model_with_one_thread(planted):
    first, again, other = (train_on(planted.changed("training", seed=seed)).manifest.checksums for seed in (1, 1, 2))
    assert first == again
    assert first["rankers.horizon.txt"] != other["rankers.horizon.txt"]


def test_every_named_feature_is_there(settings):
    events = [
        replace(event, attributes={"device": ("tv", "phone")[place % 2]})
        for place, event in enumerate(planted_events())
    ]
    items = [
        replace(item, attributes={"type": ("movie", "series")[n % 2], "duration": n})
        for n, item in enumerate(planted_items())
    ]
    names = {feature.name for feature in train_on(settings, events, items).manifest.ranker.features}
    of_user = "user_share[device=tv] user_since_first user_events lightfm_user_bias lightfm_user_norm user_mean_rating"
    of_item = (
        "item[type] item[duration] popular lightfm_item_bias lightfm_item_norm item_mean_rating item_since_release"
    )
    assert {*f"{of_user} {of_item} lightfm_product lightfm_z affinity[type]".split()} <= names


def at(time_of):
    return lambda: [
        replace(event, timestamp=time_of(place, event.timestamp)) for place, event in enumerate(planted_events())
    ]


def with_bot():
    random = np.random.default_rng(0)
    draws = zip(
        random.integers(4, size=3_000),
        random.integers(50, 60, 3_000),
        random.integers(100 * DAY, size=3_000),
        strict=True,
    )
    return planted_events() + [
        Event("bot", f"item-{g}-{item}", "purchase", START + int(time)) for g, item, time in draws
    ]


AWKWARD_LOGS = {
    "one instant": at(lambda *_: START),
    "one timestamp in 1970": at(lambda place, time: time * (place > 0)),
    "a year's gap": at(lambda _, time: time + 365 * DAY * (time > START + 90 * DAY)),
    "dates with no time of day": at(lambda _, time: time // DAY * DAY),
    "shorter than the horizon": at(lambda _, time: START + (time - START) // 100),
    "a bot with a third of the events": with_bot,
}


@pytest.mark.parametrize("name", AWKWARD_LOGS)
def test_an_awkward_log_trains_and_finds_the_groups(settings, name):
    events = AWKWARD_LOGS[name]()
    manifest = train_on(settings.changed("training", horizon="14d" if "shorter" in name else None), events).manifest
    seen = {(event.user_id, event.item_id) for event in events}
    assert (manifest.ranker.quality is not None and "ranker" in manifest.ranker.quality.mnap) == (name != "one instant")
    assert share_in_own_group(settings) > 0.9
    for user, items in zip(USERS, lists_for(settings, USERS, 20), strict=True):
        assert len({item for item in items if (user, item) not in seen}) == 20
    if "bot" in name:
        assert all(int(item.split("-")[2]) < 50 for item in lists_for(settings, ["stranger"])[0])


def test_fifty_events_give_sensible_lists_and_say_what_they_were_too_few_for(settings):
    events = planted_events(users=10, each=5)
    manifest = train_on(settings, events, planted_items()).manifest
    assert len(events) == 50
    assert any("Too little data for the ranker" in note for note in manifest.notes)
    assert share_in_own_group(settings, USERS[:10], count=3) > 0.7
    assert [len({*items}) for items in lists_for(settings, USERS[:10], 200)] == [200] * 10


def test_one_user(settings):
    train_on(settings, [Event("only", f"item-{n}", "purchase", START + n * DAY) for n in range(30)])
    assert lists_for(settings, ["only", "stranger"], 2) == [[], ["item-29", "item-28"]]


def test_one_item(settings):
    manifest = train_on(
        settings, [Event(f"user-{n}", "only", "purchase", START + n * HOUR) for n in range(300)]
    ).manifest
    assert any("Too little data for LightFM" in note for note in manifest.notes)
    assert lists_for(settings, ["user-0", "stranger"]) == [[], ["only"]]


@pytest.mark.parametrize(
    ("kind", "value", "cure"),
    [("dislike", None, "`goal`"), ("impression", None, r"\[signals.types\]"), ("purchase", -1, 'goal="all"')],
)
def test_a_log_with_nothing_to_learn_from_is_refused_with_the_cure(settings, kind, value, cure):
    with pytest.raises(NotReadyError, match=cure):
        train_on(settings, [replace(event, event_type=kind, value=value) for event in planted_events(users=20)])


def test_an_empty_store_is_refused(settings):
    with pytest.raises(NotReadyError, match="no events: import some"):
        train_on(settings)


def test_a_goal_that_the_log_lacks_is_refused_with_the_types_that_it_has(planted):
    with pytest.raises(InvalidInputError, match=r"no 'purchse' events.*'purchase'"):
        train_on(planted.changed("training", goal="purchse"))


def test_old_bundles_and_what_a_killed_trainer_left_are_removed_but_never_one_in_use(planted):
    with Store.open(planted) as store:
        store.models.activate(1)
    (planted.bundles / "2.unfinished").mkdir()
    for _ in range(4):
        trained = train_on(planted.changed("training", keep_versions=2))
    assert "unpin" in trained.held_back
    assert sorted(folder.name for folder in planted.bundles.iterdir()) == ["1", "4", "5"]
