"""A model's methods, on the planted log."""

import json
import pickle
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import shortlist
from shortlist.client import Boost, Filter, Variety
from shortlist.data.records import Event
from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.store import Store
from shortlist_trainer.api.requests import list_query
from tests.api.frames import planted_frames
from tests.support.commands import run
from tests.support.logs import group_of, planted_events, record

pytestmark = pytest.mark.filterwarnings("error::shortlist_trainer.api.ShortlistWarning")

ANN, BOB = "user-0-0", "user-1-1"


def test_lists_follow_the_planted_tastes(model):
    lists = model.recommend([ANN, BOB], count=10)
    assert list(lists) == ["user_id", "item_id", "rank", "score"]
    assert lists["rank"].tolist() == [*range(1, 11)] * 2
    assert lists["item_id"].map(group_of).tolist() == [0] * 10 + [1] * 10


def test_recommend_gives_what_export_writes_and_so_does_the_opened_home(model, tmp_path):
    request = {
        "filters": [{"attribute": "price", "max": 40}],
        "boosts": [{"filters": [{"attribute": "colour", "any_of": ["red"]}], "factor": 2}],
        "variety": [{"attribute": "colour", "at_most": 3}],
        "exclude_item_ids": ["item-0-0"],
        "session_item_ids": ["item-2-1"],
        "repeats": "REPEATS_ALLOW",
        "explain": True,
    }
    (tmp_path / "request.json").write_text(json.dumps(request))
    out = tmp_path / "lists.parquet"
    options = "-k", 5, "--with", "price,tags", "--request", tmp_path / "request.json"
    run("export", "--out", out, *options, "--home", model.home)

    lists = model.recommend(count=5, attributes=["price", "tags"], **request)
    assert len(lists) == 400 * 5
    assert_frame_equal(lists, pd.read_parquet(out))
    with shortlist.open(str(model.home)) as opened:
        assert_frame_equal(opened.recommend([ANN, BOB]), model.recommend([ANN, BOB]))


def test_users_may_be_one_id_a_column_a_frame_or_a_file(model, tmp_path):
    expected, frame = model.recommend([ANN]), pd.DataFrame({"user_id": [ANN, ANN]})
    frame.to_csv(tmp_path / "users.csv", index=False)
    columns = frame["user_id"], np.array([ANN]), pl.Series([ANN]), pa.array([ANN]), {ANN}
    for users in ANN, *columns, frame, pl.from_pandas(frame), pa.table(frame), tmp_path / "users.csv":
        assert_frame_equal(model.recommend(users), expected)
    assert_frame_equal(model.recommend([]), expected.iloc[:0])


def test_an_earlier_list_can_be_excluded(model):
    ten = model.recommend(ANN, count=10)
    assert not set(model.recommend(ANN, count=5, exclude=ten)["item_id"]) & set(ten["item_id"])


def test_an_unknown_user_gets_what_is_trending_and_a_warning_at_the_callers_line(model):
    with pytest.warns(shortlist.ShortlistWarning, match="not personal.*1 of 2, such as for 'zed'") as caught:
        lists = model.recommend([ANN, "zed"], count=5)
    assert caught[0].filename == __file__
    assert lists["item_id"][5:].tolist() == model.recommend("", count=5)["item_id"].tolist()


def test_rules_may_be_dicts_or_the_clients_messages():
    cheap, old = Filter(attribute="price", max=9), Filter(attribute="released_at", before={"seconds": 86_400})
    messages = list_query(
        5,
        filters=[Filter(attribute="size", any_of=["42"]), old],
        boosts=[Boost(filters=[cheap], factor=2)],
        variety=[Variety(attribute="genre", at_most=1)],
        repeats="exclude",
    )
    assert messages == list_query(
        np.int64(5),
        filters=[{"attribute": "size", "any_of": 42}, {"attribute": "released_at", "before": date(1970, 1, 2)}],
        boosts={"filters": cheap, "factor": np.float32(2)},
        variety={"attribute": "genre", "at_most": np.int64(1)},
        repeats=False,
    )


def test_the_answers_warnings_become_pythons(model):
    with pytest.warns(shortlist.ShortlistWarning, match="no item's colour is 'mauve'"):
        lists = model.recommend(ANN, filters={"attribute": "colour", "any_of": ["mauve", "red"]}, attributes="colour")
    assert set(lists["colour"]) == {"red"}


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"filters": {"colour": "red"}}, r"filters\[0\] is wrong.*fields: attribute, any_of"),
        ({"filters": "price < 3"}, r"filters\[0\] is of type str"),
        ({"filters": {"attribute": "released_at", "after": "soon"}}, r"filters\[0\] is wrong"),
        ({"repeats": "never"}, "choose from default, allow"),
        ({"count": 0}, "count is 0"),
        ({"users": [ANN, None]}, "`users` holds None, which is not an id"),
        ({"attributes": ["size"]}, "`attributes`: items have no attribute 'size'"),
    ],
)
def test_a_wrong_request_names_its_fault(model, arguments, complaint):
    with pytest.raises(InvalidInputError, match=complaint):
        model.recommend(**arguments)


def test_related_items_show_which_only_fill_the_list(model):
    related = model.related("item-2-0", count=5, filters={"attribute": "price", "min": 3}, attributes=["price"])
    assert list(related) == ["item_id", "rank", "score", "fallback", "price"]
    assert related["item_id"].map(group_of).tolist() == [2] * 5
    assert related["price"].min() >= 3
    assert not related["fallback"].any()
    with pytest.warns(shortlist.ShortlistWarning, match="Unknown items.*'kite'"):
        assert model.related(["kite"], count=3)["fallback"].tolist() == [True] * 3


def test_explain_speaks_of_the_list_that_the_same_request_gives(model):
    third = model.recommend(ANN)["item_id"][2]
    assert (model.explain(ANN, third).rank, model.explain(ANN, third).outcome) == (3, "recommended")
    assert model.explain(ANN, third, count=2).outcome == "outranked"
    assert model.explain(ANN, third, filters={"attribute": "price", "max": -1}).outcome == "filtered"


def test_evaluate_measures_the_settings_that_an_opened_model_was_trained_with(model):
    events, _ = planted_frames()
    theirs = events[["user_id"]].drop_duplicates().assign(item_id="item-0-0", rank=1)
    with shortlist.open(model.home, settings={"training": {"threads": 1}}) as opened:
        same = {"same": {"lightfm": {"factors": 16}, "ranker": {"trees": 20}, "training": {"windows": 2}}}
        with pytest.warns(shortlist.ShortlistWarning) as caught:
            frame = opened.evaluate(count=10, compare=same, lists={"theirs": theirs})
    assert any("same changes no setting" in str(warning.message) for warning in caught)
    mnap = frame[frame["metric"] == "mnap"].set_index("system")
    assert mnap.loc["same", "difference"] == 0
    assert mnap.loc["theirs", "difference_high"] < 0
    assert "shortlist-report" in frame._repr_html_()
    assert "shortlist-report" not in mnap._repr_html_()


def test_a_model_takes_in_new_events(planted):
    with shortlist.open(planted.home) as model, Store.open(planted) as store:
        before = model.recommend("", count=1)["item_id"][0]
        newest = planted_events()[-1].timestamp
        record(store, [Event(f"new-{index}", "item-3-59", "purchase", newest) for index in range(300)])
        assert model.recommend("", count=1)["item_id"][0] == "item-3-59" != before


def test_a_closed_model_says_so(model):
    with shortlist.open(model.home) as opened:
        task = "purchase in the next 7d, without repeats"
        assert repr(opened) == f"<shortlist.Model version 1, in {model.home}: predicts {task}, from 6,000 events>"
        with pytest.raises(TypeError, match="fit it with a `home`"):
            pickle.dumps(opened)
    opened.close()
    assert "closed" in repr(opened)
    with pytest.raises(NotReadyError, match="closed"):
        opened.recommend(ANN)


def test_open_makes_no_home_and_names_the_versions(model, tmp_path):
    with pytest.raises(NotReadyError, match="no store in"):
        shortlist.open(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()
    with pytest.raises(InvalidInputError, match=r"no model version 7.*one of 1"):
        shortlist.open(model.home, version=7)


def test_a_home_with_a_bundle_of_the_first_format_opens_and_evaluates(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "bundle/formats/1.tar.xz", tmp_path, filter="data")
    with shortlist.open(tmp_path) as model:
        assert model.recommend(ANN, count=5)["item_id"].map(group_of).tolist() == [0] * 5
        assert model.evaluate().attrs["users"] > 0
