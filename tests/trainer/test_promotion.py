"""No bad model goes live."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np

from shortlist.store import Store
from shortlist.store.sqlite import FILE_NAME
from shortlist.times import DAY, to_datetime
from tests.support.commands import run
from tests.support.logs import START, planted_events
from tests.support.models import lists_for, train_on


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

    assert manifest.ordering == "own_history"
    assert any("was behind own_history" in note for note in manifest.notes)
    assert all(
        (user, item) in {(e.user_id, e.item_id) for e in events}
        for user in ["user-1-1"]
        for item in lists_for(settings, [user])[0]
    )


def test_a_version_whose_lift_has_clearly_fallen_is_kept_but_not_activated_unless_forced(planted):
    trained = train_on(planted, craze())
    assert "lift over trending" in trained.held_back
    assert (planted.bundles / "2" / "manifest.json").exists()
    assert active_version(planted) == 1

    assert train_on(planted, force=True).held_back is None
    assert active_version(planted) == 3


def test_a_log_that_suddenly_shrank_is_not_activated(planted):
    with closing(sqlite3.connect(planted.home / FILE_NAME)) as database, database:
        database.executescript("DELETE FROM events WHERE user_key % 2; DELETE FROM users WHERE key % 2")
    assert "shrunk from 6,000 to 3,000" in train_on(planted).held_back
    assert active_version(planted) == 1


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

    assert replacement.manifest.quality.lift < 0.6 * learned.manifest.quality.lift
    assert active_version(settings) == replacement.version
