"""A pandas frame as an Arrow table.

Arrow converts each column. It is not given the whole frame, because it refuses columns of mixed types, guesses at some
others (a time without a zone takes UTC from its neighbours), and keeps the row labels that a filter leaves behind.
"""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype, is_numeric_dtype, is_object_dtype, is_scalar

from shortlist.errors import InvalidInputError
from shortlist.io.readers.cells import text_of
from shortlist.io.readers.columns import TIMESTAMP, Fields
from shortlist.io.readers.table import check_width

_UNIFORM_OBJECTS = ("string", "bytes", "integer", "floating", "empty")
"""What `infer_dtype` calls the object columns that Arrow converts without a guess."""


def pandas_to_arrow(frame: pd.DataFrame, name: str, fields: Fields) -> pa.Table:
    """Return the frame's columns, followed by the levels of its index that hold data."""
    check_width(name, frame.shape[1])
    columns = [(_column_name(label), cells) for label, cells in frame.items()]
    columns += _index_columns(frame.index, [column for column, _ in columns], fields)
    arrays = []
    for column, cells in columns:
        try:
            arrays.append(_to_array(cells))
        except UnicodeError:
            raise InvalidInputError(
                f"{name}, column {column!r}, holds text that is not valid Unicode", "decode it with the right encoding."
            ) from None
    return pa.table(arrays, names=[column for column, _ in columns])


def _column_name(label: Hashable) -> str:
    """Return a label as text. The levels of `("price", "mean")` are joined as a struct's fields are."""
    return ".".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _index_columns(index: pd.Index, taken: list[str], fields: Fields) -> list[tuple[str, pd.Series]]:
    labels = [_implied_name(index, taken, fields)] if index.names == [None] else index.names
    return [
        (_column_name(label), pd.Series(index.get_level_values(level)))
        for level, label in enumerate(labels)
        if label is not None and _column_name(label) not in taken
    ]


def _implied_name(index: pd.Index, columns: list[str], fields: Fields) -> str | None:
    """Return the field that an unnamed index holds, if no column does. Numbers may be mere row labels, so hold none."""
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        wanted = TIMESTAMP if TIMESTAMP in fields.optional else None
    else:
        wanted = fields.required[0] if len(fields.required) == 1 and not is_numeric_dtype(index) else None
    if wanted is None or wanted.name in fields.maps or wanted.candidates(dict(enumerate(columns))):
        return None
    return wanted.name


def _to_array(cells: pd.Series) -> pa.Array:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes = cells.cat.codes.to_numpy()
        return _to_array(pd.Series(cells.cat.categories)).take(pa.array(codes, mask=codes < 0))
    if isinstance(cells.dtype, pd.SparseDtype):
        return _to_array(pd.Series(cells.to_numpy()))
    if isinstance(cells.dtype, pd.PeriodDtype):
        return _to_array(cells.dt.start_time)
    if _is_uniform(cells):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(cells, from_pandas=True)
    return pa.array((text_of(_to_python(cell)) for cell in cells), pa.large_string())


def _is_uniform(cells: pd.Series) -> bool:
    """Return whether the cells are of one type that Arrow has. Dictionaries become a struct."""
    if not is_object_dtype(cells):
        return not isinstance(cells.dtype, pd.IntervalDtype)
    filled = cells.dropna()
    return infer_dtype(filled) in _UNIFORM_OBJECTS or all(isinstance(cell, dict) for cell in filled)


def _to_python(cell: Any) -> object:
    """Return a cell in Python's own types, with None for each of pandas' ways to mark a gap."""
    if is_scalar(cell) and pd.isna(cell):
        return None
    match cell:
        case np.datetime64():
            return pd.Timestamp(cell)
        case bytes():
            return cell.decode()
        case np.generic():
            return cell.item()
        case set() | frozenset():
            return sorted(map(_to_python, cell), key=str)
        case list() | tuple() | np.ndarray() | pd.api.extensions.ExtensionArray():
            return [_to_python(entry) for entry in cell]
    return cell
