"""Runs LightGBM, from the prior's scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from shortlist.bundle.files import Ranker
from shortlist.numeric.arrays import Doubles, Flags, offsets_of
from shortlist.ranking.compiler import compile_forest
from shortlist.ranking.forest import Forest
from shortlist.settings.method import RankerSettings
from shortlist_trainer.ranker.examples import RankerExamples
from shortlist_trainer.ranker.objectives import average_precision_objective
from shortlist_trainer.ranker.prior import calibrate_per_user, fit_prior

MIN_QUERIES = 100
"""With fewer users to learn from, the blend of the sources is the better order."""

_LEAVES_PER_LOG = 100
"""In a small log, `min_data_in_leaf` is lowered until the examples could fill this many leaves."""

_POSITIVES_PER_LEAF = 200
_MIN_LEAVES = 3
"""With few positives to learn from, large trees would fit their noise."""

_BIN_SAMPLE_SIZE = 30_000
_IMPORTANCE_BATCHES = 8


@dataclass(frozen=True, slots=True)
class Boosted:
    """A fitted ranker and its feature importance."""

    ranker: Ranker
    importance: Doubles
    """Each feature's share of what moves the scores."""


def no_ranker(features: int) -> Boosted:
    """Return a ranker with no trees, for a log that is too small to fit one."""
    forest = compile_forest({"tree_info": [], "max_feature_idx": features - 1})
    return Boosted(Ranker(forest, ""), np.zeros(features))


def boost(parts: Sequence[RankerExamples], settings: RankerSettings, seed: int, threads: int) -> Boosted | None:
    """Fit the linear prior and then the trees. Return None if there are too few users to learn from."""
    parts = [part for part in parts if len(part.labels)]
    if sum(len(part.query_sizes) for part in parts) < MIN_QUERIES or all(part.labels.all() for part in parts):
        return None
    labels, sizes = (
        np.concatenate([part.labels for part in parts]),
        np.concatenate([part.query_sizes for part in parts]),
    )
    offsets = offsets_of(sizes.tolist())
    # A user with many positives would otherwise count many times over, while the metric counts each user once.
    weights = np.repeat(np.add.reduceat(labels, offsets[:-1], dtype=np.float64) ** -0.5, sizes)
    prior = fit_prior(parts, labels, weights)

    parameters = _parameters(settings, labels) | {"seed": seed, "num_threads": threads}
    examples = lightgbm.Dataset([part.features for part in parts], labels, group=sizes, params=parameters)
    examples.set_init_score(calibrate_per_user(prior.scores, labels, offsets)).set_weight(
        weights if settings.objective == "binary" else None
    )
    objective = average_precision_objective(labels, offsets) if settings.objective == "map" else settings.objective
    booster = lightgbm.train(parameters | {"objective": objective}, examples, settings.trees)

    forest = compile_forest(booster.dump_model()).starting_from(prior.rows, prior.weights, prior.means, prior.intercept)
    return Boosted(Ranker(forest, booster.model_to_string()), _importance(forest, parts[-_IMPORTANCE_BATCHES:]))


def _importance(forest: Forest, parts: Sequence[RankerExamples]) -> Doubles:
    """Return each feature's share of the spread of contributions. LightGBM's gain would leave the prior out."""
    matrix = np.ascontiguousarray(np.concatenate([part.features for part in parts]).T)
    spread: Doubles = forest.contributions(matrix).std(axis=1, dtype=np.float64)
    return spread / (spread.sum() or 1)


def _parameters(settings: RankerSettings, labels: Flags) -> dict[str, Any]:
    return {
        "num_leaves": min(settings.leaves, max(_MIN_LEAVES, int(labels.sum()) // _POSITIVES_PER_LEAF)),
        "learning_rate": settings.learning_rate,
        "min_data_in_leaf": max(1, min(settings.rows_per_leaf, len(labels) // _LEAVES_PER_LOG)),
        "feature_fraction": settings.feature_share,
        "lambda_l2": settings.l2,
        "max_bin": settings.bins,
        "bin_construct_sample_cnt": _BIN_SAMPLE_SIZE,
        "force_col_wise": True,
        "deterministic": True,
        "metric": "none",
        "verbosity": -1,
    }
