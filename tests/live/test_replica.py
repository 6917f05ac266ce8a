"""What the services compute from the store is what the trainer computes from the log."""

import shutil
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from shortlist.bundle.manifest import HORIZON
from shortlist.data.queries import Filter, ListQuery, Repeats, Variety
from shortlist.data.records import Event, ItemChange
from shortlist.data.times import DAY, wall_clock
from shortlist.errors import UnavailableError
from shortlist.live import Replica
from shortlist.live.in_process import open_recommender
from shortlist.recommend.stages import UserRequest
from shortlist.retrieval.shortlist import RetrievalOptions
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist_services.candidates.client import RemoteCandidates
from shortlist_services.features.client import RemoteFeatures
from shortlist_services.runtime.secret import shared_secret
from shortlist_services.runtime.upstream import Upstream
from shortlist_services.telemetry.calls import Call, current_call
from shortlist_trainer.dataset.windows import Window, ground_truth_in
from shortlist_trainer.fitting import prepare
from shortlist_trainer.retrieval.fitter import FirstStageFitter
from tests.support.commands import run
from tests.support.logs import START, group_of, planted_events, planted_items, quick
from tests.support.models import lists_for, overlap, snapshot_of, train_on
from tests.support.servers import Deployment

USERS = [f"user-{user % 4}-{user}" for user in range(40)]


def varied_events():
    """The planted pairs, with every kind of signal and some repeats."""
    random = np.random.default_rng(1)
    kinds = [("purchase", 2.0), ("purchase", -1.0), ("view", None), ("bookmark", None), ("watch", 900.0)]
    events = planted_events() + planted_events(seed=1)
    chosen = random.choice(len(kinds), len(events), p=[0.6, 0.02, 0.2, 0.1, 0.08])
    devices = random.choice(["tv", "phone"], len(events)).tolist()
    varied = (
        replace(event, event_type=kinds[kind][0], value=kinds[kind][1], attributes={"device": device})
        for event, kind, device in zip(events, chosen, devices, strict=True)
    )
    return sorted(varied, key=lambda event: event.timestamp)


def test_the_trainers_rows_at_a_cutoff_equal_the_running_feature_services(any_settings, tmp_path):
    settings = any_settings.changed("training", horizon="7d", repeats=True).changed("lightfm", warm_start=False)
    events, cutoff = varied_events(), START + 80 * DAY
    earlier = [event for event in events if event.timestamp <= cutoff]
    whole = quick(settings.model_copy(update={"home": tmp_path / "whole", "database_url": None}))
    snapshot_of(whole, earlier, planted_items())
    dataset, _ = prepare(snapshot_of(whole, events), whole)
    past = dataset.until(cutoff)
    with threadpool_limits(1):
        state = FirstStageFitter(dataset, whole.lightfm.epochs, 0, 1).fit(past)
    users = np.flatnonzero(np.diff(past.log.offsets)).astype(np.int32)[:60]
    batch = Window.at_cutoff(past, state, cutoff, ground_truth_in(dataset, cutoff, cutoff + 7 * DAY)).batch(users)

    train_on(settings, earlier, planted_items())
    with Store.open(settings) as store, Deployment(settings, split=True) as deployment, ExitStack() as stack:
        user_ids = [user_id for block in store.user_ids() for user_id in block][:60]
        serving = deployment.settings.changed("serving", secret=shared_secret(settings, exposed=False)).serving
        features, candidates = (
            client(stack.enter_context(closing(Upstream(role, worker.address, serving, worker.telemetry))))
            for client, role in ((RemoteFeatures, "features"), (RemoteCandidates, "candidates"))
            for worker in [deployment.workers[role]]
        )
        stack.callback(current_call.reset, current_call.set(Call.arriving({})))
        user_batch = features.user_batch(1, [UserRequest(user_id) for user_id in user_ids])
        shortlist = candidates.shortlist(1, user_batch, RetrievalOptions(20))
        matrix = features.matrix(1, HORIZON, user_batch, shortlist)

    assert shortlist.items.tolist() == batch.shortlist.items.tolist()
    assert np.count_nonzero(np.nanstd(np.nan_to_num(matrix), axis=1)) > 0.9 * len(matrix)
    np.testing.assert_array_equal(matrix, batch.matrix)


@pytest.mark.parametrize("days_live", [1, 30])
def test_statistics_that_follow_live_events_equal_those_of_a_new_training(any_settings, days_live):
    settings, events = any_settings.changed("training", horizon="7d"), varied_events()
    live = [event for event in events if event.timestamp > START + (100 - days_live) * DAY]
    train_on(settings, events[: -len(live)], planted_items())
    with Store.open(settings) as store, Replica(store, settings) as replica:
        features, candidates = replica.features(), replica.candidates()
        for batch in np.array_split(np.arange(len(live)), 7):
            store.record_events([live[place] for place in batch])
            replica.sync()
        retrained = train_on(settings, force=True)
        replica.sync(all_in_use=True)
        rows = [
            row
            for row, feature in enumerate(retrained.manifest.ranker.features)
            if feature.name.startswith("item_") and "[" not in feature.name
        ]
        user_batch = features.user_batch(2, [UserRequest(USERS[0])])
        shortlist = candidates.shortlist(2, user_batch, RetrievalOptions(20))
        followed, fresh = (features.matrix(version, HORIZON, user_batch, shortlist)[rows] for version in (1, 2))
    np.testing.assert_allclose(followed, fresh, rtol=2e-3, atol=1e-4)


def test_any_batching_order_and_retries_leave_the_same_statistics_after_training(settings, tmp_path):
    events, random = varied_events(), np.random.default_rng(0)
    shuffled = load_settings(tmp_path / "shuffled")
    with Store.open(shuffled) as store:
        store.upsert_items(planted_items())
        for batch in np.array_split(random.permutation(len(events)), 9) * 2:
            store.record_events([events[place] for place in batch])
    tables = []
    for home, fed in (settings, events), (shuffled, []):
        train_on(home, fed, planted_items())
        with Store.open(home) as store:
            tables.append(store.models.statistics(1))
    assert tables[0].any()
    np.testing.assert_allclose(*tables, rtol=1e-6)


def test_an_old_export_then_events_of_today_and_another_training_leave_the_lists_nearly_as_they_were(planted, tmp_path):
    """The yardstick is the same 100 events coming right after the export."""
    before, control = lists_for(planted, USERS), load_settings(shutil.copytree(planted.home, tmp_path / "control"))
    events = [replace(event, user_id=f"new-{event.user_id}") for event in planted_events(20, 5, days=1, seed=2)]
    results = []
    for settings, shift in (planted, wall_clock() - DAY - START), (control, 100 * DAY):
        snapshot_of(settings, [replace(event, timestamp=event.timestamp + shift) for event in events])
        live = lists_for(settings, USERS)
        assert train_on(settings).held_back is None
        results.append((live, lists_for(settings, USERS)))

    for today, right_after in zip(*results, strict=True):
        assert overlap(before, today) > max(0.75, overlap(before, right_after) - 0.05)


def test_a_list_does_not_depend_on_the_batch(planted):
    assert lists_for(planted, USERS) == [lists_for(planted, [user])[0] for user in USERS[:5]] + lists_for(
        planted, USERS[5:]
    )


def test_an_item_with_no_events_is_reached_through_its_attributes_and_its_newness(planted):
    old = [
        ItemChange(f"old-{group}-{n}", {"genre": f"genre-{group}", "released_at": "2001-01-01"})
        for group in range(4)
        for n in range(200)
    ]
    train_on(planted, items=old)
    with Store.open(planted) as store:
        store.upsert_items([ItemChange("new-1-0", {"genre": "genre-1", "tags": ["tag-0"]})])
    of_group_0, of_group_1 = lists_for(planted, USERS[:2], count=60)
    assert "new-1-0" in of_group_1
    assert "new-1-0" not in of_group_0[:40]


def test_one_event_is_enough_for_a_personal_list(planted):
    with Store.open(planted) as store:
        store.record_events(
            [Event(f"first-{group}", f"item-{group}-9", "purchase", wall_clock()) for group in range(4)]
        )
    for group, items in enumerate(lists_for(planted, [f"first-{group}" for group in range(4)])):
        assert [group_of(item) for item in items].count(group) >= 8


def test_variety_reaches_past_a_shortlist_that_lacks_it(planted):
    train_on(planted.changed("retrieval", candidates=20))
    (items,) = lists_for(planted, USERS[:1], count=8, variety=(Variety("genre", 2),))
    assert sorted(map(group_of, items)) == [0, 0, 1, 1, 2, 2, 3, 3]


def test_a_damaged_bundle_leaves_the_previous_version_serving_and_the_next_training_replaces_it(planted):
    train_on(planted)
    (planted.bundles / "2" / "embeddings.items.npy").write_bytes(b"damaged")
    with Store.open(planted) as store, Replica(store, planted) as replica:
        recommender = replica.recommender()
        replica.sync()
        assert recommender.recommend(ListQuery(USERS[0])).model_version == 1
        train_on(planted)
        replica.sync()
        assert recommender.recommend(ListQuery(USERS[0])).model_version == 3


def test_a_damaged_bundle_with_no_other_is_named(planted):
    (planted.bundles / "1" / "index.faiss").unlink()
    with pytest.raises(UnavailableError, match=r"index\.faiss cannot be read.*shortlist train"):
        lists_for(planted, USERS)


def test_a_replica_that_could_load_no_model_is_not_ready(planted):
    (planted.bundles / "1" / "index.faiss").unlink()
    with Store.open(planted) as store, Replica(store, planted) as replica:
        replica.candidates()
        replica.sync()
        assert not replica.is_ready
        train_on(planted)
        replica.sync()
        replica.sync()
        assert replica.is_ready


def test_an_item_from_outside_the_shortlist_has_features_within_the_range_of_training(planted):
    with Store.open(planted) as store, Replica(store, planted) as replica:
        features, candidates = replica.features(), replica.candidates()
        replica.sync()
        user_batch, manifest = features.user_batch(1, [UserRequest(USERS[0])]), replica.view().manifests[1]
        narrow = RetrievalOptions(1, (Filter("price", max=1),), extra=user_batch.seen.tolist())
        matrix = features.matrix(1, HORIZON, user_batch, candidates.shortlist(1, user_batch, narrow))
    assert abs(matrix[[feature.name.endswith("_z") for feature in manifest.ranker.features]]).max() <= 20


def test_an_item_that_came_a_moment_ago_can_be_excluded(planted):
    with Store.open(planted) as store, Replica(store, planted) as replica:
        recommender = replica.recommender()
        replica.sync()
        # The user's profile names the item, so the stages catch up even if the gateway has not.
        store.upsert_items([ItemChange("new", {"genre": "genre-0"})])
        store.record_events([Event(USERS[0], "new", "view", wall_clock())])
        query = ListQuery(USERS[0], 500, repeats=Repeats.ALLOW)
        assert "new" not in recommender.recommend(replace(query, exclude_item_ids=("new",))).item_ids
        assert "new" in recommender.recommend(query).item_ids


def test_a_user_who_has_only_disliked_gets_no_list_that_calls_itself_personal(planted):
    snapshot_of(planted, [Event("critic", "item-0-0", "dislike", wall_clock())])
    with open_recommender(planted) as (_, recommender):
        assert not recommender.recommend(ListQuery("critic")).personalized


def test_the_best_of_a_poor_lot_is_not_called_trending_or_popular(planted):
    snapshot_of(planted, [Event("someone", "rare", "purchase", START)], [ItemChange("rare", {"price": 1_000})])
    query = ListQuery("stranger", 1, filters=(Filter("price", min=100),), explain=True)
    with open_recommender(planted) as (_, recommender):
        rare, usual = (recommender.recommend(one).reasons[0] for one in (query, replace(query, filters=())))
    assert [reason.text for reason in usual] == ["trending", "popular"]
    assert [reason.text for reason in rare] == ["the next best of the items that fit the request"]


def test_a_restore_under_a_running_replica_never_mixes_the_two_stores(planted, tmp_path):
    other = load_settings(tmp_path / "other")
    train_on(other, [replace(event, item_id=f"other-{event.item_id}") for event in planted_events(users=40)])
    run("backup", "--out", tmp_path / "backup", "--home", other.home)
    with Store.open(planted) as store, Replica(store, planted) as replica:
        recommender = replica.recommender()
        replica.sync()
        run("restore", tmp_path / "backup", "--force", "--home", planted.home)
        answer = recommender.recommend(ListQuery(USERS[0], 10, exclude_item_ids=("unknown",)))
    assert [answer.item_ids] == lists_for(other, USERS[:1])
