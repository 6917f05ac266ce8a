"""Samples of columns, to judge what they hold."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from shortlist.io.readers.cells import as_text, present
from shortlist.io.readers.table import TableColumn

_CELLS = 10_000
"""Enough to tell a kind, and few enough to look at one by one."""


def sample_columns(columns: Sequence[TableColumn], key: TableColumn, *, whole: bool) -> list[pa.Array]:
    """Return filled cells from the rows that have a `key`: spread over the whole table, or else the first ones."""
    if not columns:
        return []
    parts: list[list[pa.Array]] = [[] for _ in columns]
    strides, rows = [1] * len(columns), 0
    for block in key.table.blocks():
        block = block.where(present(as_text(key.of(block))))
        for index, column in enumerate(columns):
            cells = column.of(block) if whole else column.of(block)[: _CELLS - rows]
            parts[index].append(pc.drop_null(cells)[:: strides[index]])
            while sum(map(len, parts[index])) > 2 * _CELLS:
                parts[index], strides[index] = [pa.concat_arrays(parts[index])[::2]], 2 * strides[index]
        rows += len(block)
        if rows >= _CELLS and not whole:
            break
    return [pa.concat_arrays(cells) if cells else pa.array([], pa.string()) for cells in parts]
