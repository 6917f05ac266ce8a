"""`shortlist.fit`, mostly on a log that is too small for a ranker and so trains at once."""

import inspect
import re
import tempfile
from datetime import timedelta
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import shortlist
from shortlist.data.records import Event
from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist_trainer.api.settings import settings_of
from tests.api.frames import QUICK, small_log

pytestmark = pytest.mark.filterwarnings("error::shortlist_trainer.api.ShortlistWarning")


def fit(events, **arguments):
    return shortlist.fit(events, **{"settings": QUICK} | arguments)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The system's temporary folder, empty."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_every_kind_of_table_gives_the_same_lists(tmp_path):
    events = small_log()
    events.to_csv(tmp_path / "events.csv", index=False)
    expected = fit(events).recommend()
    for table in pl.from_pandas(events).lazy(), pa.table(events):
        assert_frame_equal(fit(table).recommend(), expected)
    as_text = expected.astype({"user_id": "str", "item_id": "str"})
    assert_frame_equal(fit(tmp_path / "events.csv").recommend(), as_text)


def test_integer_ids_come_back_as_integers_until_one_is_not(tmp_path):
    events = small_log().rename(columns={"user_id": "who"})
    with (
        fit(pl.from_pandas(events), home=tmp_path, map={"user_id": "who"}) as model,
        shortlist.open(tmp_path) as opened,
    ):
        lists = model.recommend(3, count=5)
        assert_frame_equal(opened.recommend([3.0], count=5), lists)
        assert lists["user_id"].tolist() == [3] * 5
        assert lists["item_id"].isin(events["item_id"]).all()
        assert model.related(0, count=2)["item_id"].dtype == "int64"
        assert model.explain(3, lists["item_id"][0]).recommended
        assert model.recommend("3", count=1)["user_id"].tolist() == ["3"]

        with Store.open(load_settings(tmp_path)) as store:
            store.record_events([Event("007", "0", "purchase", events["timestamp"].max().value // 1_000)])
        with pytest.warns(shortlist.ShortlistWarning, match="user_id is text"):
            assert "007" in set(model.recommend()["user_id"])


def test_a_temporary_store_goes_with_its_model_and_ignores_the_environments(scratch, tmp_path, monkeypatch):
    monkeypatch.setenv("SHORTLIST_HOME", str(tmp_path / "in-use"))
    monkeypatch.setenv("SHORTLIST_DATABASE_URL", f"postgresql:///in_use?host={tmp_path}")
    model = fit(small_log())
    assert model.home.is_relative_to(scratch)
    assert (model.home / "shortlist.db").exists()
    home = model.home
    del model
    assert not home.exists()
    fit(small_log()).close()
    with pytest.raises(InvalidInputError, match="no 'refund' events"):
        fit(small_log(), goal="refund")
    assert not [*scratch.iterdir()]
    assert not (tmp_path / "in-use").exists()


def test_a_cell_that_is_run_twice_stores_nothing_twice(any_settings):
    url = any_settings.database_url
    settings = {"training": {"keep_versions": 1, "threads": 1}, "database_url": url and url.get_secret_value()}
    events, home = small_log(), any_settings.home
    with fit(events, home=home, settings=settings) as first, fit(events, home=home, settings=settings) as second:
        assert (first.version, second.version) == (1, 2)
        assert "Events: 180 rows read, 0 stored, 180 duplicate." in second.notes
        assert_frame_equal(first.recommend(), second.recommend())

        with fit(events[:100], home=home, settings=settings) as third:
            assert "The model also learned from 80 other events that the home already held." in third.notes
        with pytest.raises(NotReadyError, match="version 1 is no longer in the store"):
            first.recommend()


def test_fit_returns_the_new_version_though_the_home_keeps_the_active_one(tmp_path, monkeypatch):
    events = small_log()
    inactive = fit(events, home=tmp_path, activate=False, repeats=True)
    assert inactive.explain(0, events["item_id"][0]).model_version == 1
    with pytest.raises(NotReadyError, match=r"No version .* is active: give `version` one of 1"):
        shortlist.open(tmp_path)

    assert fit(None, home=tmp_path).version == 2
    monkeypatch.setattr("shortlist_trainer.training.objection_to", lambda *_: "it looks worse")
    with pytest.warns(shortlist.ShortlistWarning, match="version 3, but .* it looks worse.*`force` overrules"):
        held_back = fit(None, home=tmp_path, horizon=timedelta(days=3))
    assert (held_back.explain(0, 1).model_version, shortlist.open(tmp_path).version) == (3, 2)
    assert "in the next 3d" in repr(held_back)
    assert_frame_equal(shortlist.open(tmp_path, version=1).recommend(), inactive.recommend())


def test_notes_are_printed_and_rows_that_are_left_out_are_warned_of(capsys):
    events = small_log().astype({"user_id": "float64", "timestamp": "str"}).assign(email="a@example.com")
    events.loc[0, "user_id"], events.loc[50, "timestamp"] = None, "soon"
    with pytest.raises(InvalidInputError, match="`skip_bad_rows` sets such rows aside"):
        fit(events)
    with pytest.warns(shortlist.ShortlistWarning) as caught:
        model = fit(events, skip_bad_rows=True)
    said = " ".join(str(warning.message) for warning in caught)
    assert "1 with no user" in said
    assert len(pd.read_csv(re.search(r"They are in (\S+)\.", said)[1])) == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err.splitlines()) == ("", model.notes)
    assert "unless `keep` names them: email" in printed.err
    assert "Too little data for the ranker" in printed.err

    assert fit(small_log(), verbose=False).notes
    assert capsys.readouterr().err == ""


def test_every_option_that_a_hint_of_import_or_training_names_is_an_argument():
    library, trainer = Path(shortlist.__file__).parent, Path(inspect.getfile(shortlist.fit)).parents[1]
    folders = library / "io/importer", library / "io/readers", library / "store/bulk", trainer / "dataset"
    files = [*(file for folder in folders for file in folder.glob("*.py")), *trainer.glob("*.py")]
    named = {name for file in files for name in re.findall(r"\boption\(['\"](\w+)", file.read_text())}
    assert {"map", "date_order", "force", "goal"} <= named <= inspect.signature(shortlist.fit).parameters.keys()


def test_given_settings_go_before_the_environments_and_the_homes(tmp_path, monkeypatch):
    (tmp_path / "shortlist.toml").write_text("[ranker]\ntrees = 7\nleaves = 9\n")
    monkeypatch.setenv("SHORTLIST_RANKER__TREES", "8")
    ranker = settings_of(tmp_path, {"ranker": {"trees": 10}}).ranker
    assert (ranker.trees, ranker.leaves) == (10, 9)
    with pytest.raises(InvalidInputError, match=r"did you mean 'ranker\.trees'"):
        fit(small_log(), home=tmp_path / "new", settings={"trees": 10})
    assert not (tmp_path / "new").exists()
