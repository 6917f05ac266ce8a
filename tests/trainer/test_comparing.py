"""`shortlist evaluate` with other settings, with other systems' lists, and at a chosen cutoff."""

import json
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from shortlist.data.times import DAY, to_datetime
from shortlist.errors import InvalidInputError
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist_trainer.evaluation.evaluator import evaluate_store
from shortlist_trainer.evaluation.frame import to_frame
from shortlist_trainer.evaluation.report import render_fragment
from shortlist_trainer.evaluation.variants import load_variant
from tests.support.commands import run
from tests.support.logs import START, planted_events, quick

SMALL = "[training]\nwindows = 2\nthreads = 1\nhorizon = '7d'\n[lightfm]\nfactors = 8\n[ranker]\ntrees = 10\n"


def test_other_settings_are_scored_on_the_same_users_and_task_with_a_paired_interval(planted, tmp_path):
    (planted.home / "shortlist.toml").write_text(SMALL)
    (tmp_path / "same.toml").write_text("[training]\nhorizon = '3d'\n")
    (tmp_path / "over_fitted.toml").write_text("[ranker]\ntrees = 40\nlearning_rate = 1\nrows_per_leaf = 1\nl2 = 0\n")
    files = "--compare", tmp_path / "same.toml", "--compare", tmp_path / "over_fitted.toml"

    result = json.loads(run("evaluate", *files, "--json", "--home", planted.home))

    metrics, differences, served = result["metrics"], result["differences"], result["metrics"][result["served"]]
    assert metrics["same.toml"] == served
    assert differences["same.toml"]["mnap"] == {"mean": 0, "low": 0, "high": 0}
    change = metrics["over_fitted.toml"]["mnap"]["mean"] - served["mnap"]["mean"]
    assert differences["over_fitted.toml"]["mnap"]["mean"] == pytest.approx(change) != 0
    assert result["kinds"]["same.toml"] == "settings"
    assert [note.split(",")[0] for note in result["notes"]] == [
        "same.toml sets horizon",
        "same.toml changes no setting that training reads",
    ]


def test_a_variant_keeps_the_present_settings_that_it_does_not_name_and_beats_the_environment(tmp_path, monkeypatch):
    (tmp_path / "shortlist.toml").write_text("[ranker]\nleaves = 7\n[signals.types.view]\nrole = 'intent'\n")
    monkeypatch.setenv("SHORTLIST_RANKER__TREES", "5")
    tables = {"ranker": {"trees": 9}, "signals": {"types": {"view": {"weight": 0.3}}}}

    variant = load_variant("other", tables, load_settings(tmp_path))

    assert (variant.ranker.trees, variant.ranker.leaves) == (9, 7)
    assert (variant.signals.types["view"].role, variant.signals.types["view"].weight) == ("intent", 0.3)


def test_another_systems_lists_are_scored_on_the_window_from_the_chosen_cutoff(planted, tmp_path):
    events = planted_events()
    # An event at the very cutoff is held out, as `import --until` leaves it out.
    cutoff = next(event.timestamp for event in events if event.timestamp > START + 80 * DAY)
    known, truth = {event.user_id: event.item_id for event in events if event.timestamp < cutoff}, defaultdict(list)
    for event in events:
        if cutoff <= event.timestamp < cutoff + 7 * DAY and event.user_id in known:
            truth[event.user_id].append(event.item_id)
    oracle = pd.DataFrame(
        [(user, item, rank) for user, items in truth.items() for rank, item in enumerate([*items, "item-0-59"])],
        columns=["user_id", "item_id", "rank"],
    )
    oracle.assign(score=-oracle["rank"]).drop(columns="rank")[::-1].to_parquet(tmp_path / "scored.parquet")
    one, other, *_ = (user for user, items in truth.items() if len(items) == 1)
    rows = [(one, "no-such"), (one, "no-such"), (one, *truth[one]), (one, *truth[one]), ("nobody", "item-0-0")]
    rows.append((other, known[other]))
    pd.DataFrame(rows, columns=["user_id", "item_id"]).to_csv(tmp_path / "flawed.csv", index=False)
    lists = {"oracle": oracle[::-1], "scored": tmp_path / "scored.parquet", "<flawed>": tmp_path / "flawed.csv"}

    with Store.open(planted) as store:
        settings = quick(planted).changed("training", horizon="7d", windows=2)
        evaluation = evaluate_store(store, settings, lists=lists, cutoff=to_datetime(cutoff))

    summary, mnap = evaluation.summary, to_frame(evaluation.summary).query("metric == 'mnap'").set_index("system")
    assert (summary.cutoff, summary.users) == (to_datetime(cutoff), len(truth))
    assert mnap["value"][[*lists]].tolist() == pytest.approx([1, 1, 0.5 / len(truth)])
    ours = mnap.loc[summary.served]
    assert mnap.loc["oracle", ["difference_low", "difference_high"]].tolist() == pytest.approx(
        [1 - ours["high"], 1 - ours["low"]]
    )
    assert np.isnan(ours["difference"])
    assert (ours["kind"], mnap["kind"]["oracle"], mnap["kind"]["popular"]) == ("served", "lists", "baseline")
    assert [summary.verdict(name) for name in lists] == ["better", "better", "worse"]
    assert {
        f"In <flawed>, users with no list, who count as misses: {len(truth) - 2}.",
        "In <flawed>, users who are not in the store, and are ignored: 1.",
        "In <flawed>, rows that repeat an item of their list, and are dropped: 2.",
        "In <flawed>, entries whose item is not in the store, which count as misses: 1.",
        "In <flawed>, entries that the user already had, which count as misses since repeats are off: 1.",
    } <= {*summary.notes}
    assert "cannot know whether another system saw" in summary.notes[-1]
    fragment = render_fragment(evaluation)
    assert "&lt;flawed&gt;" in fragment
    assert "<flawed>" not in fragment
    assert "<body" not in fragment


def test_the_printed_cutoff_chooses_the_same_windows_again(planted):
    (planted.home / "shortlist.toml").write_text(SMALL.replace("windows = 2", "windows = 1"))
    arguments = "evaluate", "--folds", 2, "--json", "--home", planted.home
    result = json.loads(run(*arguments))
    assert json.loads(run(*arguments, "--cutoff", result["cutoff"])) == result


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("[ranker]\ntress = 3\n", ["--compare"], "Wrong setting in given.*did you mean 'trees'"),
        ("[sources.nothing]\nreach = 3\n", ["--compare"], "has no source 'nothing'"),
        ("ranker.trees: 3", ["--compare"], "not valid TOML"),
        ("user_id,item_id\n", ["--lists"], "has no rows"),
        ("user_id,item_id\nuser-0-0,17\n", ["--lists"], "No item in given is in the store"),
        ("user_id,item_id,rank\nuser-0-0,item-0-0,\n", ["--lists"], "row 2, column 'rank': the cell is empty"),
        ("user_id,item_id\nuser-0-0,item-0-0\n", ["--folds", 2, "--lists"], "leave out --folds"),
        ("", ["--cutoff", "2020-01-01", "--compare"], "--cutoff leaves no events on one side: choose a time between"),
    ],
)
def test_a_wrong_input_is_refused_before_any_training(planted, tmp_path, monkeypatch, text, arguments, message):
    monkeypatch.delattr("shortlist_trainer.evaluation.folds.fit")
    (tmp_path / "given").write_text(text)
    with pytest.raises(InvalidInputError, match=message):
        run("evaluate", *arguments, tmp_path / "given", "--home", planted.home)
