"""Reads long cells with Python's `csv`, whose limit on a cell is one for the whole process."""

import csv
from collections.abc import Iterator

from shortlist.io.readers.table import MAX_ROW_BYTES


def next_csv_row(reader: Iterator[list[str]]) -> list[str] | None:
    """Return the reader's next row, or None at its end. The program's own limit is put back afterwards."""
    usual = csv.field_size_limit(MAX_ROW_BYTES)
    try:
        return next(reader, None)
    finally:
        csv.field_size_limit(usual)
