"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shortlist.data.records import Kind
from shortlist.errors import InvalidInputError
from shortlist.io.readers.archives import check_expansion
from shortlist.io.readers.cells import as_text
from shortlist.io.readers.table import BLOCK_ROWS, ROW_BYTES, Block, Table, check_width, row_too_long

KIND_KEY = b"shortlist.kind"
"""The key in a field's metadata under which a dump declares an attribute's kind."""

_BLOCK_BYTES = 16 * ROW_BYTES


def open_parquet(path: Path, name: str) -> Table:
    try:
        metadata = pq.read_metadata(path)
        schema = metadata.schema.to_arrow_schema()
    except (pa.ArrowException, OSError) as error:
        raise _damaged(name, error) from None
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    check_expansion(name, path.stat().st_size, sum(group.total_byte_size + group.num_rows for group in groups))
    columns = _flat(schema.empty_table()).column_names
    check_width(name, len(columns))
    declared = {field.name: (field.metadata or {}).get(KIND_KEY, b"").decode(errors="replace") for field in schema}
    kinds = {column: Kind(kind) for column, kind in declared.items() if kind in list(Kind)}
    return Table(name, columns, lambda: _blocks(path, name, schema), "Parquet", kinds=kinds)


def _blocks(path: Path, name: str, schema: pa.Schema) -> Iterator[Block]:
    # Text stays a dictionary until its size is known: a small file can repeat one huge cell in every row.
    texts = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
    read = 0
    try:
        with pq.ParquetFile(path, read_dictionary=texts, pre_buffer=False, buffer_size=ROW_BYTES) as file:
            for batch in file.iter_batches(BLOCK_ROWS, use_threads=False):
                for part in _parts(batch, name, read):
                    columns = [_plain(cells.combine_chunks()) for cells in _flat(pa.table(part)).columns]
                    numbers = np.arange(read + 1, (read := read + len(part)) + 1)
                    yield Block(numbers, columns, done=read / file.metadata.num_rows)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(name, error) from None


def _parts(batch: pa.RecordBatch, name: str, rows_before: int) -> Iterator[pa.RecordBatch]:
    sizes = np.ones(len(batch), dtype=np.int64)
    for cells in batch.columns:
        if pa.types.is_dictionary(cells.type) and cells.type.value_type in (pa.string(), pa.large_string()):
            sizes += pc.binary_length(cells.dictionary).take(cells.indices).fill_null(0).to_numpy()
    longest = int(sizes.max(initial=1))
    if longest > ROW_BYTES:
        raise row_too_long(name, rows_before + int(sizes.argmax()) + 1)
    step = _BLOCK_BYTES // longest
    return (batch.slice(start, step) for start in range(0, len(batch), step))


def _flat(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _plain(cells: pa.Array) -> pa.Array:
    """Numbers and times keep their type, and all else becomes text."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if cells.type in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary()):
        cells = cells.cast(pa.string())
        cells.validate(full=True)
        return cells
    if isinstance(cells.type, pa.BaseExtensionType):
        return pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
    if pa.types.is_float16(cells.type):
        return cells.cast(pa.float32())
    keeps_type = (pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp, pa.types.is_date)
    return cells if any(test(cells.type) for test in keeps_type) else as_text(cells)


def _damaged(name: str, error: Exception) -> InvalidInputError:
    return InvalidInputError(f"{name} cannot be read as Parquet ({str(error).strip(' .')})", "export it again.")
