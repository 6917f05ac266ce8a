"""Repeat the comparisons of the two published systems on the real splits."""

import numpy as np
import pandas as pd

from benchmarks.quality import scores_with
from benchmarks.workbench import chosen_splits, facts, import_split, new_home, score, test_users
from shortlist.data.queries import Repeats
from shortlist.data.times import wall_clock
from shortlist.retrieval.eligibility import eligible_items
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist_trainer.fitting import prepare
from shortlist_trainer.retrieval.index import build_index
from shortlist_trainer.retrieval.lightfm import Embedder
from shortlist_trainer.retrieval.pairs import Pairs
from shortlist_trainer.rolling import threads_of

_PLAIN = {"factors": 100, "epochs": 20, "recency": "none", "item_features": False, "words": 0}
LIGHTFM_ALONE = {
    "LightFM alone": _PLAIN,
    "with recency (power 8)": _PLAIN | {"recency": "power"},
    "with recency and categories": _PLAIN | {"recency": "power", "item_features": True},
    "with recency, categories and words": _PLAIN | {"recency": "power", "item_features": True, "words": 1_000},
}
TWO_STAGES = {
    "two stages, 100 candidates": {"SHORTLIST_RETRIEVAL__CANDIDATES": "100"},
    "200 candidates": {"SHORTLIST_RETRIEVAL__CANDIDATES": "200"},
    **{f"400 candidates, `{name}`": {"SHORTLIST_RANKER__OBJECTIVE": name} for name in ("binary", "lambdarank", "map")},
}


def lightfm_alone(settings: Settings, name: str) -> float:
    """Return the MNAP@20 of LightFM with no ranker. Users are folded in, as in serving."""
    users, days, repeats = test_users(name), facts(name)["horizon_days"], facts(name)["repeats"]
    with Store.open(settings) as store:
        snapshot, profiles = store.snapshot(), store.profiles(users)
    dataset, _ = prepare(snapshot, settings.changed("training", goal="all", horizon=f"{days}d", repeats=repeats))
    embeddings = Embedder(dataset, 0, threads_of(settings)).fit(
        Pairs.from_dataset(dataset.whole), settings.lightfm.epochs
    )
    user_batch = dataset.whole.encoder.user_batch(profiles)
    eligible = eligible_items(dataset.catalogue.allowed(wall_clock()), user_batch, Repeats.DEFAULT, repeats)
    _, keys = build_index(embeddings, dataset.whole, 0)[0].search(
        embeddings.queries(user_batch), eligible, 20, embeddings.items
    )
    lists = {
        "user_id": np.repeat(users, 20),
        "item_id": dataset.catalogue.ids.of_keys(keys.ravel()),
        "rank": np.arange(keys.size),
    }
    pd.DataFrame(lists).to_parquet(settings.home / "lists.parquet")
    return score(name, settings.home / "lists.parquet").mnap


def main() -> None:
    names, columns = chosen_splits(__doc__), []
    for name in names:
        import_split(settings := new_home(), name)
        alone = [lightfm_alone(settings.changed("lightfm", **values), name) for values in LIGHTFM_ALONE.values()]
        columns.append(alone + [scores.mnap for scores in scores_with(name, list(TWO_STAGES.values()))])
    print("| MNAP@20 |", *(f"`{name}` |" for name in names))
    print("| --- " * (1 + len(names)) + "|")
    for label, *scores in zip([*LIGHTFM_ALONE, *TWO_STAGES], *columns, strict=True):
        print(f"| {label} |", *(f"{one:.4f} |" for one in scores))


if __name__ == "__main__":
    main()
