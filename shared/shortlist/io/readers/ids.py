"""Ids are text, and stay exactly as they were before a program took them for numbers."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist import limits
from shortlist.io.readers.cells import as_text, flags, matches, may_hold, null_where
from shortlist.io.readers.table import Parsed, TableColumn

_THROUGH_A_FLOAT = r"^-?(0|[1-9]\d*)\.0$"
_ROUNDED = r"^-?\d(?:[.,]\d+)?[eE]\+\d+$"
"""Matches a long number as a spreadsheet shows it: 1.23457E+15."""

_EXACT_FLOAT32 = 2**24
_EXACT_FLOAT64 = 2**53


class IdReader:
    def __init__(self, column: TableColumn) -> None:
        self.column = column
        self.remark = ""

    def read(self, cells: pa.Array) -> Parsed:
        ids = as_text(cells)
        rounded = np.zeros(len(ids), dtype=np.bool_)
        if cells.type == pa.float32():
            rounded |= flags(pc.greater_equal(pc.abs(cells), _EXACT_FLOAT32))
        if may_hold(ids, b"+"):
            rounded |= matches(ids, _ROUNDED)
        if may_hold(ids, b".") and self._went_through_a_float:
            ids = pc.utf8_slice_codeunits(ids, 0, -2)
            rounded |= flags(pc.greater_equal(pc.abs(ids.cast(pa.float64())), float(_EXACT_FLOAT64)))
            self.remark = "every id ended in .0, which was dropped"
        unfit = flags(pc.greater(pc.binary_length(ids), limits.ID_BYTES))
        if may_hold(ids, b"\0"):
            unfit |= flags(pc.match_substring(ids, "\0"))
        wrong = rounded | unfit
        problem = (
            "is an id that lost digits when it was stored as a number: export the column as text"
            if wrong.any() and rounded[wrong.argmax()]
            else f"is past the limit of {limits.ID_BYTES} bytes for an id, or holds a NUL character: correct it"
        )
        return Parsed(null_where(ids, wrong), wrong, problem)

    @cached_property
    def _went_through_a_float(self) -> bool:
        return went_through_a_float(self.column)


def went_through_a_float(column: TableColumn) -> bool:
    """Return whether every value is a whole number that ends in `.0`.

    pandas does that to whole numbers in a column that has gaps. Beside `1.1`, though, `1.0` is a name.
    """
    chunks = (pc.drop_null(as_text(cells)) for cells in column.chunks())
    return all(matches(ids, _THROUGH_A_FLOAT).all() for ids in chunks)
