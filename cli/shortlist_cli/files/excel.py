"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile
from zlib import error as ZlibError

import openpyxl

from shortlist.errors import InvalidInputError
from shortlist_cli.files.cells import text_of
from shortlist_cli.files.grid import HEAD_ROWS, Header, find_header, tidied
from shortlist_cli.files.spool import Row, spool
from shortlist_cli.files.table import COLUMNS, Reading, Table, check_width

_EXACT_NUMBERS = 10**15
"""Excel keeps 15 digits, and turns the rest into zeros."""

_DAMAGE = (BadZipFile, ZlibError, ParseError, EOFError, OSError, LookupError, RuntimeError, ValueError, TypeError)
"""openpyxl has no error of its own for a damaged file, and lets through whatever its parts raise."""

_LAST_ROW = 2**20
_ZERO_PADDED = re.compile(r"0{2,}")


def open_workbook(path: Path, name: str, reading: Reading) -> Table:
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # about styles, which are not read
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            with closing(workbook):
                sheet, header = _choose_sheet(workbook, name, reading)
                check_width(name, len(header.columns))
                blocks = spool(_data_rows(sheet, header), header.columns, name, reading)
    except _DAMAGE as error:
        raise InvalidInputError(f"{name} is not a whole Excel workbook ({error}): save it again.") from None
    form = header.described(f"Excel, sheet {sheet.title!r}")
    return Table(name, header.columns, tidied(blocks, guarded=False), form, named=header.named, from_spreadsheet=True)


def _choose_sheet(workbook: Any, name: str, reading: Reading) -> tuple[Any, Header]:
    wanted = reading.options.sheet
    sheets = [sheet for sheet in workbook.worksheets if wanted in (None, sheet.title)]
    if not sheets:
        raise InvalidInputError(f"{name} has no sheet {wanted!r}: choose from {', '.join(workbook.sheetnames)}.")
    tables = [(sheet, header) for sheet in sheets if (header := find_header(_head(sheet), reading))]
    if not tables:
        raise InvalidInputError(f"{name} is empty: export it again.")
    top_score = max(header.score for _, header in tables)
    best = [(sheet, header) for sheet, header in tables if header.score == top_score]
    if len(best) > 1:
        titles = ", ".join(repr(sheet.title) for sheet, _ in best)
        raise InvalidInputError(f"{name} has several sheets that could be meant ({titles}): name one with --sheet.")
    return best[0]


def _head(sheet: Any) -> list[list[str]]:
    rows = list(islice(_rows(sheet), HEAD_ROWS))
    filled = (place for row in rows for place, cell in enumerate(row, 1) if cell)
    width = min(max(filled, default=0), COLUMNS + 1)
    return [(row + [""] * width)[:width] for row in rows]


def _data_rows(sheet: Any, header: Header) -> Iterator[Row]:
    for number, cells in islice(enumerate(_rows(sheet), 1), header.rows_above_data, _LAST_ROW):
        if cells:
            yield number, cells[: len(header.columns)]


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state a size that is too small, and the rows past it would be lost
    return ([_text(cell) for cell in row] for row in sheet.iter_rows())


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, int | float) and not isinstance(value, bool):
        if abs(value) >= _EXACT_NUMBERS:
            return f"{value:.16e}"
        if value % 1 == 0 and _ZERO_PADDED.fullmatch(cell.number_format):
            return f"{int(value):0{len(cell.number_format)}}"
    return text_of(value) or ""
