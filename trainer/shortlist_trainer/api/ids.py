"""Ids are text in the store. Those that came as integers go back as integers, so that results join to their frames."""

import json
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from numbers import Real
from pathlib import Path
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.errors import InvalidInputError, option
from shortlist.io.importer.events import EVENT_FIELDS
from shortlist.io.importer.request import ImportRequest
from shortlist.io.readers.cells import is_numeric
from shortlist.io.readers.frames import open_frame
from shortlist_trainer.api.notes import warn

Id = str | int | np.integer | UUID
Ids = Id | Iterable[Id]

ID_TYPES_FILE = "id-types.json"
"""The file in the home folder that says which ids `fit` was given as integers."""

_SAMPLE_ROWS = 1_000
_MAX_EXACT_FLOAT = 2**53


def id_text(name: str, given: object) -> str:
    """Return an id as the store has it. 7, 7.0 and "7" are one id, as they are in an import."""
    given = given.item() if isinstance(given, np.generic) else given
    if isinstance(given, str | int | UUID) and not isinstance(given, bool):
        return str(given)
    if isinstance(given, float) and given.is_integer() and abs(given) < _MAX_EXACT_FLOAT:
        return str(int(given))
    raise InvalidInputError(f"{option(name)} holds {given!r:.40}, which is not an id", "give text or integers.")


def id_list(given: object) -> list[object]:
    """Return one id, or a list, an array or a column of ids, as a list."""
    if isinstance(given, pa.Array | pa.ChunkedArray):
        return list(given.to_pylist())
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def id_texts(name: str, given: object) -> list[str]:
    if is_table(given):
        raise InvalidInputError(f"{option(name)} is a whole table", "give its column of ids.")
    return [id_text(name, one) for one in id_list(given)]


def is_table(given: object) -> bool:
    """Return whether this is a frame or an Arrow table, as opposed to one column."""
    return hasattr(given, "collect_schema") or hasattr(given, "columns")


def are_integers(ids: Sequence[object]) -> bool:
    return bool(ids) and all(isinstance(one, Real) for one in ids)


def record_id_types(home: Path, request: ImportRequest) -> None:
    """Note which id columns of the first frame of events hold numbers. A file changes nothing."""
    frame = request.events[0] if request.events else None
    if isinstance(frame, pa.Table | pa.RecordBatch):
        sample = frame.slice(0, _SAMPLE_ROWS)
    elif frame is not None and hasattr(frame, "head"):
        sample = frame.head(_SAMPLE_ROWS)
    else:
        return
    fields = EVENT_FIELDS.mapped(request.maps)
    table = open_frame(sample, "`events`", fields)
    if (block := next(iter(table.blocks()), None)) is None:
        return
    types = {
        field.name: "integer" if is_numeric(block.columns[fields.require(table, field).position]) else "text"
        for field in fields.required
    }
    if "integer" in types.values():
        (home / ID_TYPES_FILE).write_text(json.dumps(types))
    else:
        (home / ID_TYPES_FILE).unlink(missing_ok=True)


def integer_columns(home: Path) -> set[str]:
    """Return those of `user_id` and `item_id` that `fit` was given as integers."""
    path = home / ID_TYPES_FILE
    try:
        return {name for name, kind in json.loads(path.read_text()).items() if kind == "integer"}
    except FileNotFoundError:
        return set()
    except (ValueError, AttributeError):
        raise InvalidInputError(f"{path} is damaged", "remove it, and results have their ids as text.") from None


def with_integer_ids(table: pa.Table, columns: Collection[str]) -> pa.Table:
    """Return the table with these columns as integers. One that would not read back the same stays text."""
    for index, name in enumerate(table.column_names):
        if name not in columns:
            continue
        if (integers := _as_integers(table[name])) is None:
            warn(f"The column {name} is text, because not all of these ids are integers.")
        else:
            table = table.set_column(index, name, integers)
    return table


def _as_integers(ids: pa.ChunkedArray) -> pa.ChunkedArray | None:
    for integer_type in pa.int64(), pa.uint64():
        with suppress(pa.ArrowInvalid):
            integers = ids.cast(integer_type)
            if pc.all(pc.equal(integers.cast(pa.string()), ids), min_count=0).as_py():
                return integers
    return None
