"""Numbers as people write them: with either decimal mark, with grouped thousands, with a unit."""

from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from shortlist.errors import InvalidInputError, option
from shortlist.io.readers.cells import (
    as_text,
    flags,
    is_numeric,
    matches,
    may_hold,
    null_where,
    present,
    without_missing,
)
from shortlist.io.readers.table import Parsed, TableColumn
from shortlist.settings.importing import ImportSettings

_MARKS = {"point": ".", "comma": ","}
_WITH_UNIT = (
    r"^(?P<sign>[-+]?)(?P<before>(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF)?) ?"
    r"(?P<digits>[-+]?[.,]?\d(?:[\d.,' ]*\d)?[.,]?(?:[eE][-+]?\d+)?)(?P<after> ?[\p{Sc}%]| \pL{1,8}\.?|)$"
)


def _pattern(mark: str) -> str:
    group = "[,' ]" if mark == "." else "[.' ]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}"
    return rf"^[-+]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"


def _split_unit(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return the figure and the unit of each cell; null where it holds no figure."""
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    parts = pc.extract_regex(pc.replace_substring(cells, "\N{RIGHT SINGLE QUOTATION MARK}", "'"), _WITH_UNIT)
    sign, before, digits, after = parts.flatten()
    unit = pc.utf8_trim_whitespace(pc.binary_join_element_wise(before, after, ""))
    return pc.binary_join_element_wise(sign, digits, ""), unit


def _usual_unit(units: pa.Array) -> str:
    counts = pc.value_counts(pc.drop_null(units)).to_pylist()
    named = [count for count in counts if count["values"]]
    return str(max(named, key=lambda count: count["counts"])["values"]) if named else ""


def share_of_numbers(cells: pa.Array) -> float:
    """Return the share of these texts, none of them null, that are numbers in one unit."""
    figures, units = _split_unit(cells)
    numbers = matches(figures, _pattern(".")) | matches(figures, _pattern(","))
    return float((numbers & flags(pc.is_in(units, pa.array(["", _usual_unit(units)])))).mean())


class NumberReader:
    """The decimal mark and the unit are settled for the whole column, when the first cell needs them."""

    def __init__(self, column: TableColumn, options: ImportSettings) -> None:
        self.column = column
        self.remark = ""
        self._options = options

    def read(self, cells: pa.Array) -> Parsed:
        if cells.type == pa.float32():
            return _finite(cells.cast(pa.string()).cast(pa.float64()))  # so that 0.1 is not 0.10000000149
        if is_numeric(cells):
            return _finite(cells.cast(pa.float64(), safe=False))
        cells = as_text(cells)
        try:
            plain = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            return self._read_written(without_missing(cells))
        if may_hold(cells, b".") and self._mark != ".":
            return self._read_written(without_missing(cells))
        return _finite(plain)

    def _read_written(self, cells: pa.Array) -> Parsed:
        figures, units = _split_unit(cells)
        mark = self._mark if may_hold(figures, b".", b",") else "."
        unit = self._unit if flags(pc.not_equal(units, "")).any() else ""
        readable = matches(figures, _pattern(mark)) & flags(pc.is_in(units, pa.array(["", unit])))
        bare = pc.replace_substring_regex(null_where(figures, ~readable), rf"[^-+\deE{mark}]", "")
        numbers = _finite(pc.replace_substring(bare, mark, ".").cast(pa.float64())).values
        self.remark = ", ".join(filter(None, ["decimal commas" if mark == "," else "", unit and f"in {unit}"]))
        problem = f"is not a number like {f'12{mark}5 {unit}'.strip()}: correct it, or empty the cell"
        return Parsed(numbers, present(cells) & ~present(numbers), problem)

    @cached_property
    def _unit(self) -> str:
        units = (_usual_unit(_split_unit(without_missing(as_text(cells)))[1]) for cells in self.column.chunks())
        return next(filter(None, units), "")

    @cached_property
    def _mark(self) -> str:
        """Return the decimal mark.

        The column's own evidence comes first, since one option has to serve all the files of an import.
        """
        doubtful, marks = None, "," if self.column.table.point_is_decimal else "[.,]"
        for cells in self.column.chunks():
            written = without_missing(as_text(pc.unique(cells)))
            figures = _split_unit(written)[0]
            point, comma = matches(figures, _pattern(".")), matches(figures, _pattern(","))
            if (point != comma).any():
                return "." if point.sum() >= comma.sum() else ","
            if doubtful is None and (either := point & matches(figures, marks)).any():
                doubtful = written[int(either.argmax())].as_py()
        if self._options.decimal:
            return _MARKS[self._options.decimal]
        if doubtful is None:
            return "."
        raise InvalidInputError(
            f"{self.column}: nothing shows whether {doubtful!r} has a fraction or grouped thousands",
            f"say which is the decimal mark with {option('decimal', 'point')} or {option('decimal', 'comma')}.",
        )


def _finite(numbers: pa.Array) -> Parsed:
    """Return the finite numbers. NaN stands for a missing number, while an infinity comes of a fault."""
    infinite = flags(pc.is_inf(numbers))
    values = null_where(numbers, infinite | flags(pc.is_nan(numbers)))
    return Parsed(values, infinite, "is not a finite number: correct it, or empty the cell")
