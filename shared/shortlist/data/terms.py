"""Reads stored attribute values as terms or as numbers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from shortlist.data.flags import normalised_flag
from shortlist.data.records import Attributes, Kind
from shortlist.numeric.arrays import Doubles

_WORD = re.compile(r"\w\w+")
_CHARACTERS_READ = 2_000


def terms_of(kind: Kind, value: Any) -> Sequence[str]:
    """Return the distinct terms in a stored value."""
    if isinstance(value, str):
        if kind is Kind.TEXT:
            return list(dict.fromkeys(_WORD.findall(value[:_CHARACTERS_READ].lower())))
        return (normalised_flag(value),)
    return value if isinstance(value, list) else ()


def numbers_of(rows: Sequence[Attributes], name: str) -> Doubles:
    """Return one attribute of each row, with NaN where it is missing or no longer a number."""
    values = (row.get(name) for row in rows)
    return np.array([value if isinstance(value, int | float) else np.nan for value in values], dtype=np.float64)
