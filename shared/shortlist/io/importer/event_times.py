"""When each event happened: by one column, by a date and a time of day, or by the order of the rows."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.data.times import DAY, MINUTE
from shortlist.io.readers.cells import as_text, matches
from shortlist.io.readers.columns import TIMESTAMP, Fields
from shortlist.io.readers.table import Block, Table, TableColumn

_TIME_OF_DAY = r"(?i)^\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)?$"
_FIRST_ROW_AT = 3_652 * DAY
"""1980, so that 20 million rows a minute apart still end in the past."""


class RowOrder:
    """The same rows always get the same times, so that importing them again stores nothing."""

    remark = "the order of the rows, a minute apart from 1980"

    def __init__(self) -> None:
        self._rows = 0

    def next_times(self, count: int) -> pa.Array:
        self._rows += count
        return pa.array(_FIRST_ROW_AT + MINUTE * np.arange(self._rows - count, self._rows, dtype=np.int64))


def with_date_and_time_joined(table: Table, fields: Fields) -> Table:
    """Join the day and the time of day, which till exports often keep apart, into one column."""
    found = fields.candidates(table, TIMESTAMP)
    if len(found) != 2:
        return table
    date, clock = sorted(found, key=_is_time_of_day)
    if _is_time_of_day(date) or not _is_time_of_day(clock):
        return table

    def joined(block: Block) -> Block:
        columns = list(block.columns)
        days = pc.replace_substring_regex(as_text(date.of(block)), "[T ]00:00:00$", "")
        columns[date.position] = pc.coalesce(pc.binary_join_element_wise(days, as_text(clock.of(block)), " "), days)
        columns[clock.position] = pa.nulls(len(block), pa.string())
        return replace(block, columns=columns)

    names = list(table.columns)
    names[clock.position] = ""
    form = f"{table.form}, with {clock.name!r} joined to {date.name!r}"
    return replace(table, columns=names, blocks=lambda: map(joined, table.blocks()), form=form)


def _is_time_of_day(column: TableColumn) -> bool:
    cells = next(column.chunks(), None)
    return cells is not None and bool(matches(as_text(cells[:100]), _TIME_OF_DAY).mean() > 0.5)
