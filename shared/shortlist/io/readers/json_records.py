"""JSON Lines, and JSON arrays of objects."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TextIO

from shortlist.errors import InvalidInputError
from shortlist.io.readers.cells import text_of
from shortlist.io.readers.spool import Row, spool
from shortlist.io.readers.table import MAX_ROW_BYTES, BrokenRow, ReadOptions, Table, check_width, row_too_long
from shortlist.io.readers.text import TextFile

_BETWEEN_RECORDS = re.compile(r"(?:[\s,\[\]]+|(?://|```)[^\r\n]*)*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_TRAILING_COMMA = re.compile(r",\s*\}\s*$")
_FIRST_RECORD = re.compile(_BETWEEN_RECORDS.pattern + r'+\{\s*"')
_DECODER = json.JSONDecoder(strict=False)


def looks_like_json(file: TextFile) -> bool:
    with file.open() as stream:
        return bool(_FIRST_RECORD.match(stream.read(4096)))


def open_json(file: TextFile, reading: ReadOptions) -> Table:
    columns: list[str] = []
    blocks = spool(_rows(file, columns), columns, file.name, reading)
    if not columns:
        broken = next(blocks()).broken
        raise InvalidInputError(
            f"{file.name}, row 1, {broken[0].problem}." if broken else f"{file.name} is empty: export it again."
        )
    return Table(file.name, columns, blocks, file.form("JSON"), sparse=True)


def _rows(file: TextFile, columns: list[str]) -> Iterator[Row | BrokenRow]:
    """Yield the records as rows, and add each new key to `columns`."""
    known: set[str] = set()
    with file.open() as stream:
        for number, record in enumerate(_unwrapped(_values(stream, file.name)), 1):
            if isinstance(record, BrokenRow):
                yield record
            elif not isinstance(record, dict):
                yield BrokenRow(number, json.dumps(record), "is not a JSON object: write each row as {...}")
            else:
                cells = dict(_flattened(record))
                if not known.issuperset(cells):
                    columns += [name for name in cells if name not in known]
                    known.update(cells)
                    check_width(file.name, len(columns))
                yield number, [cells.get(name) for name in columns]


def _values(stream: TextIO, name: str) -> Iterator[Any]:
    """Yield the values of an array or of lines, through a window that always holds the longest row allowed."""
    window, position, number, ended, depth = "", 0, 0, False, 0
    while True:
        if not ended and len(window) - position <= MAX_ROW_BYTES:
            more = stream.read(2 * MAX_ROW_BYTES)
            window, position, ended = window[position:] + more, 0, not more
        elif gap := _match(_BETWEEN_RECORDS, window, position):
            position += len(gap)
            depth += 0 if "//" in gap else gap.count("[") - gap.count("]")
        elif position < len(window):
            number += 1
            value, position = _value_at(window, position, name, number)
            yield value
        elif depth > 0:
            raise InvalidInputError(f"{name} ends before its JSON array does", "export it again, to the end.")
        else:
            return


def _value_at(window: str, position: int, name: str, number: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(window, position)
    except (ValueError, RecursionError) as error:
        line = _match(_REST_OF_LINE, window, position)
        if max(len(line), getattr(error, "pos", 0) - position) > MAX_ROW_BYTES:
            raise row_too_long(name, number) from None
        try:
            return json.loads(_TRAILING_COMMA.sub("}", line)), position + len(line)
        except (ValueError, RecursionError):
            reason = getattr(error, "msg", "too deep or too long")
            return BrokenRow(number, line, f"is not valid JSON ({reason}): correct it"), position + len(line)


def _match(pattern: re.Pattern[str], text: str, position: int) -> str:
    found = pattern.match(text, position)
    return found[0] if found else ""


def _unwrapped(values: Iterator[Any]) -> Iterator[Any]:
    """Return the rows inside a file that is just `{"events": [...]}`, or Rekko's `{"users": [1, 2]}`."""
    first = list(islice(values, 2))
    if len(first) == 1 and isinstance(first[0], dict):
        lists = {key: rows for key, rows in first[0].items() if isinstance(rows, list) and rows}
        if len(lists) == 1:
            [(key, rows)] = lists.items()
            if len(first[0]) == 1 or isinstance(rows[0], dict):
                return (row if isinstance(row, dict) else {key: row} for row in rows)
    return chain(first, values)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, text_of(value) or ""
