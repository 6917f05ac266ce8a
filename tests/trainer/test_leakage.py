"""An item attribute that was made from later events is left out of the model, and an honest one stays."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from shortlist.data.queries import Filter
from shortlist.data.records import Event, ItemChange
from shortlist.data.times import DAY, to_datetime
from shortlist_trainer.evaluation import tuning
from shortlist_trainer.fitting import left_out_of, prepare
from tests.support.commands import run
from tests.support.logs import START, planted_events
from tests.support.models import lists_for, snapshot_of, train_on

QUICK = "[training]\nwindows = 3\nthreads = 1\n[lightfm]\nfactors = 16\n[ranker]\ntrees = 10\n"


def total_sales():
    counts = Counter(event.item_id for event in planted_events())
    return [ItemChange(item_id, {"total_sales": count}) for item_id, count in counts.items()]


def test_numbers_dates_categories_and_tags_from_later_events_are_found_and_honest_ones_stay(settings):
    """Demand drifts about each item's `appeal`, and the `winter` items sell three times as well at the end."""
    random, size = np.random.default_rng(0), 300
    appeal, is_winter = random.lognormal(0, 0.7, size), random.random(size) < 0.2
    events = []
    for week in range(10):
        demand = appeal * random.lognormal(0, 0.7, size) * np.where(is_winter & (week >= 8), 3, 1)
        for item in random.choice(size, 500, p=demand / demand.sum()):
            time = START + int((week + random.random()) * 7 * DAY)
            events.append(Event(f"user-{random.integers(300)}", str(item), "purchase", time))
    events.sort(key=lambda event: event.timestamp)
    totals, older = (Counter(event.item_id for event in part) for part in (events, events[:4_000]))
    last_sold = {event.item_id: to_datetime(event.timestamp).isoformat() for event in events}
    first_sold = {event.item_id: to_datetime(event.timestamp).isoformat() for event in reversed(events)}
    items = []
    for rank, (item_id, total) in enumerate(totals.most_common()):
        leaking = {
            "total_sales": total,
            "sales_at_last_export": older[item_id],
            "sales_rank": rank,
            "last_sold_at": last_sold[item_id],
            "tier": "ABC"[rank // 100],
            "badges": [f"badge-{random.integers(9)}", *(["bestseller"] if rank < 40 else [])],
        }
        honest = {
            "appeal": float(appeal[int(item_id)]),
            "season": "winter" if is_winter[int(item_id)] else "any",
            "added_at": first_sold[item_id],
            "price": float(random.integers(100)),
        }
        items.append(ItemChange(item_id, leaking | honest))
    snapshot = snapshot_of(settings, events, items)

    dataset, _ = prepare(snapshot, settings.changed("training", horizon="7d"))

    assert left_out_of(dataset, snapshot) == sorted(leaking)
    vocabulary = dataset.spec.items
    assert {field.name for field in [*vocabulary.term_fields, *vocabulary.number_fields]} == {*honest}


@pytest.mark.parametrize(("lift", "weeks"), [(5, [8, 9]), (20, [8, 9]), (8, [5, 6, 7])])
def test_a_category_in_season_stays_and_a_tag_for_the_best_sellers_of_the_same_log_does_not(settings, lift, weeks):
    random, size = np.random.default_rng(3), 300
    appeal, is_xmas = random.lognormal(0, 0.5, size), random.random(size) < 0.25
    events = []
    for week in range(10):
        demand = appeal * np.where(is_xmas & (week in weeks), lift, 1)
        for item in random.choice(size, 1_000, p=demand / demand.sum()):
            time = START + int((week + random.random()) * 7 * DAY)
            events.append(Event(f"user-{random.integers(300)}", str(item), "purchase", time))
    best = dict(Counter(event.item_id for event in events).most_common(60))
    items = []
    for item in range(size):
        honest = {"category": "xmas" if is_xmas[item] else f"other-{item % 6}", "is_gift": float(is_xmas[item])}
        items.append(ItemChange(str(item), honest | {"badge": "bestseller" if str(item) in best else "none"}))
    snapshot = snapshot_of(settings, events, items)

    dataset, _ = prepare(snapshot, settings.changed("training", horizon="7d"))

    assert left_out_of(dataset, snapshot) == ["badge"]


def test_training_says_so_and_makes_the_model_that_it_would_without_the_attribute_which_filters_still_see(planted):
    plain = train_on(planted).manifest
    trained = train_on(planted, items=total_sales())

    assert trained.held_back is None
    assert any("'total_sales' foretells" in note for note in trained.manifest.notes)
    assert (trained.manifest.checksums, trained.manifest.ranker.quality) == (plain.checksums, plain.ranker.quality)
    (listed,) = lists_for(planted, ["stranger"], filters=(Filter("total_sales", max=10),))
    assert listed
    assert {*listed} <= {item.item_id for item in total_sales() if item.attributes["total_sales"] <= 10}


def test_a_version_that_learned_from_such_an_attribute_is_no_yardstick(planted, monkeypatch):
    sold_last = [ItemChange(one.item_id, {"last_sold_at": float(one.timestamp)}) for one in planted_events()]
    with monkeypatch.context() as patch:
        patch.setattr("shortlist_trainer.fitting.leaking_attributes", lambda *_: [])
        train_on(planted, items=list({item.item_id: item for item in sold_last}.values()), force=True)
    monkeypatch.setattr(
        "shortlist_trainer.promotion.gate.compare", lambda *_: pytest.fail("It would know the answers.")
    )
    later = [replace(one, timestamp=one.timestamp + 100 * DAY) for one in planted_events(100, 1, days=2, seed=1)]
    assert train_on(planted, later).held_back is None


def test_evaluate_and_tune_say_so_and_leave_it_out_of_the_parts_of_the_log_that_they_train_on(planted, monkeypatch):
    (planted.home / "shortlist.toml").write_text(QUICK)
    plain = json.loads(run("evaluate", "--json", "--home", planted.home))
    snapshot_of(planted, [], total_sales())
    leaky = json.loads(run("evaluate", "--json", "--home", planted.home))
    assert "'total_sales' foretells" in leaky["notes"][0]
    assert leaky == plain | {"left_out": ["total_sales"], "notes": leaky["notes"]}

    kinds = set()
    monkeypatch.setattr(tuning, "_validate", lambda part, *_: kinds.update(part.schema.item_kinds) or np.zeros(2))
    assert "'total_sales' foretells" in run("tune", "--minutes", 0, "--home", planted.home)
    assert kinds == {"title", "genre", "colour", "tags", "price"}
