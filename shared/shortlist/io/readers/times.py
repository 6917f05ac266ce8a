"""A column of times. Its format is settled once, and a cell in another format is wrong."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.data.times import DAY, SECOND
from shortlist.errors import InvalidInputError, option
from shortlist.io.readers.cells import as_text, flags, matches, null_where, present, without_missing
from shortlist.io.readers.dates import COMPACT, ISO, LAYOUTS, PARTIAL, Layout
from shortlist.io.readers.table import Parsed, TableColumn
from shortlist.numeric.arrays import Flags
from shortlist.settings.importing import ImportSettings, TimeUnit

_SAMPLE_CELLS = 1_000
_NUMBER = r"^-?\d+([.,]\d*)?([eE][-+]?\d+)?$"
_FIRST, _LAST = -62_135_510_400 * SECOND, 253_402_300_800 * SECOND - 1
"""The years 1 to 9999."""


@dataclass(frozen=True)
class Scale:
    """Time as a count of units from an origin."""

    name: str
    unit: float
    least: float
    most: float
    """Counts outside these bounds suggest another scale."""
    origin: int = 0
    local: bool = False
    step: int = 1
    """Times are rounded to this, where the count is a float that holds no more."""


_SCALES: dict[TimeUnit, Scale] = {
    "s": Scale("seconds since 1970", SECOND, 1e8, 1e11),
    "ms": Scale("milliseconds since 1970", 1_000, 1e11, 1e14),
    "us": Scale("microseconds since 1970", 1, 1e14, 1e17),
    "ns": Scale("nanoseconds since 1970", 0.001, 1e17, 9e18),
    "excel": Scale("Excel dates", DAY, 10_000, 80_000, origin=-25_569 * DAY, local=True, step=SECOND),
    # The challenge does not say what its unit is. At six seconds its log spans six months, as the thesis describes.
    "rekko": Scale("Rekko's units, taken as 6 s each from 2010", 6 * SECOND, 0, 0, origin=14_610 * DAY),
}


def share_of_dates(cells: pa.Array) -> float:
    """Return the share of these texts, none of them null, that are dates in one layout."""
    sample = cells[:: max(1, len(cells) // _SAMPLE_CELLS)]
    return max(float(layout.parse(sample)[1].mean()) for layout in LAYOUTS if layout is not COMPACT)


def parse_moment(text: str, what: str, timezone: str) -> int:
    """Return an option's time in microseconds since 1970."""
    moments, readable, zoned = ISO.parse(pa.array([text.strip()]))
    if not readable[0]:
        raise InvalidInputError(f"{what} {text} is not a time", "write it as 2026-03-31 or 2026-03-31T09:15:00Z.")
    return int(moments[0] if zoned[0] else _from_local(pa.array(moments), timezone)[0].as_py())


class TimeReader:
    """Reads a column as whole microseconds since 1970."""

    def __init__(self, column: TableColumn, options: ImportSettings, *, of_events: bool = False) -> None:
        self.column = column
        self._options = options
        self._of_events = of_events
        self._remarks: dict[str, None] = {}

    @property
    def remark(self) -> str:
        return ", ".join(self._remarks)

    def read(self, cells: pa.Array) -> Parsed:
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            return self._read_typed(cells)
        if cells.null_count == len(cells) or (form := self._format) is None:
            return Parsed(pa.nulls(len(cells), pa.int64()))
        self._remarks[form.name] = None
        if isinstance(form, Scale):
            return self._read_counts(cells, form)
        cells = as_text(cells)
        if form is ISO:
            for zone in ("UTC", None):
                with suppress(pa.ArrowInvalid):
                    cells[:1].cast(pa.timestamp("us", zone))  # a cast that fails is slow to do so on a whole block
                    return self._read_typed(cells.cast(pa.timestamp("us", zone)))
        return self._read_written(without_missing(cells), form)

    def _read_typed(self, cells: pa.Array) -> Parsed:
        zone = getattr(cells.type, "tz", None)
        moments = cells.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
        wrong = flags(pc.or_(pc.less(moments, _FIRST), pc.greater(moments, _LAST)))
        moments = null_where(moments, wrong)
        return Parsed(moments if zone else self._local(moments), wrong, "is outside the years 1 to 9999: correct it")

    def _read_written(self, cells: pa.Array, layout: Layout) -> Parsed:
        distinct = cells.dictionary_encode()
        counts, readable, zoned = layout.parse(distinct.dictionary)
        moments = pa.array(np.clip(counts, _FIRST, _LAST), mask=~readable)
        if (readable & ~zoned).any():
            moments = pc.if_else(pa.array(zoned), moments, self._local(moments))
        return _parsed(moments.take(distinct.indices), present(cells), layout.name)

    def _read_counts(self, cells: pa.Array, scale: Scale) -> Parsed:
        counts, filled = _counts(cells)
        numbers = counts.fill_null(0).to_numpy()
        rough = numbers.astype(np.float64) * scale.unit + scale.origin
        readable = present(counts) & (rough >= _FIRST) & (rough <= _LAST)
        if self._of_events and not self._options.time_unit:
            readable &= numbers >= scale.least
        numbers = np.where(readable, numbers, 0)
        whole = np.floor(numbers).astype(np.int64) if numbers.dtype.kind == "f" else numbers
        micros = whole * int(scale.unit) if scale.unit >= 1 else whole // round(1 / scale.unit)
        micros += np.rint((numbers - whole) * scale.unit / scale.step).astype(np.int64) * scale.step
        moments = pa.array(micros + scale.origin, mask=~readable)
        return _parsed(self._local(moments) if scale.local else moments, filled, scale.name)

    def _local(self, moments: pa.Array) -> pa.Array:
        self._remarks[f"taken as {self._options.timezone}"] = None
        return _from_local(moments, self._options.timezone)

    @cached_property
    def _format(self) -> Scale | Layout | None:
        samples = (pc.drop_null(without_missing(as_text(cells))) for cells in self.column.chunks())
        sample = next((cells[:: max(1, len(cells) // _SAMPLE_CELLS)] for cells in samples if len(cells)), None)
        if sample is None:
            return None
        layouts = LAYOUTS if self._of_events else (*LAYOUTS, PARTIAL)
        fits = {layout: layout.parse(sample)[1].mean() for layout in layouts}
        best = max(fits, key=fits.__getitem__)
        if matches(sample, _NUMBER).mean() > 0.5:
            if self._options.time_unit and self._of_events:
                return _SCALES[self._options.time_unit]
            return best if fits[best] > 0.5 else self._scale(sample)
        return self._order([layout for layout in layouts if layout.order]) if best.order else best

    def _scale(self, sample: pa.Array) -> Scale:
        if self._options.time_unit:
            return _SCALES[self._options.time_unit]
        usual = np.median(np.abs(pc.drop_null(_counts(sample)[0]).to_numpy()))
        for scale in _SCALES.values():
            if scale.least <= usual < scale.most:
                return scale
        otherwise = f", or take the order of the rows as time with {option('row_order')}" if self._of_events else ""
        raise InvalidInputError(
            f"{self.column}: numbers like {sample[0].as_py()} are not times in a usual unit",
            f"name the unit with {option('time_unit')}{otherwise}.",
        )

    def _order(self, layouts: Sequence[Layout]) -> Layout:
        """Return the one date order that fits, reading on as far as the first day past the 12th if need be."""
        if self._options.date_order:
            return next(layout for layout in layouts if layout.order == self._options.date_order)
        doubtful = None
        for cells in self.column.chunks():
            distinct = without_missing(pc.unique(as_text(cells)))
            readings = {layout: layout.parse(distinct) for layout in layouts}
            most = max(readable.sum() for _, readable, _ in readings.values())
            layouts = [layout for layout in layouts if readings[layout][1].sum() == most]
            if len(layouts) == 1:
                return layouts[0]
            moments, readable, _ = readings[layouts[0]]
            differs = readable & np.any([readings[layout][0] != moments for layout in layouts], axis=0)
            if doubtful is None and differs.any():
                doubtful = distinct[int(differs.argmax())].as_py()
        if doubtful is None:
            return layouts[0]
        what = "day and month" if all(layout.order != "year-first" for layout in layouts) else "day, month and year"
        options = " or ".join(option("date_order", str(layout.order)) for layout in layouts)
        raise InvalidInputError(
            f"{self.column}: {what} cannot be told apart in dates like {doubtful!r}", f"give {options}."
        )


def _counts(cells: pa.Array) -> tuple[pa.Array, Flags]:
    """Return the numbers, and which cells are filled. Whole ones stay exact, which a float of nanoseconds would not."""
    if pa.types.is_floating(cells.type):
        return null_where(cells.cast(pa.float64()), flags(pc.is_nan(cells))), flags(pc.invert(pc.is_nan(cells)))
    with suppress(pa.ArrowInvalid):
        cells[:1].cast(pa.int64())
        return cells.cast(pa.int64()), present(cells)
    cells = without_missing(as_text(cells))
    numbers = pc.replace_substring(null_where(cells, ~matches(cells, _NUMBER)), ",", ".")
    with suppress(pa.ArrowInvalid):
        numbers[:1].cast(pa.int64())
        return numbers.cast(pa.int64()), present(cells)
    return numbers.cast(pa.float64()), present(cells)


def _parsed(moments: pa.Array, filled: Flags, form: str) -> Parsed:
    return Parsed(moments, filled & ~present(moments), f"is not a time in the column's format ({form}): correct it")


def _from_local(moments: pa.Array, timezone: str) -> pa.Array:
    """Convert local times to UTC.

    An hour that the clocks repeat is taken as its first passing, and one that they skip as its end.
    """
    if timezone == "UTC":
        return moments
    local = moments.cast(pa.timestamp("us"))
    return pc.assume_timezone(local, timezone, ambiguous="earliest", nonexistent="latest").cast(pa.int64())
