"""The splits and the scorer, from which anyone can repeat the figures of quality."""

import hashlib
import runpy
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest

from benchmarks.public_logs import MOVIETWEETINGS, ONLINE_RETAIL, checked_files, download
from benchmarks.scorer import score_lists
from benchmarks.splits import SplitSpec, write_split

INVOICES = """\
InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID
1,10001,KITE,2,2011-01-01 09:00:00,1.0,7.0
1,POST,POSTAGE,1,2011-01-01 09:00:00,5.0,7.0
C2,10002,BALL,-1,2011-01-02 09:00:00,2.0,7.0
3,10002,BALL,1,2011-01-03 09:00:00,2.0,
4,10002,BALL,1,2011-02-01 00:00:00,2.0,7.0
5,10001,RED KITE,1,2011-02-02 09:00:00,3.0,7.0
6,10002,BALL,1,2011-02-03 09:00:00,2.0,8.0
7,10003A,DRUM,1,2011-02-11 00:00:00,4.0,7.0
"""


@pytest.mark.parametrize(("repeats", "relevant"), [(True, ["10002", "10001"]), (False, ["10002"])])
def test_the_ground_truth_is_what_known_users_bought_within_the_horizon(tmp_path, repeats, relevant):
    (tmp_path / "invoices.csv").write_text(INVOICES)
    tables = ONLINE_RETAIL.read([tmp_path / "invoices.csv"])
    write_split(SplitSpec(ONLINE_RETAIL, "2011-02-01", 10, repeats), tables, tmp_path)

    events, items, future = (pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("events", "items", "future"))
    assert events[["user_id", "item_id", "value"]].to_numpy().tolist() == [["7", "10001", 2]]
    assert items.iloc[0].tolist() == ["10001", "KITE", 2]
    assert future.to_numpy().tolist() == [["7", item] for item in relevant]


@pytest.fixture
def served_log(tmp_path):
    """A log of one film and one rating, in a repository on loopback."""
    folder = tmp_path / "repository" / MOVIETWEETINGS.folder
    folder.mkdir(parents=True)
    files = {"movies.dat": b"007::Heat (1995)::Crime|Drama\n", "ratings.dat": b"1::007::8::86400\n"}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "repository")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield MOVIETWEETINGS._replace(
            repository_url=f"http://127.0.0.1:{server.server_port}",
            file_names=["absent.dat", *files],
            sha256=hashlib.sha256(b"".join(files.values())).hexdigest(),
        )
        server.shutdown()


def test_a_download_and_a_clone_give_the_same_log(served_log, tmp_path):
    for folder in download(served_log, tmp_path / "downloads"), tmp_path / "repository":
        events, items = served_log.read(checked_files(served_log, folder))
        assert events.iloc[0].tolist() == ["1", "007", 8, pd.Timestamp("1970-01-02", tz="UTC"), "rating"]
        assert items.iloc[0].tolist() == ["007", "Heat (1995)", ["Crime", "Drama"], 1995]


def test_an_incomplete_download_is_refused_and_not_kept(served_log, tmp_path):
    (tmp_path / "repository" / served_log.folder / "ratings.dat").unlink()
    with pytest.raises(SystemExit, match="incomplete or changed"):
        download(served_log, tmp_path / "downloads")
    assert not list((tmp_path / "downloads").iterdir())


def test_the_scorer_counts_an_item_once_and_a_user_without_a_list_as_zero():
    ground_truth = pd.DataFrame({"user_id": ["ann", "ann", "ann", "bob"], "item_id": ["a", "b", "c", "a"]})
    lists = pd.DataFrame({"user_id": "ann", "item_id": ["b", "a", "a", "x"], "rank": [4, 1, 2, 3]})
    scores = score_lists(ground_truth, lists)
    assert (scores.mnap, scores.recall) == pytest.approx(((1 + 2 / 3) / 3 / 2, 2 / 3 / 2))


def test_the_scorer_agrees_with_the_one_that_scored_the_peers(test_data):
    ground_truth = pd.read_parquet(test_data / "retail" / "future.parquet")
    random = np.random.default_rng(0)
    guesses = ground_truth.assign(item_id=random.permutation(ground_truth["item_id"].to_numpy()))
    lists = pd.concat([ground_truth, guesses]).sample(frac=0.5, random_state=0)
    lists["rank"] = random.permutation(len(lists))

    theirs = runpy.run_path(str(test_data.parent / "bench" / "score.py"))["per_user"](ground_truth, lists)
    expected = theirs["mnap"].mean(), theirs["mnap"].sem(), theirs["recall"].mean()
    assert score_lists(ground_truth, lists) == pytest.approx(expected)
