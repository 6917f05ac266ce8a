"""The metrics and the average-precision objective, on worked examples."""

import itertools

import numpy as np
import pytest

from shortlist_trainer.metrics import METRICS, Estimate
from shortlist_trainer.ranker.objectives import swap_changes

HITS = np.array([[1, 0, 1, 0], [0, 1, 0, 0]], bool)
RELEVANT = np.array([3, 10])
DISCOUNTS = 1 / np.log2([2, 3, 4, 5])


@pytest.mark.parametrize(
    ("metric", "wanted"),
    [
        ("precision", [2 / 4, 1 / 4]),
        ("recall", [2 / 3, 1 / 10]),
        ("map", [(1 + 2 / 3) / 4, 1 / 2 / 4]),
        ("mnap", [(1 + 2 / 3) / 3, 1 / 2 / 4]),
        ("ndcg", [1.5 / DISCOUNTS[:3].sum(), DISCOUNTS[1] / DISCOUNTS.sum()]),
    ],
)
def test_a_metric(metric, wanted):
    assert METRICS[metric](HITS, RELEVANT) == pytest.approx(wanted)


def test_intervals_hold_the_true_mean_about_95_times_in_100():
    random = np.random.default_rng(0)
    estimates = [Estimate.from_values(random.exponential(1, 300)) for _ in range(1_000)]
    assert 0.92 < np.mean([one.low < 1 < one.high for one in estimates]) < 0.97


def test_the_same_users_in_two_folds_do_not_narrow_the_interval():
    figures = np.random.default_rng(0).random(50)
    assert Estimate.from_values(np.tile(figures, 2), np.tile(np.arange(50), 2)) == pytest.approx(
        Estimate.from_values(figures)
    )


def test_the_objective_weighs_a_pair_by_the_change_in_average_precision_if_they_swapped():
    def average_precision(hits):
        return METRICS["mnap"](hits[None], np.array([hits.sum()]))[0]

    hits = np.array([0, 1, 0, 0, 1, 1, 0, 1], bool)
    changes = swap_changes(hits)
    for pair in itertools.combinations(range(len(hits)), 2):
        swapped = hits.copy()
        swapped[[*pair]] = hits[[*pair[::-1]]]
        assert changes[pair] == pytest.approx(abs(average_precision(swapped) - average_precision(hits)))
