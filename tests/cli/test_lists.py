"""`demo`, `train`, `recommend` and `export`."""

import json
import subprocess
import sys

import pandas as pd
import pytest

from shortlist.data.records import ItemChange
from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.store import Store
from tests.io.readers.importer import SAMPLES
from tests.support.commands import run
from tests.support.logs import group_of
from tests.support.models import lists_for


def export(settings, path, *options):
    run("export", "--out", path, *options, "--home", settings.home)
    return pd.read_csv(path, dtype={"user_id": str}) if path.suffix == ".csv" else pd.read_parquet(path)


def test_the_demo_says_that_it_is_simulated_trains_and_shows_lists_and_quality(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHORTLIST_TRAINING__WINDOWS", "2")
    printed = run("demo", "--no-serve")
    assert all(words in printed for words in ("simulated", "two stages", "LightFM alone", "popular", "because of"))

    assert [path.name for path in tmp_path.iterdir()] == [".shortlist-demo"]
    with pytest.raises(InvalidInputError, match=r"holds the demo's data.*--home"):
        run("import", SAMPLES, "--home", ".shortlist-demo")


def test_the_demo_keeps_out_of_a_store_with_other_data(planted):
    with pytest.raises(InvalidInputError, match="--home"):
        run("demo", "--no-serve", "--home", planted.home)


def test_train_takes_its_task_from_the_options(planted):
    options = "--goal", "all", "--horizon", "30d", "--repeats", "--seed", 3, "--json"
    result = json.loads(run("train", *options, "--home", planted.home))
    assert (result["version"], result["active"]) == (2, True)
    assert result["task"] == {"goal": "all", "horizon": 30 * 86_400_000_000, "repeats": True}


def test_recommend_shows_titles_and_reasons(planted):
    printed = run("recommend", "user-2-2", "-k", 5, "--home", planted.home)
    listed = json.loads(run("recommend", "user-2-2", "-k", 5, "--json", "--home", planted.home))
    assert [item["item_id"] for item in listed["items"]] == lists_for(planted, ["user-2-2"], 5)[0]
    assert printed.count("of group 2") > 5
    assert "because of The simulated item" in printed


def test_recommend_before_training_says_what_to_do(settings):
    Store.open(settings).close()
    with pytest.raises(NotReadyError, match="shortlist train"):
        run("recommend", "someone", "--home", settings.home)


@pytest.mark.parametrize("name", ["lists.parquet", "lists.csv"])
def test_export_writes_a_list_for_every_user(planted, tmp_path, name):
    lists = export(planted, tmp_path / name, "-k", 3)
    assert [*lists] == ["user_id", "item_id", "rank", "score"]
    assert lists["rank"].tolist() == [1, 2, 3] * 400
    assert lists["item_id"][:3].tolist() == lists_for(planted, [lists["user_id"][0]], 3)[0]


def test_a_weekly_export_follows_a_request_leaves_out_last_weeks_items_and_adds_attributes(planted, tmp_path):
    (tmp_path / "users.csv").write_text("user_id\nuser-1-1\nstranger\nuser-1-1\n")
    request = {
        "count": 4,
        "filters": [{"attribute": "price", "min": 10}],
        "variety": [{"attribute": "colour", "at_most": 2}],
    }
    (tmp_path / "request.json").write_text(json.dumps(request))
    options = "--users", tmp_path / "users.csv", "--request", tmp_path / "request.json", "--with", "price,colour,tags"
    first = export(planted, tmp_path / "first.csv", *options)
    second = export(planted, tmp_path / "second.parquet", *options, "--exclude", tmp_path / "first.csv")

    assert second["user_id"].tolist() == ["user-1-1"] * 4 + ["stranger"] * 4
    assert {group_of(item) for item in second["item_id"][:4]} == {1}
    assert second["price"].min() >= 10
    assert second.groupby(["user_id", "colour"]).size().max() == 2
    assert first.merge(second, on=["user_id", "item_id"]).empty


def test_an_attribute_cannot_run_as_a_formula_in_an_exported_csv(planted, tmp_path):
    with Store.open(planted) as store:
        store.upsert_items([ItemChange("item-0-0", {"title": "=1+1"})])
    titles = export(planted, tmp_path / "lists.csv", "--with", "title").query("item_id == 'item-0-0'")["title"]
    assert {*titles} == {"'=1+1"}


def test_export_writes_a_rekko_answer_file(planted, tmp_path):
    run("export", "--out", tmp_path / "answer.json", "--home", planted.home)
    assert json.loads((tmp_path / "answer.json").read_text())["user-0-0"] == lists_for(planted, ["user-0-0"], 20)[0]


@pytest.mark.parametrize(
    ("request_text", "options", "cause"),
    [
        ("{}", ["--with", "titel"], "known ones are colour, genre"),
        ('{"cuont": 3}', [], "cuont"),
        ('{"user_id": "x"}', [], "--users"),
        ('{"filters": [{"attribute": "size", "any_of": ["L"]}]}', [], "known ones"),
    ],
)
def test_a_wrong_export_is_refused_and_leaves_the_old_file(planted, tmp_path, request_text, options, cause):
    (tmp_path / "request.json").write_text(request_text)
    (tmp_path / "lists.csv").write_text("old")
    with pytest.raises(InvalidInputError, match=cause):
        export(planted, tmp_path / "lists.csv", "--request", tmp_path / "request.json", *options)
    assert (tmp_path / "lists.csv").read_text() == "old"


def test_a_mistake_is_one_sentence_and_a_failing_exit_code(settings):
    command = [sys.executable, "-m", "shortlist_cli", "train", "--horizon", "soon", "--home", settings.home]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "as in 14d" in result.stderr


def test_help_imports_nothing_heavy():
    script = "import sys, shortlist_cli.main; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "typer" in imported
    assert not {*imported} & {"numpy", "grpc", "sqlalchemy", "pydantic", "pyarrow"}
