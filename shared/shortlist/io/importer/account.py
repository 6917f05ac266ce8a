"""The account of an import: what was read, how, and what was left out."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np

from shortlist.data.records import Kind
from shortlist.io.readers.cells import as_text
from shortlist.io.readers.faults import BadRows, CellReader, RowCheck
from shortlist.io.readers.table import Block, Table

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale?|totaal|итого|合计|合計):?", re.IGNORECASE)
_FIGURE = re.compile(r"[^a-z]*", re.IGNORECASE)


@dataclass
class FileAccount:
    name: str
    form: str
    columns: dict[str, str] = field(default_factory=dict)
    """The column of each field or attribute."""
    remarks: dict[str, str] = field(default_factory=dict)
    """How a field or attribute was read."""
    unused: dict[str, str] = field(default_factory=dict)
    """The columns that were left out, and why."""

    def note(self, name: str, reader: CellReader) -> None:
        self.columns[name] = reader.column.name
        if reader.remark:
            self.remarks[name] = reader.remark


@dataclass
class Account:
    """What an import read and left out, of the events, the items or the users."""

    files: list[FileAccount] = field(default_factory=list)
    read: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    kinds: dict[str, Kind] = field(default_factory=dict)
    types: Counter[str] = field(default_factory=Counter)
    span: tuple[int, int] | None = None

    @property
    def accepted(self) -> int:
        return self.read - self.left_out.total()

    def add_file(self, table: Table) -> FileAccount:
        self.files.append(FileAccount(table.name, table.form))
        return self.files[-1]

    def cover(self, first: int, last: int) -> None:
        self.span = (min(first, self.span[0]), max(last, self.span[1])) if self.span else (first, last)


@dataclass(frozen=True)
class RowCounter:
    """Takes each table's rows through their checks, and books them."""

    account: Account
    bad_rows: BadRows
    progress: Callable[[str, float], object]

    def checks(self, table: Table, *, may_end_in_totals: bool = False) -> Iterator[RowCheck]:
        filled = (block for block in table.blocks() if len(block) or block.broken)
        for block, following in pairwise(chain(filled, [None])):
            assert block is not None
            check = RowCheck(table, block, self.bad_rows)
            if may_end_in_totals and following is None and _ends_in_totals(block):
                check.leave_out(np.arange(len(block)) == len(block) - 1, "of totals")
            yield check
            check.finish()
            self.account.read += len(block) + len(block.broken)
            self.account.left_out += check.left_out
            self.progress(table.name, block.done)


def _ends_in_totals(block: Block) -> bool:
    cells: Sequence[str | None] = [as_text(cells[-1:])[0].as_py() for cells in block.columns] if len(block) else []
    label, *sums = [cell for cell in cells if cell] or [""]
    return bool(sums and _TOTAL.fullmatch(label)) and all(map(_FIGURE.fullmatch, sums))
