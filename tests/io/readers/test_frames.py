"""Frames in memory are imported by the rules of a Parquet file."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shortlist.errors import InvalidInputError
from shortlist.io.importer.events import EVENT_FIELDS
from shortlist.io.importer.job import run_import
from shortlist.io.importer.listings import ITEM_FIELDS
from shortlist.io.importer.request import ImportRequest, table_sources
from shortlist.io.readers.frames import open_frame
from shortlist.io.readers.ids import IdReader
from shortlist.io.readers.table import BLOCK_ROWS, TableColumn
from shortlist.io.readers.times import TimeReader
from shortlist.io.readers.words import TagsReader
from shortlist.settings.importing import ImportSettings

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
EVENTS = {"user_id": [1.0, None, 2.0], "item_id": ["007", "b", "b"], "timestamp": [NOON] * 3}
ITEMS = {"item_id": ["007", "b"], "genres": [["war", "drama"], None], "price": [1.5, None], "size": [{"cm": 3}, None]}


def read(cells, reader=IdReader):
    table = open_frame(pd.DataFrame({"x": cells}), "`items`", ITEM_FIELDS)
    column_reader = reader(TableColumn(table, 0))
    return [value for block in table.blocks() for value in column_reader.read(block.columns[0]).values.to_pylist()]


def imported(settings, events=None, items=None, **options):
    request = ImportRequest(table_sources(events), table_sources(items), **options)
    return run_import(settings, request, lambda *_: None)


class Lazy:
    """Stands for a lazy polars frame, which has no stream until it is collected."""

    def __init__(self, columns):
        self._columns = columns

    def collect_schema(self):
        raise NotImplementedError

    def collect(self):
        return pa.table(self._columns)


@pytest.mark.parametrize("frame", [pd.DataFrame, pa.table, lambda columns: pa.table(columns).to_reader(), Lazy])
def test_a_frame_stores_what_its_parquet_file_does(settings, tmp_path, frame):
    pq.write_table(pa.table(EVENTS), tmp_path / "events.parquet")
    pq.write_table(pa.table(ITEMS), tmp_path / "items.parquet")
    first = imported(settings, frame(EVENTS), frame(ITEMS))
    assert (first.events.accepted, dict(first.events.left_out)) == (2, {"with no user": 1})
    assert first.items.kinds == {"genres": "tags", "price": "number", "size.cm": "number"}

    again = imported(settings, tmp_path / "events.parquet", tmp_path / "items.parquet").outcome
    assert (again.events_stored, again.events_duplicate, again.items_new, again.items_changed) == (0, 2, 0, 0)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([7.0, np.nan], ["7", None]),
        (pd.array([2**53 + 1, None], dtype="Int64"), ["9007199254740993", None]),
        ([7, "007", 8.0, np.int64(9), b"a", pd.NA, np.nan], ["7", "007", "8", "9", "a", None, None]),
        ([2**70, 1], [str(2**70), "1"]),
        (pd.Categorical([7, "a", None]), ["7", "a", None]),
        (pd.Categorical([None, None]), [None, None]),
        (pd.cut([1, 7], [0, 5, 10]), ["(0, 5]", "(5, 10]"]),
        (pd.arrays.SparseArray([1.0, np.nan]), ["1", None]),
    ],
)
def test_a_column_of_any_type_is_read_exactly(cells, expected):
    assert read(cells) == expected


def test_lists_arrays_and_sets_are_tags():
    cells = [["a", 1, pd.NA], np.array(["b", "c"]), {"e", "d"}, ("f",), "g|h", np.nan]
    assert read(cells, TagsReader) == [["a", "1"], ["b", "c"], ["d", "e"], ["f"], ["g", "h"], None]


@pytest.mark.parametrize(
    "cells",
    [
        pd.to_datetime([NOON]).tz_convert("Asia/Tokyo"),
        pd.to_datetime(["2024-03-01 13:00"]),
        pd.PeriodIndex(["2024-03-01 13:00"], freq="h"),
        [NOON, NOON.astimezone(timezone(timedelta(hours=-5))), datetime(2024, 3, 1, 13), "2024-03-01T12:00:00Z"],
        [NOON, datetime(2024, 3, 1, 13)],
    ],
)
def test_a_time_keeps_its_zone_and_one_without_takes_the_setting(cells):
    times = read(cells, lambda column: TimeReader(column, ImportSettings(timezone="Europe/Berlin")))
    assert set(times) == {int(NOON.timestamp()) * 10**6}


@pytest.mark.parametrize(
    ("frame", "fields", "columns"),
    [
        (pd.DataFrame(EVENTS).set_index(["user_id", "timestamp"]), EVENT_FIELDS, ["item_id", "user_id", "timestamp"]),
        (pd.DataFrame({"item_id": [1]}).set_index("item_id", drop=False), ITEM_FIELDS, ["item_id"]),
        (pd.DataFrame({"user": [1]}, index=[NOON]), EVENT_FIELDS, ["user", "timestamp"]),
        (pd.DataFrame({"date": [date(2024, 3, 1)]}, index=[NOON]), EVENT_FIELDS, ["date"]),
        (pd.Series([1.5], index=["kite"], name="price"), ITEM_FIELDS, ["price", "item_id"]),
        (pd.DataFrame({"sku": [1]}, index=["kite"]), ITEM_FIELDS, ["sku"]),
        (pd.DataFrame({"price": [1, 2, 3]}, index=[4, 9, 5]), ITEM_FIELDS, ["price"]),
        (pd.DataFrame({("item_id", ""): [1], ("price", "mean"): [2]}), ITEM_FIELDS, ["item_id", "price.mean"]),
    ],
)
def test_an_index_is_a_column_if_it_is_named_or_holds_what_the_columns_lack(frame, fields, columns):
    assert open_frame(frame, "`items`", fields).columns == columns


def test_numbered_columns_are_mapped_by_their_labels(settings):
    report = imported(settings, pd.DataFrame([["ann", "kite", NOON]]), maps=["user_id=0", "item_id=1", "timestamp=2"])
    assert report.events.files[0].columns == {"user_id": "0", "item_id": "1", "timestamp": "2"}


def test_a_fault_names_the_table_the_row_and_the_column(settings):
    ids = np.append(np.ones(BLOCK_ROWS + 1), 2.0**60)
    rounded = pd.DataFrame({"user_id": ids, "item_id": "kite", "timestamp": NOON})
    with pytest.raises(InvalidInputError, match=rf"`events\[1\]`, row {BLOCK_ROWS + 1}, column 'user_id'.*lost digits"):
        imported(settings, [pd.DataFrame(EVENTS), rounded])


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (EVENTS, "`events` is of type dict, which is not a table: give a pandas"),
        (pa.chunked_array([[1]]), "`events` cannot be read as a table"),
        (pd.DataFrame(EVENTS)[:0], "`events` is empty"),
        (pd.DataFrame({"user_id": ["\ud800"]}, dtype=object), "column 'user_id', holds text that is not valid Unicode"),
    ],
)
def test_what_is_no_table_is_refused(settings, events, message):
    with pytest.raises(InvalidInputError, match=message):
        imported(settings, events)
