"""The goal, the horizon and repeats, when the user leaves them open."""

from dataclasses import replace

import numpy as np
import pandas
import pytest

from shortlist.data.records import Event
from shortlist.data.times import DAY, HOUR
from shortlist.datasets.simulation import simulate_shop
from shortlist.store import Store
from shortlist_trainer.fitting import prepare
from shortlist_trainer.metrics import Estimate, normalised_average_precision
from tests.support.commands import run
from tests.support.logs import START, planted_events
from tests.support.models import lists_for, snapshot_of, train_on


def task_for(settings, events):
    return prepare(snapshot_of(settings, events), settings)[1].task


@pytest.mark.parametrize(
    ("counts", "goal"),
    [
        ({"view": 5_000, "add_to_cart": 400, "purchase": 600}, ("purchase",)),
        ({"view": 5_000, "add_to_cart": 980, "purchase": 20}, ("add_to_cart", "purchase")),
        ({"view": 5_990, "purchase": 10}, ("purchase", "view")),
        ({"click": 5_000, "dislike": 500, "impression": 500}, ("click",)),
        ({"": 6_000}, ("",)),
    ],
)
def test_the_goal_is_the_strongest_kind_that_the_log_has_enough_of(settings, counts, goal):
    kinds = np.random.default_rng(0).permutation(np.repeat(list(counts), list(counts.values()))).tolist()
    events = [replace(event, event_type=kind) for event, kind in zip(planted_events(), kinds, strict=True)]
    assert task_for(settings, events).goal == goal


@pytest.mark.parametrize(("again_after", "repeats"), [(7 * DAY, True), (1, False)])
def test_repeats_are_on_where_users_come_back_to_an_item_on_another_day(settings, again_after, repeats):
    events = planted_events()
    assert (
        task_for(
            settings, events + [replace(one, timestamp=one.timestamp + again_after) for one in events[::2]]
        ).repeats
        is repeats
    )


@pytest.mark.parametrize(("speed", "horizon"), [(1, 7 * DAY), (30, 6 * HOUR), (1 / 4, 30 * DAY)])
def test_the_horizon_follows_the_pace_of_the_log(settings, speed, horizon):
    events = [replace(one, timestamp=START + int((one.timestamp - START) / speed)) for one in planted_events()]
    assert task_for(settings, events).horizon == horizon


def test_a_choice_is_remembered_until_a_new_type_comes_or_the_log_doubles(planted):
    again = [replace(event, timestamp=event.timestamp + 2 * DAY) for event in planted_events()]
    assert not train_on(planted, again[:5_000]).manifest.task.repeats
    assert train_on(planted, again[5_000:]).manifest.task.repeats
    assert "kept from the last training" in train_on(planted).manifest.notes[0]
    assert "chosen from the log" in train_on(planted, [Event("user-0-0", "item-0-0", "view", START)]).manifest.notes[0]


def test_in_a_shop_the_default_goal_predicts_purchases_better_than_all_events_do(settings, tmp_path):
    shop = simulate_shop()
    shop.write_split(tmp_path, horizon_days=21, repeats=True)
    run(
        "import",
        "--events",
        tmp_path / "events.parquet",
        "--items",
        tmp_path / "items.parquet",
        "--home",
        settings.home,
    )
    events = shop.events.to_pandas()
    earlier = events[: len(pandas.read_parquet(tmp_path / "events.parquet"))]
    later = events[len(earlier) :].query("event_type == 'purchase' and user_id in @earlier.user_id")
    bought = later.groupby("user_id")["item_id"].agg(set)

    def mnap(goal):
        trained = train_on(settings.changed("training", goal=goal, horizon="21d", repeats=True), force=True)
        assert trained.manifest.task.goal == (goal or ("purchase",))
        hits = [
            [item in own for item in items]
            for items, own in zip(lists_for(settings, [*bought.index], 20), bought, strict=True)
        ]
        return normalised_average_precision(np.array(hits), bought.map(len).to_numpy())

    assert Estimate.from_values(mnap(None) - mnap("all")).is_clearly_positive


def test_an_item_that_was_only_viewed_can_still_be_recommended(planted):
    (before,) = lists_for(planted, ["user-0-0"], 2)
    with Store.open(planted) as store:
        store.record_events(
            [
                Event("user-0-0", item, kind, START + 99 * DAY)
                for item, kind in zip(before, ("view", "purchase"), strict=True)
            ]
        )
    (after,) = lists_for(planted, ["user-0-0"], 20)
    assert [item in after for item in before] == [True, False]


def test_an_option_given_once_is_not_remembered(planted):
    assert train_on(planted.changed("training", goal="all", repeats=True), force=True).manifest.task.repeats
    task = train_on(planted, force=True).manifest.task
    assert (task.goal, task.repeats) == (("purchase",), False)


def test_one_stray_rating_does_not_stretch_the_scale(settings):
    ratings = [replace(one, event_type="rating", value=1 + n % 5) for n, one in enumerate(planted_events())]
    dataset, _ = prepare(snapshot_of(settings, [replace(ratings[0], value=100), *ratings[1:]]), settings)
    assert dataset.spec.rating_range == (1, 5)
