"""`shortlist evaluate` and `shortlist tune`."""

import importlib.util
import json
import tomllib
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from shortlist.data.records import Event, ItemChange
from shortlist.data.times import DAY
from shortlist.errors import NotReadyError
from shortlist.store import Store
from shortlist_trainer.evaluation import tuning
from shortlist_trainer.evaluation.evaluating import evaluate
from shortlist_trainer.evaluation.summary import summarise
from tests.support.commands import run
from tests.support.logs import START, planted_events, planted_items, quick
from tests.support.models import snapshot_of

QUICK = "[training]\nwindows = 3\nthreads = 1\n[lightfm]\nfactors = 16\n[ranker]\ntrees = 30\n"


def test_the_metrics_agree_with_the_independent_scorer(planted, test_data):
    specification = importlib.util.spec_from_file_location("score", test_data.parent / "bench" / "score.py")
    specification.loader.exec_module(scorer := importlib.util.module_from_spec(specification))
    (fold,) = evaluate(snapshot_of(planted, []), quick(planted))
    with Store.open(planted) as store:
        user_ids = dict(zip(np.flatnonzero(np.diff(store.snapshot().log.offsets)), next(store.user_ids()), strict=True))
    events = pd.DataFrame(planted_events())
    known = events.query("timestamp <= @fold.cutoff")["user_id"]
    future = events[(events["timestamp"] > fold.cutoff) & events["user_id"].isin(known)][["user_id", "item_id"]]

    for ordering, figures in summarise([fold], 20).metrics.items():
        lists = zip(fold.measured.users, fold.measured.lists[ordering], strict=True)
        ids = fold.fitted.state.catalogue.ids
        rows = [(user_ids[user], item, rank) for user, keys in lists for rank, item in enumerate(ids.of_keys(keys))]
        theirs = scorer.per_user(future, pd.DataFrame(rows, columns=["user_id", "item_id", "rank"]))
        assert figures["mnap"] == pytest.approx((theirs["mnap"].mean(), theirs["mnap"].sem()))
        assert figures["recall"].mean == pytest.approx(theirs["recall"].mean())


def test_nothing_from_after_the_cutoff_reaches_a_fold_not_even_that_an_item_exists(settings, tmp_path):
    events, last = planted_events(), START + 101 * DAY
    events.append(Event("user-0-0", "item-0-59", "purchase", last))
    later = [
        replace(one, item_id=f"later-{one.item_id[5:]}", timestamp=last - 1 - n) for n, one in enumerate(events[:500])
    ]
    listed = [ItemChange(item_id, {"genre": "genre-0", "price": 1e6}) for item_id in {one.item_id for one in later}]
    settings = quick(settings).changed("training", horizon="7d")
    (plain,) = evaluate(snapshot_of(settings, events, planted_items()), settings)
    (other,) = evaluate(snapshot_of(settings, later, listed), settings)

    assert plain.cutoff == other.cutoff
    assert (
        plain.fitted.artifacts.rankers["horizon"].lightgbm_text
        == other.fitted.artifacts.rankers["horizon"].lightgbm_text
    )
    shared = np.isin(other.measured.users, plain.measured.users)
    assert plain.measured.lists["ranker"].tolist() == other.measured.lists["ranker"][shared].tolist()
    assert summarise([other], 20).funnel["on offer at the cutoff"].mean < 0.7


def test_evaluate_gives_every_figure_over_several_folds_and_changes_nothing(planted):
    (planted.home / "shortlist.toml").write_text(QUICK)
    newcomers = [Event(f"new-{n}", f"item-0-{n % 3}", "purchase", START + 99 * DAY) for n in range(9)]
    head = snapshot_of(planted, newcomers).head

    result = json.loads(run("evaluate", "--folds", 2, "--json", "--home", planted.home))

    ranker, trending = result["metrics"]["ranker"], result["metrics"]["trending"]
    assert {*result["metrics"]} >= {"popular", "trending", "own_history", "neighbours", "lightfm"}
    assert [*ranker] == ["mnap", "map", "precision", "recall", "ndcg", "coverage", "novelty"]
    assert all(ranker[metric]["low"] > trending[metric]["high"] for metric in ranker)
    assert result["windows"][0][1] == result["windows"][1][0]
    assert result["funnel"]["in the shortlist"]["mean"] >= result["sources"]["lightfm"]["recall"]["mean"] > 0.9
    assert result["segments"]["new users"]["users"] == 9
    assert result["segments"]["old items"]["mnap"]["ranker"] == pytest.approx(ranker["mnap"])
    assert snapshot_of(planted, []).head == head


def test_the_report_is_one_page_in_which_users_text_stays_text(planted, tmp_path):
    (planted.home / "shortlist.toml").write_text(QUICK)
    snapshot_of(planted, [], [ItemChange(item.item_id, {"title": "<script>x</script>"}) for item in planted_items()])
    printed = run("evaluate", "--report", tmp_path / "report.html", "--home", planted.home)
    tags, attributes, texts = set(), set(), []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, own):
            tags.add(tag)
            attributes.update(name for name, _ in own)

        def handle_data(self, text):
            texts.append(text.strip())

    Reader().feed((tmp_path / "report.html").read_text())
    assert "two stages (served)" in printed
    assert all("MNAP is the usual MAP@20" in text and "MAP (÷ k)" in text for text in (printed, " ".join(texts)))
    assert {"svg"} == tags & {"svg", "script", "link", "img"}
    assert not attributes & {"src", "href"}
    assert {"<script>x</script>", "The funnel", "Feature importance", "LightFM alone"} <= {*texts}


def test_a_log_with_no_room_for_the_folds_is_refused(planted):
    with pytest.raises(NotReadyError, match="fewer --folds"):
        run("evaluate", "--folds", 20, "--home", planted.home)


def test_tune_writes_settings_that_clearly_win_and_keeps_the_rest_of_the_file(planted):
    path = planted.home / "shortlist.toml"
    overfitting = "learning_rate = 1\nrows_per_leaf = 1\nl2 = 0\nobjective = 'binary'\n"
    path.write_text(f"# Our notes.\n{QUICK}{overfitting}")
    result = json.loads(run("tune", "--minutes", 0, "--json", "--home", planted.home))
    written = tomllib.loads(path.read_text())
    assert result["written"]
    assert written["ranker"]["learning_rate"] == result["values"]["ranker.learning_rate"] < 1
    assert written["training"]["windows"] == 3
    assert path.read_text().startswith("# Our notes.")


def test_tune_writes_nothing_for_a_gain_within_the_noise_and_never_sees_the_test_window(planted, monkeypatch):
    (planted.home / "shortlist.toml").write_text(QUICK)
    newest, validate = [], tuning._validate

    def watched(snapshot, *rest):
        newest.append(snapshot.log.events["time"].max())
        return validate(snapshot, *rest)

    monkeypatch.setattr(tuning, "_validate", watched)
    monkeypatch.setattr(tuning, "SPACE", {"ranker.trees": tuning.IntDistribution(31, 31)})

    assert "nothing was written" in run("tune", "--minutes", 0, "--home", planted.home)
    assert (planted.home / "shortlist.toml").read_text() == QUICK
    assert max(newest) <= planted_events()[-1].timestamp - 7 * DAY
