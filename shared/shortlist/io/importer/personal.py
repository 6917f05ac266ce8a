"""Columns that identify a person. They do nothing for a list, so they are stored only on request."""

import re

import pyarrow as pa

from shortlist.io.readers.cells import as_text, matches

_NAMES = re.compile(
    r"(?:^|[_.])(?:e_?mail|ip|phone|telephone|mobile_number|address|street|password|token|ssn|iban|card_number"
    r"|user_?agent|cookie|(?:first|last|full|sur|user|customer|nick)_?name)(?:$|[_.])|^name$"
)
_CELLS = r"^[^@\s]+@[^@\s]+\.\w+$|^\d{1,3}(\.\d{1,3}){3}$|^([0-9a-fA-F]{0,4}:){3,7}[0-9a-fA-F]{1,4}$"


def is_personal(name: str, sample: pa.Array) -> bool:
    """Return whether a column identifies people. `name` is in snake case."""
    return bool(_NAMES.search(name)) or bool(matches(as_text(sample), _CELLS).sum() > len(sample) / 10)
