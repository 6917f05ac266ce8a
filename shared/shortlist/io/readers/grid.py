"""What text tables and sheets share: a header somewhere near the top, padded cells, and empty rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.io.readers.cells import flags, may_hold, null_where, present, without_empty
from shortlist.io.readers.formulas import unguard
from shortlist.io.readers.table import Block, ReadOptions

HEAD_ROWS = 100
"""How far down a header is looked for."""

_DATUM = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")
_CODE_FENCE = re.compile(r"```\w*")


@dataclass(frozen=True)
class Header:
    columns: Sequence[str]
    rows_above_data: int
    named: bool
    score: int

    def described(self, form: str) -> str:
        if not self.named:
            return f"{form}, with no header" + (
                f", from row {self.rows_above_data + 1}" if self.rows_above_data else ""
            )
        return f"{form}, with the header in row {self.rows_above_data}" if self.rows_above_data > 1 else form


def is_blank(cells: Sequence[str]) -> bool:
    text = "".join(cells).strip()
    return not text or bool(_CODE_FENCE.fullmatch(text))


def find_header(head: Sequence[Sequence[str]], reading: ReadOptions, *, usually_named: bool = True) -> Header | None:
    """Return the first row that names most of the wanted columns; else the first full row, which may be data."""
    rows = {index: [cell.strip() for cell in row] for index, row in enumerate(head) if not is_blank(row)}
    if not rows:
        return None
    named = reading.options.header
    first_full = _first_full_row(rows)
    # Further down, a row with a number or a date is data, even if one of its cells says `sku`.
    possible = {index: row for index, row in rows.items() if index == first_full or not _holds_data(row)}
    scores = {index: reading.header_score(row) for index, row in possible.items()}
    index = max(scores, key=scores.__getitem__)
    if not scores[index] or named is False:
        index = first_full
        if named is None:
            named = usually_named and not _holds_data(rows[index])
        if not named:
            return Header([f"column_{position}" for position, _ in enumerate(rows[index], 1)], index, False, 0)
    names = unguard(pa.array(rows[index], pa.string())).to_pylist()
    return Header(
        [name or f"column_{position}" for position, name in enumerate(names, 1)], index + 1, True, scores[index]
    )


def _holds_data(row: Sequence[str]) -> bool:
    return any(map(_DATUM.fullmatch, row))


def _first_full_row(rows: dict[int, list[str]]) -> int:
    """Return the index of the first row below any title, which is narrower than the table or fills one cell."""
    widths = Counter(map(len, rows.values()))
    width = max(widths, key=lambda width: (widths[width], width))
    usual = [index for index, row in rows.items() if len(row) == width]
    return next((index for index in usual if sum(map(bool, rows[index])) >= min(2, width - 1)), usual[0])


def tidied(blocks: Callable[[], Iterator[Block]], *, guarded: bool) -> Callable[[], Iterator[Block]]:
    """Return the same blocks with trimmed cells, null for empty ones, and no empty rows."""

    def tidy(block: Block) -> Block:
        columns = [without_empty(pc.utf8_trim_whitespace(cells)) for cells in block.columns]
        if guarded:
            columns = [unguard(_without_null_marks(cells)) for cells in columns]
        return replace(block, columns=columns).where(np.logical_or.reduce([present(cells) for cells in columns]))

    return lambda: map(tidy, blocks())


def _without_null_marks(cells: pa.Array) -> pa.Array:
    """Replace the mark by which MySQL and PostgreSQL write a null."""
    return null_where(cells, flags(pc.equal(cells, r"\N"))) if may_hold(cells, b"\\") else cells
