"""Times and durations, which the product holds as whole microseconds."""

import re
import time
from datetime import UTC, datetime, timedelta

from shortlist.errors import InvalidInputError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
NO_TIME = -(2**63)
"""Stands for a missing time in an array. It is also numpy's NaT."""

_UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def wall_clock() -> int:
    """Return the time now, as opposed to the log's newest time."""
    return time.time_ns() // 1_000


def to_datetime(moment: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(moment))


def from_datetime(moment: datetime) -> int:
    """Return a time in microseconds since 1970. One without a zone is taken as UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def parse_duration(text: str) -> int:
    """Read `14d`, `6h`, `30m`, `2w` or `1.5s`."""
    match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?)\s*([wdhms])", text.strip())
    duration = round(float(match[1]) * _UNITS[match[2]]) if match else 0
    if duration <= 0:
        raise InvalidInputError(
            f"{text!r} is not a duration", "write a number above 0 and a unit, as in 14d, 6h or 30m."
        )
    return duration


def format_duration(duration: int) -> str:
    """Spell a duration as `parse_duration` reads it."""
    unit = next((unit for unit in "dhm" if duration % _UNITS[unit] == 0), "s")
    return f"{duration / _UNITS[unit]:g}{unit}"
