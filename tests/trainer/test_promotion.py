"""No bad model goes live, and no stale one stays."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from shortlist.bundle.checks import held_back
from shortlist.bundle.manifest import Manifest
from shortlist.data.records import Event
from shortlist.data.times import DAY, HOUR, to_datetime
from shortlist.retrieval.sources import SOURCES
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist.store.sqlite import FILE_NAME
from shortlist_trainer.promotion import gate
from shortlist_trainer.promotion.comparison import compare
from shortlist_trainer.training import has_news, train
from tests.support.commands import run
from tests.support.logs import START, planted_events, quick
from tests.support.models import lists_for, snapshot_of, train_on


def active_version(settings):
    with Store.open(settings) as store:
        return store.models.registry().active


def craze():
    """Two more weeks in which everyone takes the same few new items, so that nothing beats trending."""
    random = np.random.default_rng(0)
    events = planted_events(days=14, each=3, seed=1)
    return [
        replace(one, item_id=f"craze-0-{random.integers(8)}", timestamp=one.timestamp + 100 * DAY) for one in events
    ]


def test_a_ranker_that_is_clearly_behind_a_baseline_is_not_served(settings):
    """The older windows teach the ranker that nobody takes an item twice. In the newest, everybody does."""
    events = planted_events()
    latest = {event.user_id: event for event in events}
    again = [replace(event, timestamp=START + 107 * DAY) for event in latest.values()]

    manifest = train_on(settings.changed("training", horizon="7d", repeats=True), events + again).manifest

    assert manifest.ranker.ordering == "own_history"
    assert any("was behind own_history" in note for note in manifest.notes)
    assert all(
        (user, item) in {(e.user_id, e.item_id) for e in events}
        for user in ["user-1-1"]
        for item in lists_for(settings, [user])[0]
    )


def test_a_version_trained_without_activating_is_not_held_back_and_leaves_the_schedule_due(planted, monkeypatch):
    monkeypatch.setattr("shortlist_trainer.training.objection_to", lambda *_: "the gate was asked")
    (planted.home / "shortlist.toml").write_text("[training]\nwindows = 1\nthreads = 1\n[lightfm]\nfactors = 8\n")

    result = json.loads(run("train", "--no-activate", "--json", "--home", planted.home))

    assert (result["version"], result["active"], result["held_back"]) == (2, False, None)
    with Store.open(load_settings(planted.home)) as store:
        assert (store.models.registry().active, held_back(store.models.registry())) == (1, None)
        assert has_news(store)
        assert not has_news(store, activate=False)
    run("models", "activate", 2, "--home", planted.home)
    assert active_version(planted) == 2


def later_events(days, each):
    """The planted users go on as before, after the planted log's 100 days."""
    return [replace(one, timestamp=one.timestamp + 100 * DAY) for one in planted_events(days=days, each=each, seed=1)]


def train_with(settings, section, **values):
    with Store.open(settings) as store:
        return train(store, quick(settings).changed(section, **values))


ONLY_TRENDING = {"candidates": 20, "quotas": {source.name: int(source.name == "trending") for source in SOURCES}}


@pytest.mark.parametrize(
    ("section", "values", "cause"),
    [
        ("retrieval", ONLY_TRENDING, "clearly below"),
        ("ranker", {"users_per_window": 10}, "too little data for a ranker"),
        ("training", {"horizon": "1h"}, "too little data for a ranker"),
        ("training", {"windows": 1}, "measured on 0 of the users"),
    ],
    ids=["bad settings", "a lost ranker", "a lost ranker and another task", "nothing measured"],
)
def test_a_broken_version_is_held_back_though_no_event_has_come_since_the_active_one(planted, section, values, cause):
    trained = train_with(planted, section, **values)
    with Store.open(planted) as store:
        registry = store.models.registry()
    assert cause in trained.held_back
    assert cause in Manifest.parse(registry.models[-1].manifest).held_back
    assert (registry.active, registry.models[-1].version) == (1, 2)


@pytest.mark.parametrize("days", [3, 14], ids=["within the newest window", "before the newest window"])
def test_both_versions_are_judged_on_the_events_since_the_active_one(planted, days):
    snapshot_of(planted, later_events(days, each=1 + days // 7))
    assert "on the same recent events" in train_with(planted, "retrieval", **ONLY_TRENDING).held_back
    assert active_version(planted) == 1

    trained = train_on(planted)
    assert (trained.held_back, trained.manifest.held_back, active_version(planted)) == (None, None, 3)


def test_the_comparison_scores_neither_version_on_what_it_learned_and_changes_no_model(planted, monkeypatch):
    """The later events are of another group's items, which only a model that had seen them could foretell."""
    comparisons = []
    monkeypatch.setattr(gate, "compare", lambda *given: comparisons.append(compare(*given)) or comparisons[-1])
    strays = [Event(f"user-0-{4 * n}", f"item-1-{50 + n % 2}", "purchase", START + 102 * DAY + n) for n in range(100)]

    gated, forced = train_on(planted, strays), train_on(planted, force=True)

    (comparison,) = comparisons
    assert len(comparison.new) == 100
    assert max(comparison.new.mean(), comparison.active.mean()) < 0.02
    assert gated.manifest.checksums == forced.manifest.checksums


def test_a_version_of_the_first_format_is_compared_as_it_serves(settings):
    shutil.unpack_archive(Path(__file__).parents[1] / "bundle" / "formats" / "1.tar.xz", settings.home, filter="data")
    snapshot_of(settings, [one for one in later_events(days=7, each=2) if int(one.user_id.split("-")[2]) < 120])
    assert "on the same recent events" in train_with(settings, "retrieval", **ONLY_TRENDING).held_back


def test_a_better_version_goes_live_though_its_lift_over_trending_has_fallen_for_good(planted):
    with Store.open(planted) as store:
        before = Manifest.parse(store.models.registry().models[0].manifest).ranker.quality
    trained = train_on(planted, craze())
    assert trained.manifest.ranker.quality.lift < 0.6 * before.lift
    assert active_version(planted) == 2


def test_a_stale_version_gives_way_to_one_that_cannot_be_compared_with_it(planted):
    """Only strangers come, so no ranker can be learned any more. A trickle of them does not make a version stale."""
    strangers = [Event(f"new-{n}", f"item-0-{n % 60}", "purchase", START + 100 * DAY + n * HOUR) for n in range(720)]
    snapshot_of(planted, strangers[::24])
    assert "too little data for a ranker" in train_with(planted, "ranker", users_per_window=10).held_back
    assert train_on(planted, strangers).manifest.ranker.ordering == "blend"
    assert active_version(planted) == 3


def test_views_do_not_make_a_version_stale_while_the_feed_of_purchases_is_broken(planted):
    snapshot_of(planted, [replace(one, event_type="view") for one in later_events(days=30, each=6)])
    assert "too little data for a ranker" in train_with(planted, "ranker", users_per_window=10).held_back
    assert active_version(planted) == 1


def test_a_young_store_with_no_ranker_keeps_advancing(settings):
    events = planted_events(users=20, each=5)
    for version, part in enumerate([events[:2], events[2:90], events[90:]], 1):
        assert train_on(settings, part).manifest.ranker.ordering == "blend"
        assert active_version(settings) == version


def test_a_log_that_suddenly_shrank_is_not_activated_unless_forced(planted):
    with closing(sqlite3.connect(planted.home / FILE_NAME)) as database, database:
        database.executescript("DELETE FROM events WHERE user_key % 2; DELETE FROM users WHERE key % 2")
    assert "shrunk from 6,000 to 3,000" in train_on(planted).held_back
    assert active_version(planted) == 1

    assert train_on(planted, force=True).held_back is None
    assert active_version(planted) == 3


def test_a_deletion_that_was_asked_for_is_no_shrinking(planted):
    with Store.open(planted) as store:
        for user in range(150):
            store.delete_user(f"user-{user % 4}-{user}")
    assert train_on(planted).held_back is None


def test_a_model_that_learned_from_an_undone_import_is_replaced_whatever_its_lift(settings, tmp_path):
    train_on(settings.changed("training", horizon="7d"), planted_events() + craze())
    wrong = planted_events(days=30, seed=2)
    rows = [
        f"{one.user_id},{one.item_id},{to_datetime(one.timestamp + 114 * DAY).isoformat()},purchase" for one in wrong
    ]
    (tmp_path / "wrong.csv").write_text("\n".join(["user_id,item_id,timestamp,event_type", *rows]))
    run("import", "--events", tmp_path / "wrong.csv", "--force", "--home", settings.home)
    learned = train_on(settings.changed("training", horizon="7d", repeats=False))
    run("import", "--undo", "--home", settings.home)

    replacement = train_on(settings.changed("training", horizon="7d", repeats=False))

    assert replacement.manifest.ranker.quality.lift < 0.6 * learned.manifest.ranker.quality.lift
    assert active_version(settings) == replacement.version


def test_the_gate_does_not_defend_a_damaged_version(planted, monkeypatch):
    monkeypatch.setattr("shortlist_trainer.training.objection_to", lambda *_: "the gate was asked")
    next(planted.bundles.rglob("index.faiss")).write_bytes(b"damaged")
    assert train_on(planted).active
