"""Rows that Python has to parse are parsed once, and kept on disk as blocks that are quick to read again."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa

from shortlist.errors import InvalidInputError
from shortlist.io.readers.table import BLOCK_ROWS, MAX_ROW_BYTES, Block, BrokenRow, ReadOptions, row_too_long

Row = tuple[int, Sequence[str | None]]
"""A row's number and its cells."""

_BROKEN_SCHEMA = pa.schema([("number", pa.int64()), ("text", pa.string()), ("problem", pa.string())])


def spool(
    rows: Iterable[Row | BrokenRow], columns: Sequence[str], name: str, reading: ReadOptions
) -> Callable[[], Iterator[Block]]:
    """Write rows to disk, and return a reader of their blocks.

    `columns` may grow while the rows are read; earlier rows are null in the new ones.
    """
    path = Path(tempfile.mkdtemp(dir=reading.scratch)) / "blocks.arrow"
    count = 0
    with pa.OSFile(str(path), "wb") as file:
        for whole, broken in _runs(rows, name):
            _write(file, _as_table(whole, name))
            _write(file, pa.Table.from_pylist([row._asdict() for row in broken], _BROKEN_SCHEMA))
            count += 1

    def blocks() -> Iterator[Block]:
        with pa.OSFile(str(path)) as file:
            for index in range(count):
                numbers, *cells = (column.combine_chunks() for column in pa.ipc.open_stream(file).read_all().columns)
                broken = [BrokenRow(**row) for row in pa.ipc.open_stream(file).read_all().to_pylist()]
                cells += [pa.nulls(len(numbers), pa.string())] * (len(columns) - len(cells))
                yield Block(numbers.to_numpy(), cells, broken, (index + 1) / count)

    return blocks


def _runs(rows: Iterable[Row | BrokenRow], name: str) -> Iterator[tuple[list[Row], list[BrokenRow]]]:
    whole: list[Row] = []
    broken: list[BrokenRow] = []
    held = 0
    for row in rows:
        if isinstance(row, BrokenRow):
            broken.append(row)
            held += len(row.text)
        elif (size := sum(map(len, filter(None, row[1])))) > MAX_ROW_BYTES:
            raise row_too_long(name, row[0])
        else:
            whole.append(row)
            held += size + len(row[1])
        if held > MAX_ROW_BYTES or len(whole) + len(broken) >= BLOCK_ROWS:
            yield whole, broken
            whole, broken, held = [], [], 0
    yield whole, broken


def _as_table(rows: Sequence[Row], name: str) -> pa.Table:
    numbers = np.array([number for number, _ in rows], dtype=np.int64)
    try:
        columns = [pa.array(cells, pa.string()) for cells in zip_longest(*(cells for _, cells in rows))]
    except UnicodeError:
        raise InvalidInputError(
            f"{name} holds half of a Unicode character between rows {numbers[0]} and {numbers[-1]}",
            r"remove the lone \ud800 to \udfff escape.",
        ) from None
    return pa.table([numbers, *columns], names=[str(position) for position in range(len(columns) + 1)])


def _write(file: pa.NativeFile, table: pa.Table) -> None:
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
