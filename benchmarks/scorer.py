"""Score a file of lists against a split's ground truth, with none of the product's code."""

import argparse
import json
import math
import statistics
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

K = 20


class ListScores(NamedTuple):
    """Means over every user of the ground truth, at `K`."""

    mnap: float
    mnap_stderr: float
    recall: float


def average_precision(ranked: Sequence[str], relevant: Collection[str]) -> float:
    """Return the sum of the precisions at each hit, over the number of hits that a perfect list would have."""
    hit_ranks = [rank for rank, item in enumerate(ranked, 1) if item in relevant]
    return sum(hits / rank for hits, rank in enumerate(hit_ranks, 1)) / min(len(relevant), K)


def score_lists(ground_truth: pd.DataFrame, lists: pd.DataFrame) -> ListScores:
    """Return the scores of the lists. A user without a list scores 0, and an item counts once in a list."""
    relevant, recommended = _items_by_user(ground_truth), _items_by_user(lists.sort_values("rank", kind="stable"))
    precisions, recalls = [], []
    for user, items in relevant.items():
        top, wanted = recommended.get(user, [])[:K], set(items)
        precisions.append(average_precision(top, wanted))
        recalls.append(len(wanted.intersection(top)) / len(wanted))
    stderr = statistics.stdev(precisions) / math.sqrt(len(precisions)) if len(precisions) > 1 else math.nan
    return ListScores(statistics.fmean(precisions), stderr, statistics.fmean(recalls))


def _items_by_user(table: pd.DataFrame) -> dict[str, list[str]]:
    """Return each user's distinct items, in the order of the rows."""
    items = defaultdict(list)
    for user, item in table[["user_id", "item_id"]].astype(str).drop_duplicates().itertuples(index=False):
        items[user].append(item)
    return items


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", type=Path, help="a folder that holds future.parquet")
    parser.add_argument("lists", type=Path, help="a Parquet or CSV file with user_id, item_id and rank")
    options = parser.parse_args()
    if options.lists.suffix == ".parquet":
        lists = pd.read_parquet(options.lists)
    else:
        lists = pd.read_csv(options.lists, dtype={"user_id": str, "item_id": str}, keep_default_na=False)
    scores = score_lists(pd.read_parquet(options.split / "future.parquet"), lists)
    print(json.dumps({name: round(value, 4) for name, value in scores._asdict().items()}))


if __name__ == "__main__":
    main()
