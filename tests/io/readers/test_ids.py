from decimal import Decimal

import pyarrow as pa
import pytest

from shortlist.errors import InvalidInputError
from shortlist.io.readers import read_ids
from shortlist.io.readers.ids import IdReader
from tests.io.readers.columns_of import WRONG, column_of, read_all


def ids(*chunks):
    return read_all(IdReader(column_of(*chunks)))


def test_text_stays_exactly_as_it_is():
    cells = ["007", "7", "NA", "null", "nan", "1e5", "12E4", "Größe", "e\u0301", "商品", "9007199254740993", "1.0"]
    assert ids(cells) == cells


@pytest.mark.parametrize("cells", [[17850], [17850.0], ["17850.0"], [Decimal("17850.00")]])
def test_a_number_is_the_same_id_in_every_type(cells):
    assert ids(cells) == ["17850"]


def test_the_largest_integers_are_exact():
    assert ids(pa.array([2**64 - 1], pa.uint64())) == ["18446744073709551615"]


def test_a_trailing_zero_is_dropped_only_if_the_whole_column_has_it():
    assert ids(["1.0"], ["2.0", None]) == ["1", "2", None]
    assert ids(["1.0"], ["1.1"]) == ["1.0", "1.1"]


@pytest.mark.parametrize(
    "cells", [["1.23457E+15"], [2.0**53], ["9007199254740992.0"], pa.array([2.0**24], pa.float32())]
)
def test_an_id_that_was_rounded_is_wrong(cells):
    assert ids(cells) == [WRONG]


def test_an_id_past_the_limit_or_with_a_nul_is_wrong():
    assert ids(["é" * 128, "é" * 128 + "x", "a\0"]) == ["é" * 128, WRONG, WRONG]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("users.csv", "user_id\n007\n\n9007199254740993\n"),
        ("users.csv", "Note;Customer ID\nx;007\ny;\nz;9007199254740993\n"),
        ("users.csv", '"user_id"\n"007"\n"9007199254740993"\n'),
        ("test_users.json", '{"users": ["007", 9007199254740993]}'),
    ],
)
def test_a_list_of_users_is_read_exactly(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    rows = [row for batch in read_ids(tmp_path / name, ["user_id"]) for row in batch.to_pylist()]
    assert rows == [{"user_id": "007"}, {"user_id": "9007199254740993"}]


def test_a_list_of_pairs_needs_both_columns(tmp_path):
    (tmp_path / "pairs.csv").write_text("user_id\n1\n")
    with pytest.raises(InvalidInputError, match="no column for item_id"):
        list(read_ids(tmp_path / "pairs.csv", ["user_id", "item_id"]))
