"""Settings of `shortlist import`."""

import codecs
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from shortlist.data.records import Kind
from shortlist.settings.section import Section

DateOrder = Literal["day-first", "month-first", "year-first"]
TimeUnit = Literal["s", "ms", "us", "ns", "excel", "rekko"]


class ImportSettings(Section):
    """The `[importing]` table. What is not set is settled from each file, and the summary says how."""

    timezone: str = "UTC"
    """The zone of times that name none, such as `Europe/Berlin`."""
    date_order: DateOrder | None = None
    """How to read `03/04/2026`."""
    time_unit: TimeUnit | None = None
    """What a time that is written as a number counts."""
    decimal: Literal["point", "comma"] | None = None
    """The mark before a number's fraction."""
    encoding: str | None = None
    """The encoding of text files. UTF-8, UTF-16 and Windows-1252 need no setting."""
    separator: str | None = None
    """What stands between columns: one character, `tab` or `::`."""
    header: bool | None = None
    """Whether a table has a row of column names."""
    sheet: str | None = None
    """The sheet of a workbook to read."""
    keep: tuple[str, ...] = ()
    """Columns of event and user files to store as attributes, though they would be left out."""
    item_kinds: dict[str, Kind] = Field({})
    """The kinds of item attributes by name, in place of those that the data suggests."""
    user_kinds: dict[str, Kind] = Field({})
    """The same for user attributes."""
    movielens_url: str = "https://files.grouplens.org/datasets/movielens/ml-latest-small.zip"
    """Where `shortlist demo --dataset movielens` gets its data."""

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone: give a name such as Europe/Berlin.") from None
        return name

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        try:
            " ".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding: give a name such as cp1251 or shift_jis.") from None
        return codecs.lookup(name).name if name else None

    @field_validator("separator")
    @classmethod
    def _check_separator(cls, given: str | None) -> str | None:
        if given in ("tab", r"\t"):
            return "\t"
        if given is None or given == "::" or (len(given) == 1 and given.isascii() and given not in '"\r\n\0'):
            return given
        raise ValueError(f"{given!r} cannot separate columns: give one ASCII character, tab or ::.")
