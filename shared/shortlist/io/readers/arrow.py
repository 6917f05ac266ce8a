"""Arrow's typed columns as blocks. Parquet files and data frames are both read through here."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.data.records import Kind
from shortlist.io.readers.cells import as_text
from shortlist.io.readers.table import MAX_ROW_BYTES, Block, check_width, row_too_long

KIND_KEY = b"shortlist.kind"
"""The key in a field's metadata under which a dump declares an attribute's kind."""

TEXT_TYPES = (pa.string(), pa.large_string())

_MAX_BLOCK_BYTES = 16 * MAX_ROW_BYTES


def column_names(schema: pa.Schema, name: str) -> list[str]:
    """Return the names of the columns, with a struct's fields as `outer.inner`."""
    names: list[str] = _flattened(pa.Table.from_batches([], schema)).column_names
    check_width(name, len(names))
    return names


def declared_kinds(schema: pa.Schema) -> dict[str, Kind]:
    declared = {field.name: (field.metadata or {}).get(KIND_KEY, b"").decode(errors="replace") for field in schema}
    return {column: Kind(kind) for column, kind in declared.items() if kind in list(Kind)}


def as_blocks(batches: Iterable[pa.RecordBatch], name: str, row_count: int, *, first_row: int) -> Iterator[Block]:
    """Yield the batches as blocks of bounded size, with the rows numbered from `first_row`."""
    read = 0
    for batch in batches:
        for part in _bounded_slices(batch, name, first_row + read):
            columns = [_readable(cells.combine_chunks()) for cells in _flattened(pa.table(part)).columns]
            numbers = first_row + read + np.arange(len(part))
            read += len(part)
            yield Block(numbers, columns, done=read / row_count)


def _bounded_slices(batch: pa.RecordBatch, name: str, first_row: int) -> Iterator[pa.RecordBatch]:
    sizes = np.ones(len(batch), dtype=np.int64)
    for cells in batch.columns:
        if pa.types.is_dictionary(cells.type) and cells.type.value_type in TEXT_TYPES:
            sizes += pc.binary_length(cells.dictionary).take(cells.indices).fill_null(0).to_numpy()
        elif cells.type in TEXT_TYPES:
            sizes += pc.binary_length(cells).fill_null(0).to_numpy()
    longest = int(sizes.max(initial=1))
    if longest > MAX_ROW_BYTES:
        raise row_too_long(name, first_row + int(sizes.argmax()))
    step = _MAX_BLOCK_BYTES // longest
    return (batch.slice(start, step) for start in range(0, len(batch), step))


def _flattened(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _readable(cells: pa.Array) -> pa.Array:
    """Return numbers and times as they are, and all else as text."""
    if pa.types.is_dictionary(cells.type):
        values = cells.dictionary
        if values.type == pa.string_view():  # polars' categories, which Arrow's `take` does not support
            values = values.cast(pa.large_string())
        cells = values.take(cells.indices)
    if cells.type in (*TEXT_TYPES, pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view()):
        cells = cells.cast(pa.string())
        cells.validate(full=True)
        return cells
    if isinstance(cells.type, pa.BaseExtensionType):
        return pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
    if pa.types.is_float16(cells.type):
        return cells.cast(pa.float32())
    keeps_type = (pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp, pa.types.is_date)
    return cells if any(test(cells.type) for test in keeps_type) else as_text(cells)
