"""Excel workbooks."""

import re
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile
from zlib import error as ZlibError

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell

from shortlist.errors import InvalidInputError, option
from shortlist.io.readers.cells import text_of
from shortlist.io.readers.grid import HEAD_ROWS, Header, find_header, tidied
from shortlist.io.readers.spool import Row, spool
from shortlist.io.readers.table import MAX_COLUMNS, ReadOptions, Table, check_width

_EXACT_NUMBERS = 10**15
"""Excel keeps 15 digits, and turns the rest into zeros."""

_DAMAGE = (BadZipFile, ZlibError, ParseError, EOFError, OSError, LookupError, RuntimeError, ValueError, TypeError)
"""openpyxl has no error of its own for a damaged file, and lets through whatever its parts raise."""

_LAST_ROW = 2**20
_ZERO_PADDED = re.compile(r"0{2,}")

_Cells = tuple[int, Sequence[Any]]
"""A row's number, and openpyxl's cells."""


def open_workbook(path: Path, name: str, reading: ReadOptions) -> Table:
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about styles, which are not read
            path.open("rb") as file,
            closing(_workbook(file, results=True)) as workbook,
        ):
            sheet, header = _choose_sheet(workbook, name, reading)
            check_width(name, len(header.columns))
            with closing(_formula_rows(path, sheet.title)) as formulas:
                blocks = spool(_data_rows(sheet, header, formulas, name), header.columns, name, reading)
    except _DAMAGE as error:
        raise InvalidInputError(f"{name} is not a whole Excel workbook ({error})", "save it again.") from None
    form = header.described(f"Excel, sheet {sheet.title!r}")
    return Table(name, header.columns, tidied(blocks, guarded=False), form, named=header.named, from_spreadsheet=True)


def _workbook(file: BinaryIO, *, results: bool) -> Any:
    """Open a workbook. openpyxl gives either the formulas or their saved results, never both."""
    return openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)


def _choose_sheet(workbook: Any, name: str, reading: ReadOptions) -> tuple[Any, Header]:
    wanted = reading.options.sheet
    sheets = [sheet for sheet in workbook.worksheets if wanted in (None, sheet.title)]
    if not sheets:
        raise InvalidInputError(f"{name} has no sheet {wanted!r}", f"choose from {', '.join(workbook.sheetnames)}.")
    tables = [(sheet, header) for sheet in sheets if (header := find_header(_head(sheet), reading))]
    if not tables:
        raise InvalidInputError(f"{name} is empty", "export it again.")
    top_score = max(header.score for _, header in tables)
    best = [(sheet, header) for sheet, header in tables if header.score == top_score]
    if len(best) > 1:
        titles = ", ".join(repr(sheet.title) for sheet, _ in best)
        raise InvalidInputError(
            f"{name} has several sheets that could be meant ({titles})", f"name one with {option('sheet')}."
        )
    return best[0]


def _head(sheet: Any) -> list[list[str]]:
    rows = [list(map(_text, row)) for _, row in islice(_rows(sheet), HEAD_ROWS)]
    filled = (position for row in rows for position, cell in enumerate(row, 1) if cell)
    width = min(max(filled, default=0), MAX_COLUMNS + 1)
    return [(row + [""] * width)[:width] for row in rows]


def _data_rows(sheet: Any, header: Header, formulas: Iterator[_Cells], name: str) -> Iterator[Row]:
    for number, row in islice(_rows(sheet), header.rows_above_data, _LAST_ROW):
        cells = row[: len(header.columns)]
        if blanks := [position for position, cell in enumerate(cells) if _may_lack_a_result(cell)]:
            written = next(cells for at, cells in formulas if at == number)
            _refuse_formulas([written[position] for position in blanks], name)
        if cells:
            yield number, list(map(_text, cells))


def _may_lack_a_result(cell: Any) -> bool:
    """Return whether a cell may be a formula with no saved result.

    A blank cell with a style looks the same. A formula whose result is the empty text has the type `str`.
    """
    return isinstance(cell, ReadOnlyCell) and cell.value is None and cell.data_type != "str"


def _refuse_formulas(cells: Sequence[Any], name: str) -> None:
    for cell in cells:
        if cell.data_type == "f":
            raise InvalidInputError(
                f"{name}, cell {cell.coordinate}, holds a formula with no saved result",
                "open the workbook in Excel or LibreOffice, and save it again.",
            )


def _formula_rows(path: Path, title: str) -> Generator[_Cells, None, None]:
    """Yield a second reading of the sheet, which goes only as far as it is asked."""
    with path.open("rb") as file, closing(_workbook(file, results=False)) as workbook:
        yield from _rows(workbook[title])


def _rows(sheet: Any) -> Iterator[_Cells]:
    sheet.reset_dimensions()  # some programs state a size that is too small, and the rows past it would be lost
    return enumerate(sheet.iter_rows(), 1)


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool):
        if abs(value) >= _EXACT_NUMBERS:
            return f"{value:.16e}"
        if value % 1 == 0 and _ZERO_PADDED.fullmatch(cell.number_format):
            return f"{int(value):0{len(cell.number_format)}}"
    return text_of(value) or ""
