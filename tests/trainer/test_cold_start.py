"""Items that never sold do not crowd out proven sellers, though no window shows the ranker the like of them."""

import numpy as np
import pytest

from shortlist.data.records import Event, ItemChange, UserChange
from shortlist.data.times import DAY
from shortlist.store import Store
from shortlist_trainer.measurement import BASELINES, Measurement
from shortlist_trainer.ordering import choose_ordering
from shortlist_trainer.ranker.examples import RankerExamples
from shortlist_trainer.ranker.prior import fit_prior, fitted_features
from tests.support.logs import START
from tests.support.models import lists_for, snapshot_of, train_on


@pytest.mark.parametrize(("users", "each", "seed"), [(1_000, 1, 3), (1_000, 1, 4), (300, 6, 2), (300, 6, 3)])
def test_where_demand_is_even_neither_unsold_stock_nor_later_arrivals_fill_the_lists(settings, users, each, seed):
    random, names = np.random.default_rng(seed), [f"user-{n}" for n in range(users)]
    with Store.open(settings) as store:
        store.upsert_users([UserChange(name, {"club": "ab"[n % 2]}) for n, name in enumerate(names)])
    events = [
        Event(name, f"sold-{item}", "purchase", START + int(random.integers(90 * DAY)))
        for name in names
        for item in random.choice(40, each, replace=False)
    ]
    stock = [ItemChange(f"{kind}-{n}", {}) for kind in ("sold", "unsold") for n in range(40)]

    assert train_on(settings, events, stock).manifest.ranker.ordering == "ranker"
    snapshot_of(settings, [], [ItemChange(f"arrival-{n}", {}) for n in range(40)])

    assert {item.split("-")[0] for items in lists_for(settings, names[:50]) for item in items} == {"sold"}


def test_new_items_lose_their_handicap_where_the_windows_show_that_they_sell_and_other_unsold_ones_keep_it():
    random = np.random.default_rng(0)
    names = [*fitted_features(), "item_unproven", "item_unsold_new", "item_unsold_old", "item_unsold_undated"]
    features = np.zeros((5_000, len(names)), np.float32)
    features[:, : len(fitted_features())] = random.random((5_000, len(fitted_features())))
    features[:1_000, names.index("item_unsold_new")] = 1
    hits = random.random(5_000) < 0.1

    prior = fit_prior([RankerExamples(features, hits, np.array([5_000]), names)], hits, np.ones(5_000))

    slopes = dict(zip(names, prior.weights, strict=True))
    assert slopes["item_unsold_new"] == pytest.approx(0, abs=0.3)
    assert slopes["item_unsold_undated"] < -1


def test_lightfm_alone_is_never_the_ordering_as_it_cannot_place_items_that_it_did_not_learn():
    hits = {name: np.full((50, 1), name in ("lightfm", "neighbours")) for name in ("ranker", *BASELINES)}
    hits["neighbours"][:5] = False
    assert choose_ordering(Measurement(np.arange(50), np.ones(50, int), {}, hits), has_ranker=True)[0] == "neighbours"
