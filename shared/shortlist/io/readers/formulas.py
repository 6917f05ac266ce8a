"""Text in a CSV that a spreadsheet cannot run, and that reads back exactly.

A cell that could start a formula gets an apostrophe in front, unless it is a plain number. So does one that a reader
would trim or take for a null, and one that ends in a space gets an apostrophe behind. Apostrophes that are already
there count as part of such a start or end, which makes the change reversible.
"""

import pyarrow as pa
import pyarrow.compute as pc

from shortlist.io.readers.cells import may_hold

_SPACE = r"\s\p{Z}\x0b\x1c-\x1f\x85"
_START = rf"'*(?:[=+\-@\x{{ff1d}}\x{{ff0b}}\x{{ff0d}}\x{{ff20}}{_SPACE}]|\\N$)"
_END = rf"[{_SPACE}]'*"
_SIGNED_NUMBER = r"^[+\-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+\-]?[0-9]+)?$"


def guard(cells: pa.Array) -> pa.Array:
    guarded = pc.replace_substring_regex(cells, f"^({_START})", r"'\1")
    cells = pc.if_else(pc.match_substring_regex(cells, _SIGNED_NUMBER), cells, guarded)
    return pc.replace_substring_regex(cells, f"({_END})$", r"\1'")


def unguard(cells: pa.Array) -> pa.Array:
    if not may_hold(cells, b"'"):
        return cells
    cells = pc.replace_substring_regex(cells, f"({_END})'$", r"\1")
    return pc.replace_substring_regex(cells, f"^'({_START})", r"\1")
