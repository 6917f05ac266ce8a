"""What becomes of a row that is wrong: it stops the reading, or it is set aside in a file."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from shortlist.errors import InvalidInputError
from shortlist.io.readers.cells import as_text, is_text
from shortlist.io.readers.table import Block, Parsed, Table, TableColumn
from shortlist.numeric.arrays import Flags

_SHOWN_CHARACTERS = 60


class CellReader(Protocol):
    @property
    def column(self) -> TableColumn: ...

    @property
    def remark(self) -> str:
        """Return how the cells were read, if that is worth a place in the summary."""

    def read(self, cells: pa.Array) -> Parsed: ...


class BadRow(NamedTuple):
    file: str
    row: int
    column: str
    cell: str
    problem: str
    content: str

    def __str__(self) -> str:
        shown = self.cell if len(self.cell) <= _SHOWN_CHARACTERS else f"{self.cell[:_SHOWN_CHARACTERS]}..."
        column = f", column {self.column!r}" if self.column else ""
        return f"{self.file}, row {self.row}{column}: {repr(shown) if shown else 'the cell'} {self.problem}"


@dataclass(frozen=True)
class BadRows:
    set_aside: Callable[[list[BadRow]], None] | None = None
    """Takes the bad rows. Without it, the first bad row is an error."""
    otherwise: str = ""
    """The end of that error's sentence."""


class RowCheck:
    """Follows which rows of a block are still in, and why the others are out. A row is out for its first reason."""

    def __init__(self, table: Table, block: Block, bad_rows: BadRows) -> None:
        self.block = block
        self.kept: Flags = np.ones(len(block), dtype=np.bool_)
        self.left_out: Counter[str] = Counter()
        self._table = table
        self._bad_rows = bad_rows
        self._found = [BadRow(table.name, row.number, "", row.text, row.problem, row.text) for row in block.broken]

    def leave_out(self, rows: Flags, reason: str) -> None:
        if count := int((rows & self.kept).sum()):
            self.left_out[reason] += count
            self.kept &= ~rows

    def read(self, reader: CellReader) -> pa.Array:
        values, wrong, problem = reader.read(reader.column.of(self.block))
        if wrong is not None:
            self.refuse(wrong, reader.column, problem)
        return values

    def refuse(self, rows: Flags, column: TableColumn, problem: str) -> None:
        indices = np.flatnonzero(rows & self.kept)
        if not len(indices):
            return
        self.kept &= ~rows
        indices = indices if self._bad_rows.set_aside else indices[:1]
        columns = [_shown(cells.take(indices)) for cells in self.block.columns]
        for number, *cells in zip(self.block.numbers[indices].tolist(), *columns, strict=True):
            content = json.dumps(dict(zip(self._table.columns, cells, strict=True)), ensure_ascii=False)
            cell = cells[column.position] or ""
            self._found.append(BadRow(self._table.name, number, column.name, cell, problem, content))

    def finish(self) -> None:
        if not self._found:
            return
        self._found.sort(key=lambda bad: bad.row)
        if self._bad_rows.set_aside is None:
            raise InvalidInputError(f"{self._found[0]}{self._bad_rows.otherwise}.")
        self._bad_rows.set_aside(self._found)
        self.left_out["bad"] += len(self._found)


def _shown(cells: pa.Array) -> list[str | None]:
    """Return cells as text for a message. A wrong time may be past what Python's own can hold."""
    texts = cells.cast(pa.string()) if is_text(cells) or pa.types.is_temporal(cells.type) else as_text(cells)
    return list(texts.to_pylist())
