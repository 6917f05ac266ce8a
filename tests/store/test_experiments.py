"""Impressions in the store: how they join events, and what removes them."""

from dataclasses import replace

import numpy as np
import pytest

from shortlist import experiments
from shortlist.backup import back_up, restore
from shortlist.data.experiments import Arm, Experiment, Impression, pack_items
from shortlist.data.records import Event, ItemChange
from shortlist.data.times import DAY, HOUR, wall_clock
from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.experiments.reports import outcomes_of
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist.store.outcomes import UserOutcome
from tests.store.contents import user_ids

START = wall_clock() - DAY
TRIAL = Experiment(
    "trial", (Arm("active"), Arm("trending", None, "trending")), ("purchase",), START, START + 9 * DAY, DAY
)


def shown(list_id: str, user_id: str, arm: int = 0, time: int = START + HOUR, **facts) -> Impression:
    impression = Impression(list_id, "trial", arm, user_id, time, 1, False, False, pack_items(["tea", "jam"]))
    return impression._replace(**facts)


def lists_of(store: Store, user_id: str) -> list[str]:
    return sorted(one.recommendation_id for one in store.experiments.impressions_of(user_id))


def outcomes(store: Store) -> list[UserOutcome]:
    return outcomes_of(store, store.experiments.all()[-1])


def test_impressions_are_stored_once_and_are_news_to_nobody(store):
    store.experiments.add(TRIAL)
    head = store.head()

    for _ in range(2):
        store.experiments.record([shown("a", "ann"), shown("a", "ann"), shown("b", "ann", experiment="unknown")])

    assert lists_of(store, "ann") == ["a"]
    assert store.head() == head
    assert user_ids(store) == []


def test_goal_events_count_from_the_first_list_to_the_end_and_convert_only_on_listed_items(store):
    store.experiments.add(TRIAL)
    first, later = START + HOUR, START + 2 * HOUR
    lists = [
        shown("a", "ann"),
        shown("b", "ann", time=later, fell_back=True),
        shown("c", "bob", 1, later, degraded=True),
    ]
    store.experiments.record([*lists, shown("after the end", "cy", time=START + 2 * DAY)])
    store.record_events(
        [
            Event("ann", "tea", "purchase", later, recommendation_id="a"),
            Event("ann", "jam", "purchase", first - 1, recommendation_id="a"),  # The sender's clock is behind.
            Event("ann", "te", "purchase", later, recommendation_id="a"),
            Event("ann", "jam", "purchase", later),
            Event("ann", "rye", "purchase", first - 1),
            Event("ann", "tea", "view", later, recommendation_id="a"),
            Event("bob", "tea", "purchase", later, value=-1, recommendation_id="c"),
            Event("bob", "tea", "purchase", wall_clock() + HOUR, recommendation_id="c"),
            Event("never shown a list", "tea", "purchase", later),
        ]
    )
    store.experiments.stop()

    assert outcomes(store) == [
        UserOutcome(0, first, lists=2, fell_back=1, goal_events=4, on_recommended=2),
        UserOutcome(1, later, lists=1, degraded=1),
    ]


def test_merged_ids_are_one_user_in_the_arm_of_their_first_list(store):
    store.experiments.add(TRIAL)
    store.experiments.record([shown("a", "ann", 0, START + 2 * HOUR), shown("b", "cookie", 1, START + HOUR)])
    store.record_events([Event("cookie", "tea", "purchase", START + HOUR + 1, recommendation_id="b")])

    store.merge_users("cookie", "ann")

    assert outcomes(store) == [UserOutcome(1, START + HOUR, lists=2, crossed=True, goal_events=1, on_recommended=1)]
    assert lists_of(store, "cookie") == lists_of(store, "ann") == ["a", "b"]


def test_deleting_a_user_removes_their_impressions_under_every_id_and_those_still_on_their_way(store):
    store.experiments.add(TRIAL)
    store.merge_users("cookie", "ann")
    store.experiments.record([shown(name, name) for name in ("ann", "cookie", "visitor", "bob")])

    store.delete_user("ann")
    store.delete_user("visitor")
    store.experiments.record(
        [shown("late", "cookie", time=wall_clock()), shown("new", "ann", time=wall_clock() + HOUR)]
    )

    assert [lists_of(store, name) for name in ("ann", "cookie", "visitor", "bob")] == [["new"], [], [], ["bob"]]


def test_a_restore_brings_the_experiment_back_but_not_a_deleted_visitors_impressions(store, tmp_path):
    store.experiments.add(TRIAL)
    store.experiments.record([shown("a", "visitor"), shown("b", "bob", degraded=True)])
    before = store.experiments.impressions_of("bob")
    back_up(store, tmp_path / "backup")
    store.delete_user("visitor")
    store.experiments.stop()

    restore(store, tmp_path / "backup", force=True)

    assert store.models.registry().experiment == TRIAL
    assert (lists_of(store, "visitor"), store.experiments.impressions_of("bob")) == ([], before)
    with Store.open(load_settings(tmp_path / "elsewhere")) as other:
        restore(other, tmp_path / "backup")
        assert lists_of(other, "visitor") == ["a"]


def test_expired_impressions_give_way_to_the_report(store, monkeypatch):
    monkeypatch.setattr("shortlist.store.experiments.BLOCK_ROWS", 2)
    store.experiments.add(TRIAL)
    store.experiments.record([shown(f"list-{number}", "ann" + "e" * number, number % 2) for number in range(5)])
    store.record_events([Event("ann", "tea", "purchase", START + 2 * HOUR, recommendation_id="list-0")])
    end, report = store.experiments.stop().end, experiments.report(store)

    experiments.expire(store, end + DAY - 1)
    assert len(outcomes(store)) == 5
    experiments.expire(store, end + DAY)
    store.experiments.record([shown("late", "ann")])

    assert outcomes(store) == []
    assert experiments.report(store) == report
    assert report.arms[0].conversion.mean.value == pytest.approx(1 / 3)


def test_one_experiment_runs_at_a_time_and_pruning_spares_its_versions_until_it_ends(store):
    for version in 1, 2, 3, 4:
        store.models.publish(version, "{}", np.zeros((1, 1), np.float32), activate=True)
    store.experiments.add(replace(TRIAL, name="over", arms=(Arm("2", 2), Arm("4", 4)), ends_at=START + 1))
    store.experiments.add(replace(TRIAL, arms=(Arm("1", 1), Arm("4", 4))))

    with pytest.raises(InvalidInputError, match="'trial' is running"):
        store.experiments.add(replace(TRIAL, name="second"))
    assert store.models.prune(keep=1) == [2]
    store.experiments.stop()
    assert store.models.prune(keep=1) == [1]
    with pytest.raises(NotReadyError, match="No experiment is running"):
        store.experiments.stop()
    with pytest.raises(InvalidInputError, match="another name"):
        store.experiments.add(TRIAL)


@pytest.mark.parametrize(("goal", "met"), [(("rating", "watch"), 2), ("all", 4)])
def test_an_experiment_judges_events_as_training_does(store, goal, met):
    store.upsert_items([ItemChange(item, {"duration": 100}) for item in ("long", "short")])
    store.experiments.add(replace(TRIAL, goal=goal))
    store.experiments.record([shown("a", "ann")])
    events = [("loved", "rating", 5), ("hated", "rating", 1), ("long", "watch", 6_000), ("short", "watch", 30)]
    events += [("jam", "dislike", None), ("tea", "purchase", 1), ("tea", "return", 1)]
    store.record_events([Event("ann", item, kind, START + 2 * HOUR, value) for item, kind, value in events])

    assert [outcome.goal_events for outcome in outcomes(store)] == [met]
