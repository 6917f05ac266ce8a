"""The same stored events give the same lists: in any order of arrival, in an old process and in a fresh one."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from shortlist.data import log_time as clock
from shortlist.data.profile import NEWEST_EVENTS
from shortlist.data.queries import ListQuery
from shortlist.data.records import Event, ItemChange
from shortlist.data.times import DAY, HOUR, MINUTE, wall_clock
from shortlist.live import Replica
from shortlist.settings import load_settings
from shortlist.store import Store
from tests.support.commands import run
from tests.support.logs import START, planted_events, record
from tests.support.models import lists_for, overlap, snapshot_of, train_on

END = START + 100 * DAY
USERS = ["stranger", *(f"user-{user % 4}-{user}" for user in range(8))]
EVERYTHING = ListQuery(count=300)
KINDS = [("purchase", 2.0), ("purchase", -2.0), ("view", None), ("cart", None), ("remove_from_cart", None)]
KINDS += [("rating", 2.0), ("rating", 9.0), ("dislike", None), ("impression", None)]


class Process:
    """A replica, which catches up whenever it is asked for lists."""

    def __init__(self, store):
        self.replica = Replica(store, store.settings)
        self.recommender = self.replica.recommender()
        self.replica.sync()

    def lists(self):
        self.replica.sync()
        ground_truth = self.recommender.recommend_many(USERS, EVERYTHING)
        return [list(zip(answer.item_ids, answer.scores, strict=True)) for answer in ground_truth]

    def trending(self):
        return [item for item, _ in self.lists()[0]]


def later_events(random, days):
    """A few users' events of every kind on a few items, many of them at the same moment."""
    return [
        Event(
            USERS[random.integers(1, 9)] if random.random() < 0.8 else f"newcomer-{random.integers(5)}",
            f"item-{random.integers(2)}-{random.integers(50, 56)}",
            KINDS[kind][0],
            END + int(random.choice(days)) * DAY + int(random.integers(3)) * HOUR,
            KINDS[kind][1],
        )
        for kind in random.integers(len(KINDS), size=150)
    ]


@pytest.mark.parametrize(
    ("seed", "days"),
    [*enumerate([range(2), range(40), range(-50, 5), [0, 1, 200, 201, 400], range(0, 900, 7), [-300, -101, 3]])],
)
def test_lists_do_not_depend_on_the_order_of_arrival_or_the_age_of_the_process(planted, tmp_path, seed, days):
    random, other = np.random.default_rng(seed), load_settings(shutil.copytree(planted.home, tmp_path / "other"))
    events = sorted(later_events(random, days), key=lambda event: event.timestamp)
    results = []
    for settings, order in (planted, np.arange(len(events))[::-1]), (other, random.permutation(len(events))):
        with Store.open(settings) as store:
            old = Process(store)
            before = old.lists()
            for batch in np.array_split(order, 10):
                store.record_events([events[row] for row in batch])
                old.replica.sync()
            results += old.lists(), Process(store).lists()
    assert results[0] != before
    for lists in results[1:]:
        assert [[item for item, _ in one] for one in lists] == [[item for item, _ in one] for one in results[0]]
        np.testing.assert_allclose(*([score for one in some for _, score in one] for some in (lists, results[0])), 1e-4)


def test_one_users_burst_counts_once_however_it_arrives_and_however_long_their_history(planted):
    history = [Event("heavy", "item-0-0", "purchase", START + n * HOUR) for n in range(NEWEST_EVENTS + 50)]
    burst = [Event("heavy", "item-3-59", "purchase", END - (n + 1) * MINUTE) for n in range(30)]
    with Store.open(planted) as store:
        old = Process(store)
        store.record_events([*history, burst[0]])
        once = old.trending()
        for event in burst[1:]:
            store.record_events([event])
            old.replica.sync()
        assert old.trending() == Process(store).trending() == once


def test_an_undone_import_and_a_deleted_user_stop_trending_at_once(planted, tmp_path):
    rows = "".join(f"fan-{n},item-3-59,purchase,{(END - HOUR) // 10**6}\n" for n in range(200))
    (tmp_path / "rush.csv").write_text("user_id,item_id,event_type,timestamp\n" + rows)
    with Store.open(planted) as store:
        old = Process(store)
        before = old.trending()
        run("import", "--events", tmp_path / "rush.csv", "--home", planted.home)
        assert old.trending()[0] == "item-3-59"
        run("import", "--undo", "--home", planted.home)
        assert old.trending() == before

        store.record_events([Event("ann", "item-3-58", "purchase", END - day * DAY - HOUR) for day in range(9)])
        assert old.trending() != before
        store.delete_user("ann")
        assert old.trending() == Process(store).trending() == before


def test_an_event_dated_far_ahead_counts_when_its_time_comes(planted, monkeypatch):
    now = wall_clock()
    with Store.open(planted) as store:
        old = Process(store)
        before = old.trending()
        store.record_events([Event(f"fan-{n}", "item-3-59", "purchase", now + 23 * HOUR) for n in range(200)])
        assert old.trending() == before
        monkeypatch.setattr(clock, "wall_clock", lambda: now + DAY)
        assert old.trending()[0] == "item-3-59"
        assert old.trending() == Process(store).trending()


def test_a_duration_that_comes_after_its_watches_changes_them_in_every_process(planted):
    with Store.open(planted) as store:
        old = Process(store)
        store.record_events([Event(f"fan-{n}", "item-3-59", "watch", END - HOUR, 5.0) for n in range(400)])
        assert old.trending()[0] == "item-3-59"
        store.upsert_items([ItemChange("item-3-59", {"duration": 90})])
        assert old.trending() == Process(store).trending()
        assert "item-3-59" not in old.trending()[:20]


def test_a_crawler_cannot_lead_the_lists_of_a_shop_whose_goal_is_purchases(planted):
    views = [
        Event(f"crawler-{n}", item, "view", END - n * 1_000) for n in range(3_000) for item in ["item-0-59", "new"]
    ]
    snapshot_of(planted, views, [ItemChange("new"), ItemChange("unseen")])
    for _ in "live", "trained":
        assert not {"item-0-59", "new"} & {item for items in lists_for(planted, USERS) for item in items}
        (trending,) = lists_for(planted, USERS[:1], 300)
        assert trending.index("new") < trending.index("unseen")
        assert train_on(planted).manifest.task.goal == ("purchase",)


def test_a_testers_trickle_after_an_old_export_neither_trends_nor_costs_the_ranker(planted):
    (before,) = lists_for(planted, USERS[:1], 20)
    with Store.open(planted) as store:
        horizon = Process(store).replica.view().manifests[1].task.horizon
        first = replace(planted_events()[0], user_id="tester")
        times = END + np.arange(1, 31) * (horizon * 9 // 10)
        record(store, [replace(first, item_id=f"item-1-{30 + n}", timestamp=int(at)) for n, at in enumerate(times)])
    assert overlap([before], lists_for(planted, USERS[:1], 20)) >= 0.85
    trained = train_on(planted)
    assert trained.manifest.ranker.quality.users > 100
    assert any(trained.manifest.ranker.importance.values())
    assert overlap([before], lists_for(planted, USERS[:1], 20)) >= 0.85
