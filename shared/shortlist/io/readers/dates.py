"""Dates that are written out, such as `2026-03-03T09:15:00Z`, `3/14/26 9:15 PM` or `14 Mar 2026`."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.data.times import DAY, HOUR, MINUTE, SECOND
from shortlist.io.readers.cells import flags, present, without_empty
from shortlist.numeric.arrays import Array, Flags, Times
from shortlist.settings.importing import DateOrder

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<year>\d{4}|\d\d)"
_ORDINAL = r"(?:st|nd|rd|th|\.)?"
_CLOCK = (
    r"(?:(?:t|,? +|:| at )(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r" ?(?P<half>[ap]m)?)?"
)
_COMPACT_CLOCK = r"(?:[t _]?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?)?"
_ZONE = r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
_LAST_SHORT_YEAR = 68
"""As in POSIX: 68 is 2068, and 69 is 1969."""


@dataclass(frozen=True)
class Layout:
    name: str
    pattern: str
    order: DateOrder | None = None
    """Set for the layouts that can be taken for each other."""

    def parse(self, cells: pa.Array) -> tuple[Times, Flags, Flags]:
        """Return each cell's time, whether it could be read, and whether it names its zone."""
        found = pc.extract_regex(pc.ascii_lower(cells), f"^{_WEEKDAY}{self.pattern}{_ZONE}$")
        parts = _Parts(found)
        days, real_day = parts.days()
        clock, real_clock = parts.clock()
        offset = parts.number("zone_hours") * HOUR + parts.number("zone_minutes") * MINUTE
        moments = days * DAY + clock - np.where(parts.equal("sign", "-"), -offset, offset)
        readable = present(found) & real_day & real_clock & (offset < DAY)
        return moments, readable, present(parts.text("utc")) | present(parts.text("sign"))


ISO = Layout("ISO dates", rf"(?P<year>\d{{4}})[-/.]{_MONTH}[-/.]{_DAY}{_CLOCK}")
COMPACT = Layout("dates like 20260331", rf"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d){_COMPACT_CLOCK}")
LAYOUTS = (
    ISO,
    COMPACT,
    Layout("dates with the day first", rf"{_DAY}[-/.] ?{_MONTH}[-/.] ?{_YEAR}{_CLOCK}", "day-first"),
    Layout("dates with the month first", rf"{_MONTH}[-/.]{_DAY}[-/.]{_YEAR}{_CLOCK}", "month-first"),
    Layout("dates with the year first", rf"(?P<year>\d\d)[-/](?P<month>\d\d)[-/](?P<day>\d\d){_CLOCK}", "year-first"),
    Layout("dates like 31 Mar 2026", rf"{_DAY}{_ORDINAL}[-/ ]?{_MONTH_NAME},?[-/ ]?{_YEAR}{_CLOCK}"),
    Layout("dates like Mar 31, 2026", rf"{_MONTH_NAME} +{_DAY}{_ORDINAL},? {_YEAR}{_CLOCK}"),
)
PARTIAL = Layout("years", r"(?P<year>[12]\d{3})(?:-(?P<month>\d\d))?")
"""Enough for a release, and too little for an event."""


class _Parts:
    """The groups of a layout's pattern, for every cell."""

    def __init__(self, found: pa.StructArray) -> None:
        self._groups = dict(zip(found.type.names, found.flatten(), strict=True))
        self._absent = pa.nulls(len(found), pa.string())

    def text(self, name: str) -> pa.Array:
        return without_empty(self._groups.get(name, self._absent))

    def equal(self, name: str, text: str) -> Flags:
        return flags(pc.equal(self.text(name), text))

    def number(self, name: str, default: int = 0) -> Array:
        return _integers(self.text(name), default)

    def days(self) -> tuple[Array, Flags]:
        year, day = self.number("year"), self.number("day", 1)
        short = flags(pc.equal(pc.binary_length(self.text("year")), 2))
        year = np.where(short, year + np.where(year <= _LAST_SHORT_YEAR, 2000, 1900), year)
        named = pc.index_in(self.text("month"), pa.array(_MONTHS))
        month = _integers(named, 0) + 1 if named.null_count < len(named) else self.number("month", 1)
        start = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        first, following = (months.astype("datetime64[D]").astype(np.int64) for months in (start, start + 1))
        return first + day - 1, (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)

    def clock(self) -> tuple[Array, Flags]:
        hour, minute, second = self.number("hour"), self.number("minute"), self.number("second")
        twelve_hours = present(self.text("half"))
        real = (hour <= np.where(twelve_hours, 12, 23)) & (minute <= 59) & (second <= 60)
        hour = np.where(twelve_hours, hour % 12 + np.where(self.equal("half", "pm"), 12, 0), hour)
        micros = _integers(pc.utf8_slice_codeunits(pc.utf8_rpad(self.text("fraction"), 6, "0"), 0, 6), 0)
        return hour * HOUR + minute * MINUTE + second * SECOND + micros, real


def _integers(cells: pa.Array, default: int) -> Array:
    return np.asarray(cells.cast(pa.int64()).fill_null(default))
