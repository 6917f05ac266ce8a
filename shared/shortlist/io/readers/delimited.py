"""CSV, TSV and `::`-separated text."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from shortlist.errors import InvalidInputError
from shortlist.io.readers.cells import may_hold
from shortlist.io.readers.csv_rows import next_csv_row
from shortlist.io.readers.grid import HEAD_ROWS, Header, find_header, is_blank, tidied
from shortlist.io.readers.spool import Row, spool
from shortlist.io.readers.table import MAX_ROW_BYTES, Block, BrokenRow, ReadOptions, Table, check_width, row_too_long
from shortlist.io.readers.text import TextFile

_FORMS = {
    "::": "text with :: between columns",
    "\t": "TSV",
    ",": "CSV",
    ";": "CSV with semicolons",
    "|": "CSV with bars",
}
"""Of two separators that fit as well, the earlier is less likely to be there by chance."""


def open_delimited(file: TextFile, reading: ReadOptions) -> Table:
    dialect = _find_dialect(file, reading)
    header = dialect.header
    check_width(file.name, len(header.columns))
    blocks = dialect.blocks if dialect.suits_arrow() else spool(dialect.rows(), header.columns, file.name, reading)
    form = file.form(_FORMS.get(dialect.separator, f"text with {dialect.separator!r} between columns"))
    return Table(
        file.name,
        header.columns,
        tidied(blocks, guarded=True),
        header.described(form),
        named=header.named,
        from_spreadsheet=header.named,
        point_is_decimal=dialect.separator not in (";", "\t"),
    )


def _find_dialect(file: TextFile, reading: ReadOptions) -> "_Dialect":
    top = _top_lines(file)
    dialects = []
    for separator in [reading.options.separator] if reading.options.separator else _FORMS:
        head = list(islice(_split(iter(top), separator, file.name), HEAD_ROWS))
        header = find_header(head, reading, usually_named=separator != "::")
        # A single column fits every separator, and is read by one that knows quotes.
        if header and (separator != "::" or len(header.columns) > 1 or reading.options.separator):
            dialects.append(_Dialect(file, separator, header, head, top))
    if not dialects:
        raise InvalidInputError(f"{file.name} is empty", "export it again.")
    return max(dialects, key=_Dialect.fit)


def _top_lines(file: TextFile) -> list[str]:
    lines, size = [], 0
    for line in islice(file.lines(), 10 * HEAD_ROWS):
        if (size := size + len(line)) > MAX_ROW_BYTES:
            break
        lines.append(line)
    return lines


def _split(lines: Iterator[str], separator: str, name: str) -> Iterator[list[str]]:
    if len(separator) > 1:
        yield from (line.rstrip("\r\n").split(separator) for line in lines)
        return
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        while (row := next_csv_row(reader)) is not None:
            yield row
    except csv.Error:
        raise row_too_long(name) from None


@dataclass
class _Dialect:
    file: TextFile
    separator: str
    header: Header
    head: Sequence[Sequence[str]]
    top_lines: Sequence[str]

    @property
    def width(self) -> int:
        return len(self.header.columns)

    def fit(self) -> tuple[int, bool, float]:
        widths = [len(row) for row in self.head[self.header.rows_above_data :] if not is_blank(row)]
        return self.header.score, self.width > 1, widths.count(self.width) / len(widths) if widths else 1.0

    def suits_arrow(self) -> bool:
        """Return whether Arrow can parse the file.

        Arrow knows neither a longer separator, nor a quote after padding, nor spare cells at the end of a row.
        """
        if len(self.separator) > 1 or self.separator == " ":
            return False
        above, below = self.head[: self.header.rows_above_data], self.head[self.header.rows_above_data :]
        if any("\n" in cell or "\r" in cell for row in above for cell in row):
            return False
        padded = f"{self.separator} "
        if any(padded in line for line in self.top_lines[: len(above) + 1]) or any(
            f'{padded}"' in line for line in self.top_lines
        ):
            return False
        return max(map(len, below), default=0) == self.width

    def rows(self) -> Iterator[Row | BrokenRow]:
        numbered = enumerate(_split(self.file.lines(), self.separator, self.file.name), 1)
        for number, cells in islice(numbered, self.header.rows_above_data, None):
            if any("\n" in cell or "\r" in cell for cell in cells):
                self.check_quotes()
            if len(cells) >= self.width and is_blank(cells[self.width :]):
                yield number, cells[: self.width]
            elif not is_blank(cells):
                yield self._broken(number, self.separator.join(cells), len(cells))

    def blocks(self) -> Iterator[Block]:
        ragged: list[pyarrow.csv.InvalidRow] = []
        number, size = self.header.rows_above_data + 1, self.file.path.stat().st_size
        for index, batch in enumerate(self._batches(ragged), 1):
            if any(may_hold(cells, b"\n", b"\r") for cells in batch.columns):
                self.check_quotes()
            numbers = np.arange(number, number + len(batch) + len(ragged))
            if ragged:
                numbers = numbers[~np.isin(numbers, [row.number for row in ragged])][: len(batch)]
            number = int(numbers[-1]) + 1 if len(numbers) else number
            passed = [row for row in ragged if row.number < number]
            del ragged[: len(passed)]
            yield Block(numbers, batch.columns, self._not_blank(passed), min(1.0, index * MAX_ROW_BYTES / size))
        if ragged:
            nothing = [pa.array([], pa.string())] * self.width
            yield Block(np.arange(0), nothing, self._not_blank(ragged), 1.0)

    def _batches(self, ragged: list[pyarrow.csv.InvalidRow]) -> Iterator[pa.RecordBatch]:
        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            ragged.append(row)
            return "skip"

        names = [str(position) for position in range(self.width)]
        # Arrow numbers the rows only on one thread, and only if it is told to keep the empty ones.
        read = pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=MAX_ROW_BYTES,
            skip_rows=self.header.rows_above_data,
            column_names=names,
            encoding="utf8" if self.file.is_utf8 else self.file.encoding,
        )
        parse = pyarrow.csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        )
        convert = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        try:
            with pyarrow.csv.open_csv(pa.OSFile(str(self.file.path)), read, parse, convert) as reader:
                yield from reader
        except (pa.ArrowInvalid, UnicodeError) as error:
            if isinstance(error, UnicodeError) or "UTF8" in str(error):
                raise self.file.undecodable() from None
            self.check_quotes()
            raise row_too_long(self.file.name) from None

    def _not_blank(self, ragged: Sequence[pyarrow.csv.InvalidRow]) -> list[BrokenRow]:
        if any("\n" in row.text or "\r" in row.text for row in ragged):
            self.check_quotes()
        filled = (row for row in ragged if not is_blank(row.text.split(self.separator)))
        return [self._broken(row.number, row.text, row.actual_columns) for row in filled]

    def _broken(self, number: int, text: str, width: int) -> BrokenRow:
        hint = f"put quotes round a cell that holds {self.separator!r}" if width > self.width else "complete the row"
        return BrokenRow(number, text, f"has {width} cells where the table has {self.width}: {hint}")

    def check_quotes(self) -> None:
        """Refuse an unclosed quote. A stray quote swallows the rows that follow it, and neither parser minds."""
        if self._stray_quote:
            raise InvalidInputError(
                f"{self.file.name}, line {self._stray_quote}, opens a quote that is not closed at the end of a cell",
                "close it, and write a quote inside a cell twice.",
            )

    @cached_property
    def _stray_quote(self) -> int | None:
        if len(self.separator) > 1:
            return None
        reader = csv.reader(self.file.lines(), delimiter=self.separator, skipinitialspace=True, strict=True)
        while True:
            first_line = reader.line_num + 1
            try:
                if next_csv_row(reader) is None:
                    return None
            except csv.Error as error:
                if reader.line_num > first_line or "end of data" in str(error):
                    return first_line
