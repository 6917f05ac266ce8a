"""Compiles the trees of `Booster.dump_model()` into a `Forest`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shortlist.errors import InvalidInputError
from shortlist.numeric.arrays import Floats
from shortlist.ranking.forest import LANE, MAX_LEAVES, SPLIT, SPLITS_PER_PASS, Forest

Node = Mapping[str, Any]


def compile_forest(dump: Mapping[str, Any]) -> Forest:
    trees = dump["tree_info"]
    leaves = max((tree["num_leaves"] for tree in trees), default=1)
    if leaves > MAX_LEAVES:
        raise InvalidInputError(
            f"A tree has {leaves} leaves, and the scorer takes {MAX_LEAVES}", "lower ranker.leaves."
        )
    compiler = _Compiler(len(trees), leaves, dump["max_feature_idx"] + 1)
    for number, tree in enumerate(trees):
        compiler.add(number, tree["tree_structure"], 0, np.zeros(dump["max_feature_idx"] + 1, np.float32))
    lanes = np.array(list(compiler.lanes) or [(0, 0, 0)], LANE)
    no_prior = np.empty(0, np.int32), np.empty(0, np.float32), np.empty(0, np.float32)
    return Forest(lanes, compiler.splits, compiler.leaf_values, compiler.leaf_contributions, *no_prior)


class _Compiler:
    def __init__(self, trees: int, leaves: int, features: int) -> None:
        self.lanes: dict[tuple[int, float, float], int] = {}
        self.splits = np.zeros((trees, -(-(leaves - 1) // SPLITS_PER_PASS) * SPLITS_PER_PASS), SPLIT)
        self.leaf_values = np.zeros((trees, leaves))
        self.leaf_contributions = np.zeros((trees, leaves, features), np.float32)

    def add(self, tree: int, node: Node, first_leaf: int, contributions: Floats) -> int:
        """Lay out a subtree whose leftmost leaf has this number, and return the number after its last."""
        if "leaf_value" in node:
            self.leaf_values[tree, first_leaf] = node["leaf_value"]
            self.leaf_contributions[tree, first_leaf] = contributions
            return first_leaf + 1
        middle = self.add(tree, node["left_child"], first_leaf, _moved(contributions, node, node["left_child"]))
        lane = self.lanes.setdefault(_lane(node), len(self.lanes))
        self.splits[tree, node["split_index"]] = lane, _rounded_down(node["threshold"]), 2**middle - 2**first_leaf
        return self.add(tree, node["right_child"], middle, _moved(contributions, node, node["right_child"]))


def _lane(node: Node) -> tuple[int, float, float]:
    if node["decision_type"] != "<=":
        raise InvalidInputError("The scorer takes no categorical splits", "train without categorical features.")
    by_default = -np.inf if node["default_left"] else np.inf
    missing, zero = {"None": (0, 0), "NaN": (by_default, 0), "Zero": (by_default, by_default)}[node["missing_type"]]
    return node["split_feature"], missing, zero


def _rounded_down(threshold: float) -> np.float32:
    """Return the largest float32 up to the threshold, so that float32 values compare as they do in float64."""
    largest = float(np.finfo(np.float32).max)
    rounded = np.float32(min(max(threshold, -largest), largest))
    return rounded if float(rounded) <= threshold else np.nextafter(rounded, np.float32("-inf"))


def _moved(contributions: Floats, node: Node, child: Node) -> Floats:
    moved = contributions.copy()
    moved[node["split_feature"]] += child.get("leaf_value", child.get("internal_value")) - node["internal_value"]
    return moved
