"""A column made of given cells, for the tests of one reader."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from shortlist.io.readers.faults import CellReader
from shortlist.io.readers.table import Block, Table, TableColumn

WRONG = "wrong"


def column_of(*chunks: Sequence[Any] | pa.Array, point_is_decimal: bool = True) -> TableColumn:
    blocks = [Block(np.arange(len(cells)), [pa.array(cells)]) for cells in chunks]
    return TableColumn(Table("log.csv", ["cells"], lambda: iter(blocks), "CSV", point_is_decimal=point_is_decimal), 0)


def read_all(reader: CellReader) -> list[Any]:
    read = []
    for block in reader.column.table.blocks():
        values, wrong, _ = reader.read(reader.column.of(block))
        read += [WRONG if wrong is not None and wrong[at] else value for at, value in enumerate(values.to_pylist())]
    return read
