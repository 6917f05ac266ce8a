"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from shortlist.errors import InvalidInputError
from shortlist.io.readers.archives import check_expansion
from shortlist.io.readers.arrow import TEXT_TYPES, as_blocks, column_names, declared_kinds
from shortlist.io.readers.table import BLOCK_ROWS, MAX_ROW_BYTES, Block, Table


def open_parquet(path: Path, name: str) -> Table:
    try:
        metadata = pq.read_metadata(path)
        schema = metadata.schema.to_arrow_schema()
    except (pa.ArrowException, OSError) as error:
        raise _damaged(name, error) from None
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    check_expansion(name, path.stat().st_size, sum(group.total_byte_size + group.num_rows for group in groups))
    columns = column_names(schema, name)
    return Table(name, columns, lambda: _blocks(path, name, schema), "Parquet", kinds=declared_kinds(schema))


def _blocks(path: Path, name: str, schema: pa.Schema) -> Iterator[Block]:
    # Text stays a dictionary until its size is known: a small file can repeat one huge cell in every row.
    texts = [field.name for field in schema if field.type in TEXT_TYPES]
    try:
        with pq.ParquetFile(path, read_dictionary=texts, pre_buffer=False, buffer_size=MAX_ROW_BYTES) as file:
            batches = file.iter_batches(BLOCK_ROWS, use_threads=False)
            yield from as_blocks(batches, name, file.metadata.num_rows, first_row=1)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(name, error) from None


def _damaged(name: str, error: Exception) -> InvalidInputError:
    return InvalidInputError(f"{name} cannot be read as Parquet ({str(error).strip(' .')})", "export it again.")
