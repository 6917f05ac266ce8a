"""The numba scorer against LightGBM itself."""

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shortlist.errors import InvalidInputError
from shortlist.ranking.compiler import compile_forest

AWKWARD = np.array([np.nan, 0.0, -0.0, 1e-36, -1e-36, 1e-35, -1e-35, 2e-35, 3e38, -3e38], np.float32)


def booster_of(random, missing, categorical=(), **parameters):
    rows = random.normal(size=(600, 6)).round(random.integers(0, 3)).astype(np.float32)
    rows[random.random(rows.shape) < 0.2] = 0
    labels = rows[:, 0] * rows[:, 1] + (rows[:, 2] == 0) + rows[:, 3] + 3 * (abs(rows[:, 5]).round() % 2)
    if missing:
        rows[:, :3][random.random((600, 3)) < 0.2] = np.nan
        labels += 2 * np.isnan(rows[:, 1])
    rows[:, 5] = abs(rows[:, 5]).round()
    parameters = {"min_data_in_leaf": 3, "verbosity": -1, "num_threads": 1} | parameters
    return lightgbm.train(parameters, lightgbm.Dataset(rows, labels, categorical_feature=list(categorical)), 12), rows


def thresholds_of(node):
    children = [node[side] for side in ("left_child", "right_child") if side in node]
    return [node["threshold"], *thresholds_of(children[0]), *thresholds_of(children[1])] if children else []


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.integers(2, 32), st.booleans(), st.booleans(), st.integers(0, 700))
def test_scores_equal_lightgbms_with_nan_zeros_and_values_on_a_threshold(seed, leaves, missing, zero_as_missing, count):
    random = np.random.default_rng(seed)
    booster, rows = booster_of(random, missing, num_leaves=leaves, zero_as_missing=zero_as_missing)
    dump = booster.dump_model()
    edges = np.clip([one for tree in dump["tree_info"] for one in thresholds_of(tree["tree_structure"])], -1e38, 1e38)
    edges = edges.astype(np.float32)
    special = np.concatenate([np.repeat(AWKWARD, len(edges) // 4), edges, np.nextafter(edges, np.float32(np.inf))])
    rows = random.choice(rows, count + 1)
    rows = np.where(random.random(rows.shape) < 0.5, rows, random.choice(special, rows.shape))

    scores = compile_forest(dump).scores(np.ascontiguousarray(rows.T))

    np.testing.assert_allclose(scores, booster.predict(rows), atol=1e-5, rtol=0)


def test_contributions_add_up_to_the_score_and_follow_lightgbms():
    booster, rows = booster_of(np.random.default_rng(0), missing=True, num_leaves=15)
    forest, matrix = compile_forest(booster.dump_model()), np.ascontiguousarray(rows.T)
    shapley = booster.predict(rows, pred_contrib=True)

    contributions = forest.contributions(matrix)

    np.testing.assert_allclose(contributions.sum(axis=0) + shapley[:, -1], forest.scores(matrix), atol=1e-4)
    assert np.corrcoef(contributions.T.ravel(), shapley[:, :-1].ravel())[0, 1] > 0.95


def test_a_prior_adds_to_lightgbms_score_and_to_the_contributions():
    booster, rows = booster_of(np.random.default_rng(0), missing=False)
    trees, matrix = compile_forest(booster.dump_model()), np.ascontiguousarray(rows.T)
    forest = trees.starting_from(
        np.array([4], np.int32), np.array([3], np.float32), np.ones(1, np.float32), intercept=-2
    )
    term = 3 * np.sign(rows[:, 4]) * np.log1p(2 * abs(rows[:, 4]))

    np.testing.assert_allclose(forest.scores(matrix), booster.predict(rows) + term - 2, atol=1e-5)
    np.testing.assert_allclose((forest.contributions(matrix) - trees.contributions(matrix))[4], term - 1, atol=1e-5)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [({"num_leaves": 40}, "40 leaves"), ({"categorical": [5], "min_data_per_group": 1}, "categorical")],
)
def test_trees_that_the_scorer_cannot_follow_are_refused(parameters, cause):
    booster, _ = booster_of(np.random.default_rng(0), missing=False, **parameters)
    with pytest.raises(InvalidInputError, match=cause):
        compile_forest(booster.dump_model())
