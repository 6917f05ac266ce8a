"""Files that we write. Each appears whole, or not at all."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from shortlist.errors import InvalidInputError
from shortlist.io.readers.cells import as_text
from shortlist.io.readers.formulas import guard
from shortlist.io.readers.table import BLOCK_ROWS
from shortlist.system.files import atomic_file

Rows = tuple[Iterable[pa.RecordBatch], pa.Schema]


def write_table(path: Path | str, batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> int:
    """Stream the batches to a `.parquet` or `.csv` file, and return the number of rows."""
    return write_tables({Path(path): (batches, schema)})[Path(path)]


def write_tables(tables: Mapping[Path, Rows]) -> dict[Path, int]:
    """Write several tables, none of which appears before all have been read. Returns the number of rows in each."""
    counts = dict.fromkeys(tables, 0)
    with ExitStack() as files:
        for path, (batches, schema) in tables.items():
            write = files.enter_context(table_writer(path, schema))
            for batch in batches:
                write(batch)
                counts[path] += len(batch)
    return counts


def write_rekko_answer(path: Path | str, lists: Iterable[tuple[str, Sequence[str]]]) -> None:
    """Write the challenge's answer: each user's id, and their items. Its item ids are JSON numbers."""
    with whole_file(Path(path)) as file:
        file.write(b"{")
        for index, (user_id, item_ids) in enumerate(lists):
            items = [int(item) if item.isdecimal() and str(int(item)) == item else item for item in item_ids]
            file.write(f"{',' if index else ''}\n{json.dumps(user_id)}: {json.dumps(items)}".encode())
        file.write(b"\n}\n")


@contextmanager
def table_writer(path: Path, schema: pa.Schema) -> Iterator[Callable[[pa.RecordBatch], None]]:
    writer = {".parquet": _parquet_writer, ".csv": _csv_writer}.get(path.suffix.lower())
    if writer is None:
        raise InvalidInputError("Only Parquet and CSV can be written", "end the file's name with .parquet or .csv.")
    with whole_file(path) as file, writer(file, schema) as write:
        yield write


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Yield an `atomic_file` at a path that the user gave, or say what is wrong with the path."""
    if path.is_dir():
        raise InvalidInputError(f"{path} is a folder", "give the name of a file.")
    if not path.parent.is_dir():
        raise InvalidInputError(f"There is no folder {path.parent} to write {path.name} in", "create it.")
    with atomic_file(path) as file:
        yield file


@contextmanager
def _parquet_writer(file: BinaryIO, schema: pa.Schema) -> Iterator[Callable[[pa.RecordBatch], None]]:
    """Yield a writer that gathers small batches, since Parquet holds a record of every row group until the end."""
    waiting: list[pa.RecordBatch] = []

    def flush() -> None:
        writer.write_table(pa.Table.from_batches(waiting, schema))
        waiting.clear()

    def write(batch: pa.RecordBatch) -> None:
        waiting.append(batch.cast(schema))
        if sum(map(len, waiting)) >= BLOCK_ROWS:
            flush()

    with pq.ParquetWriter(file, schema) as writer:
        yield write
        if waiting:
            flush()


@contextmanager
def _csv_writer(file: BinaryIO, schema: pa.Schema) -> Iterator[Callable[[pa.RecordBatch], None]]:
    names = guard(pa.array(schema.names, pa.string())).to_pylist()

    def as_written(batch: pa.RecordBatch) -> pa.RecordBatch:
        return pa.record_batch([_csv_cells(cells) for cells in batch.columns], names=names)

    with pyarrow.csv.CSVWriter(file, as_written(pa.RecordBatch.from_pylist([], schema)).schema) as writer:
        yield lambda batch: writer.write_batch(as_written(batch.cast(schema)))


def _csv_cells(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_nested(cells.type):
        cells = as_text(cells)
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return guard(cells)
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring(cells.cast(pa.string()), " ", "T")
    return cells
