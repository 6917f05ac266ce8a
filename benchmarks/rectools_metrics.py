"""Checks that the metrics of `shortlist evaluate` equal RecTools' on `films`."""

import json
import sys
from pathlib import Path

import pandas as pd


def rectools_figures(folder: Path) -> dict[str, float]:
    """Return RecTools' metrics, in the peers' environment. It has no MNAP, which tests check against the scorer."""
    from rectools import metrics

    chosen = {
        "map": metrics.MAP(20, divide_by_k=True),
        "precision": metrics.Precision(20),
        "recall": metrics.Recall(20),
        "ndcg": metrics.NDCG(20, divide_by_achievable=True),
        "novelty": metrics.MeanInvUserFreq(20),
        "coverage": metrics.CatalogCoverage(20, normalize=True),
    }
    lists, ground_truth, earlier, on_offer = (
        pd.read_csv(folder / name) for name in ("lists", "ground_truth", "earlier", "on_offer")
    )
    return metrics.calc_metrics(chosen, lists, ground_truth, earlier, on_offer["item_id"])


def main() -> None:
    import numpy as np

    from benchmarks.peers import peer_python, reason_to_skip
    from benchmarks.workbench import SCRATCH, import_split, measure, new_home
    from shortlist.numeric.arrays import keys_in
    from shortlist.store import Store
    from shortlist_trainer.evaluation.evaluating import evaluate
    from shortlist_trainer.evaluation.summary import summarise

    if reason := reason_to_skip():
        print(f"Skipped: {reason}.")
        return
    import_split(settings := new_home(), "films")
    with Store.open(settings) as store:
        (fold,) = evaluate(store.snapshot(), settings.changed("training", windows=2))
    returning = fold.earlier_events > 0
    lists, codes = fold.measured.lists["ranker"][returning], fold.ground_truth.codes[returning[fold.ground_truth_rows]]
    ranks = np.tile(np.arange(1, 21), len(lists))
    tables = {
        "lists": {"user_id": np.repeat(fold.measured.users[returning], 20), "item_id": lists.ravel(), "rank": ranks},
        "ground_truth": {"user_id": codes >> 32, "item_id": codes & 0xFFFFFFFF},
        "earlier": {"user_id": fold.fitted.dataset.owners, "item_id": fold.window.train_set.log.events["item"]},
        "on_offer": {"item_id": keys_in(fold.window.on_offer)},
    }
    for name, table in tables.items():
        pd.DataFrame(table).to_csv(SCRATCH / name, index=False)
    ours = summarise([fold], 20).metrics["ranker"]
    for name, figure in json.loads(measure([peer_python(), "-P", __file__, SCRATCH]).output).items():
        print(f"{name}: ours {ours[name].mean:.9f}, RecTools' {figure:.9f}")
        np.testing.assert_allclose(ours[name].mean, figure, rtol=1e-9)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(rectools_figures(Path(sys.argv[1]))))
    else:
        main()
