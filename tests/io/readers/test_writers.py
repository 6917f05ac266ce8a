import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shortlist.errors import InvalidInputError
from shortlist.io.readers import read_ids
from shortlist.io.writers import write_rekko_answer, write_table

SCHEMA = pa.schema({"user_id": pa.string(), "score": pa.float64()})


def batch(*ids):
    return pa.record_batch([list(ids), [-1.5] * len(ids)], schema=SCHEMA)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@'\" \t\r\n\xa0\\N,;a1", min_size=1, max_size=5), min_size=1, max_size=20))
def test_no_cell_of_a_csv_starts_a_formula_and_each_reads_back(tmp_path_factory, ids):
    path = tmp_path_factory.mktemp("lists") / "lists.csv"
    write_table(path, [batch(*ids, r"\N")], SCHEMA)
    with path.open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert not [cell for cell, _ in rows if (cell[0] in "=+-@" or cell[0].isspace()) and cell[1:].strip("1")]
    assert {score for _, score in rows} == {"-1.5"}
    assert [cell for read in read_ids(path, ["user_id"]) for cell in read["user_id"].to_pylist()] == [*ids, r"\N"]


def test_a_plain_number_is_written_as_it_is_and_an_earlier_apostrophe_is_still_removed(tmp_path):
    numbers, formulas = ["-101", "-9223372036854775808", "+7", "-1.5e-3"], ["-", "-1+1", "-1e", "-A1", "-1\n=A1", "'-7"]
    write_table(tmp_path / "lists.csv", [batch(*numbers, *formulas)], SCHEMA)
    with (tmp_path / "lists.csv").open("a+", newline="") as file:
        file.write("'-5,0\n")
        file.seek(0)
        assert [row[0] for row in csv.reader(file)][1:-1] == numbers + [f"'{formula}" for formula in formulas]
    (read,) = read_ids(tmp_path / "lists.csv", ["user_id"])
    assert read["user_id"].to_pylist() == [*numbers, *formulas, "-5"]


def test_parquet_holds_every_batch_unchanged(tmp_path):
    assert write_table(tmp_path / "lists.parquet", [batch("=a"), batch(), batch("b")], SCHEMA) == 2
    assert pq.read_table(tmp_path / "lists.parquet")["user_id"].to_pylist() == ["=a", "b"]


@pytest.mark.parametrize("name", ["lists.csv", "lists.parquet"])
def test_a_failure_midway_leaves_the_old_file_and_nothing_else(tmp_path, name):
    def failing():
        yield batch("a")
        raise RuntimeError

    (tmp_path / name).write_text("old")
    with pytest.raises(RuntimeError):
        write_table(tmp_path / name, failing(), SCHEMA)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "old"}


@pytest.mark.parametrize(("name", "cure"), [("lists.xlsx", ".parquet or .csv"), ("absent/lists.csv", "create it")])
def test_a_path_that_cannot_be_written_is_refused_before_any_work(tmp_path, name, cure):
    batches = iter([batch("a")])
    with pytest.raises(InvalidInputError, match=cure):
        write_table(tmp_path / name, batches, SCHEMA)
    assert list(batches)


def test_the_rekko_answer_gives_items_as_numbers_where_that_loses_nothing(tmp_path):
    write_rekko_answer(tmp_path / "answer.json", [("1", ["11", "007"]), ("4", [])])
    assert json.loads((tmp_path / "answer.json").read_text()) == {"1": [11, "007"], "4": []}
