import pyarrow as pa
import pytest

from shortlist.errors import InvalidInputError
from shortlist.io.readers.numbers import NumberReader
from shortlist.settings.importing import ImportSettings
from tests.io.readers.columns_of import WRONG, column_of, read_all


def numbers(*chunks, point_is_decimal=True, **options):
    return read_all(NumberReader(column_of(*chunks, point_is_decimal=point_is_decimal), ImportSettings(**options)))


@pytest.mark.parametrize(
    "cell",
    [
        *("-1250.5", "-1,250.5", "-1250,5", "-1.250,50", "-1 250,5", "-1\xa0250,5", "-1'250.5", "-1.2505e3"),
        *("-$1,250.50", "-1.250,50 €", "-1250.5 kg", "\N{MINUS SIGN}1250.5", "-\uff11\uff12\uff15\uff10.\uff15"),
    ],
)
def test_every_spelling_of_a_number_is_that_number(cell):
    assert numbers([cell]) == [-1250.5]


def test_a_late_row_settles_the_decimal_mark_for_the_early_ones():
    assert numbers(["1.250"], ["2,5"]) == [1250, 2.5]
    assert numbers(["1,250"], ["2.5"]) == [1250, 2.5]
    assert numbers(["1,250"], ["0,125"]) == [1.25, 0.125]


@pytest.mark.parametrize(("cell", "point_is_decimal"), [("1,250", True), ("1.250", False)])
def test_a_mark_that_nothing_explains_must_be_given(cell, point_is_decimal):
    with pytest.raises(InvalidInputError, match=f"'{cell}'.*decimal="):
        numbers(["2", cell], point_is_decimal=point_is_decimal)
    readings = {numbers([cell], decimal=mark, point_is_decimal=point_is_decimal)[0] for mark in ("point", "comma")}
    assert readings == {1.25, 1250}


def test_three_decimals_in_a_file_with_commas_between_columns_are_a_fraction():
    assert numbers(["1.250"]) == [1.25]


def test_words_for_a_missing_number_are_empty():
    assert numbers(["n/a", "NaN", "NULL", "-", "", "#N/A", "3"]) == [None] * 6 + [3]


@pytest.mark.parametrize("cell", ["inf", "1e999", "#DIV/0!", "about 3", "2,5", "1.2.3", "12 34", "10²", "500 g"])
def test_a_cell_that_does_not_fit_the_column_is_wrong(cell):
    assert numbers(["1.5 kg"], [cell]) == [1.5, WRONG]


def test_a_short_float_keeps_its_decimal_value():
    assert numbers(pa.array([0.1], pa.float32())) == [0.1]
