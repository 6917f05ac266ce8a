"""The one shape in which every format is read: named columns, a block of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from shortlist.data.records import Kind
from shortlist.errors import InvalidInputError
from shortlist.numeric.arrays import Array, Flags
from shortlist.settings.importing import ImportSettings
from shortlist.settings.s3 import S3Settings

MAX_ROW_BYTES = 4 * 2**20
"""The longest row of a file. It is far past what a row may store, and bounds the memory that a parser needs."""

MAX_COLUMNS = 2_000
"""A wider table is a matrix or a mistake."""

BLOCK_ROWS = 65_536
"""Enough rows that Python's share of the work on a block is small."""


_DECLARED_KINDS: dict[str, Kind] = {
    **{kind.value: kind for kind in Kind},
    "token": Kind.CATEGORY,  # these three are RecBole's
    "token_seq": Kind.TAGS,
    "float": Kind.NUMBER,
}


def split_kind(column: str) -> tuple[str, Kind | None]:
    """Split a heading such as `price:number` into the name and the kind that it declares."""
    name, _, kind = column.rpartition(":")
    return (name, _DECLARED_KINDS[kind]) if name and kind in _DECLARED_KINDS else (column, None)


class BrokenRow(NamedTuple):
    """A row that could not be split into the table's columns."""

    number: int
    text: str
    problem: str


@dataclass(frozen=True)
class Block:
    numbers: Array
    """Each row's number in the file, as a spreadsheet shows it."""
    columns: Sequence[pa.Array]
    broken: Sequence[BrokenRow] = ()
    done: float = 0.0
    """The share of the file that has been read."""

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, keep: Flags) -> "Block":
        if keep.all():
            return self
        mask = pa.array(keep)
        return Block(self.numbers[keep], [column.filter(mask) for column in self.columns], self.broken, self.done)


@dataclass(frozen=True)
class Table:
    name: str
    """What messages call it."""
    columns: Sequence[str]
    blocks: Callable[[], Iterator[Block]]
    """Reads from the top each time, so that a format can be settled for a whole column."""
    form: str
    """How it was read, for the summary."""
    named: bool = True
    """Whether the file names its columns."""
    from_spreadsheet: bool = False
    """Whether the last row may hold totals."""
    point_is_decimal: bool = True
    """False where the dialect is common in countries that write a thousand as `1.000`."""
    sparse: bool = False
    """Whether a null means that the row does not name the field, while empty text clears it."""
    kinds: dict[str, Kind] = field(default_factory=dict)
    """The kinds that the file itself declares, by column."""


@dataclass(frozen=True)
class TableColumn:
    table: Table
    position: int

    @property
    def name(self) -> str:
        return self.table.columns[self.position]

    @property
    def declared_kind(self) -> Kind | None:
        return self.table.kinds.get(self.name) or split_kind(self.name)[1]

    def of(self, block: Block) -> pa.Array:
        return block.columns[self.position]

    def chunks(self) -> Iterator[pa.Array]:
        """Yield the whole column, without its nulls."""
        for block in self.table.blocks():
            if len(cells := pc.drop_null(self.of(block))):
                yield cells

    def __str__(self) -> str:
        return f"{self.table.name}, column {self.name!r}"


class Parsed(NamedTuple):
    """A column's cells as values, with null for those that are empty or wrong."""

    values: pa.Array
    wrong: Flags | None = None
    problem: str = ""
    """What is wrong with those cells, and how to mend it: the end of a sentence that starts with the cell."""


@dataclass(frozen=True)
class ReadOptions:
    """What a reader needs besides the file."""

    options: ImportSettings
    header_score: Callable[[Sequence[str]], int]
    """How many of the wanted columns a row would name, if it were the header."""
    scratch: Path
    """A private folder that lasts as long as the tables are in use."""
    s3: S3Settings = field(default_factory=S3Settings)


def row_too_long(name: str, number: int | None = None) -> InvalidInputError:
    where = f"{name} has a row that" if number is None else f"{name}, row {number},"
    return InvalidInputError(
        f"{where} is longer than the limit of {MAX_ROW_BYTES // 2**20} MiB",
        "shorten it, or close the quote that it opens.",
    )


def check_width(name: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InvalidInputError(
            f"{name} has over {MAX_COLUMNS:,} columns, which is the limit", "export only those you need."
        )
