"""Small operations on a column of cells."""

import json
import math
import unicodedata
from datetime import date, datetime, time
from decimal import Decimal
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.numeric.arrays import Flags

_MISSING = pa.array(
    [
        "",
        "-",
        "\N{EN DASH}",
        "\N{EM DASH}",
        "?",
        "na",
        "n/a",
        "#n/a",
        "nan",
        "nat",
        "null",
        "none",
        "<na>",
        "0000-00-00",
        "0000-00-00 00:00:00",
    ]
)
"""What people and programs write for a number or a date that they lack. In an id, these are just text."""

_EXACT_FLOATS = 2**53


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type))


def is_numeric(cells: pa.Array) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def flags(mask: pa.Array) -> Flags:
    """Return a mask for numpy, in which null is false."""
    return np.asarray(mask.fill_null(False).to_numpy(zero_copy_only=False), dtype=np.bool_)


def present(cells: pa.Array) -> Flags:
    return flags(cells.is_valid()) if cells.null_count else np.ones(len(cells), dtype=np.bool_)


def matches(cells: pa.Array, pattern: str) -> Flags:
    return flags(pc.match_substring_regex(cells, pattern))


def may_hold(cells: pa.Array, *pieces: bytes) -> bool:
    """Return whether the raw bytes hold any of the pieces, which spares clean columns a far slower match."""
    data = cells.buffers()[2]
    raw = data.to_pybytes() if data else b""
    return any(piece in raw for piece in pieces)


def null_where(cells: pa.Array, mask: Flags) -> pa.Array:
    return pc.if_else(pa.array(mask), pa.scalar(None, cells.type), cells) if mask.any() else cells


def without_empty(cells: pa.Array) -> pa.Array:
    lengths = pc.binary_length(cells)
    return null_where(cells, flags(pc.equal(lengths, 0))) if pc.min(lengths).as_py() == 0 else cells


def normalized(cells: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    """Return the text in a Unicode normal form.

    macOS writes an accent as a character of its own, and a word would not equal itself.
    """
    if _is_ascii(cells):
        return cells
    # Not Arrow's own kernel: in some of the releases that we support, it takes accents apart and never joins them.
    distinct = cells.dictionary_encode()
    texts = [unicodedata.normalize(form, text) for text in distinct.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(distinct.indices)


def _is_ascii(cells: pa.Array) -> bool:
    return bool(pc.all(pc.string_is_ascii(cells), min_count=0).as_py())


def without_missing(cells: pa.Array) -> pa.Array:
    """Return text that should hold a number or a date, with plain digits and spaces, and with null for `n/a`."""
    if not _is_ascii(cells):
        # In its compatibility form a superscript is a digit, and 10 squared would read as 102.
        plain = pc.replace_substring_regex(cells, r"(\d)(\p{No})", r"\1^\2")
        cells = normalized(plain, "NFKC")
    cells = pc.utf8_trim_whitespace(cells)
    return null_where(cells, flags(pc.is_in(pc.ascii_lower(cells), _MISSING)))


def as_text(cells: pa.Array) -> pa.Array:
    """Return any column as text, with null for an empty cell."""
    if is_text(cells):
        return without_empty(cells)
    if pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type) or pa.types.is_null(cells.type):
        return cells.cast(pa.string())
    if pa.types.is_nested(cells.type):
        return pa.array(map(text_of, cells.to_pylist()), pa.string())
    distinct = cells.dictionary_encode()
    return pa.array(map(text_of, distinct.dictionary.to_pylist()), pa.string()).take(distinct.indices)


def text_of(cell: object) -> str | None:
    """Return one spelling for a typed cell, so that 7, 7.0 and "7" are one value whatever the format."""
    match cell:
        case None | str():
            return cell
        case bool():
            return str(cell).lower()
        case float() if math.isnan(cell):
            return None
        case float() if cell.is_integer():
            return str(int(cell)) if abs(cell) < _EXACT_FLOATS else f"{cell:.16e}"
        case Decimal() if cell.is_finite():
            return str(int(cell)) if cell == cell.to_integral_value() else f"{cell:f}".rstrip("0")
        case datetime() | date() | time():
            return cell.isoformat()
        case bytes() | memoryview():
            return cell.hex()
        case list() | tuple() | dict():
            return json.dumps(cell, ensure_ascii=False, default=text_of)
    return str(cell)
