"""Cells that hold a list: `Drama|War`, `["Drama", "War"]`, `['Drama', 'War']` or `{Drama,War}`."""

import ast
import csv
import json
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from shortlist.io.readers.cells import text_of
from shortlist.io.readers.csv_rows import next_csv_row

SEPARATORS = "|;,"


def as_list(cell: str) -> list[str] | None:
    """Return the entries of a list that JSON, Python or PostgreSQL wrote; None for any other text."""
    if cell[:1] + cell[-1:] == "[]":
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(entries := parse(cell), list):
                    return [_entry(entry) for entry in entries]
    elif cell[:1] + cell[-1:] == "{}" and '":' not in cell:
        with suppress(csv.Error):
            return next_csv_row(csv.reader([cell[1:-1]], escapechar="\\")) or []
    return None


def _entry(entry: object) -> str:
    """Return a list's entry as text. Catalogues often list objects such as `{"id": 18, "name": "Drama"}`."""
    return text_of(entry.get("name", entry) if isinstance(entry, dict) else entry) or ""


def find_separator(cells: Sequence[str]) -> str | None:
    return next((mark for mark in SEPARATORS if any(mark in cell for cell in cells)), None)


def split_tags(cell: str, separator: str | None) -> list[str]:
    entries = as_list(cell)
    if entries is None:
        entries = [entry.strip() for entry in (cell.split(separator) if separator else [cell])]
    return list(dict.fromkeys(unicodedata.normalize("NFC", entry) for entry in entries if entry))
