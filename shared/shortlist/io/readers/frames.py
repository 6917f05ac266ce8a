"""Tables in memory: pandas frames, and whatever offers Arrow's stream interface, as polars and DuckDB do."""

import sys
from collections.abc import Iterator
from typing import Protocol

import pyarrow as pa

from shortlist.errors import InvalidInputError
from shortlist.io.readers.arrow import as_blocks, column_names, declared_kinds
from shortlist.io.readers.columns import Fields
from shortlist.io.readers.table import BLOCK_ROWS, Block, Table


class EagerFrame(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class LazyFrame(Protocol):
    def collect_schema(self) -> object: ...

    def collect(self) -> EagerFrame: ...


Frame = EagerFrame | LazyFrame


def open_frame(frame: Frame, name: str, fields: Fields) -> Table:
    """Return the frame as a table. Its rows are numbered from 0, as `iloc` and polars number them."""
    try:
        table = _to_arrow(frame, name, fields)
    except pa.ArrowException as error:
        raise _unreadable(name, error) from None

    def blocks() -> Iterator[Block]:
        starts = range(0, len(table), BLOCK_ROWS)
        # A table of many small chunks would give blocks too small to settle a column's format by.
        batches = (batch for start in starts for batch in table.slice(start, BLOCK_ROWS).combine_chunks().to_batches())
        try:
            yield from as_blocks(batches, name, len(table), first_row=0)
        except pa.ArrowException as error:
            raise _unreadable(name, error) from None

    return Table(name, column_names(table.schema, name), blocks, "data frame", kinds=declared_kinds(table.schema))


def _to_arrow(frame: object, name: str, fields: Fields) -> pa.Table:
    pandas = sys.modules.get("pandas")  # it is slow to load, and whoever has a pandas frame has loaded it
    if pandas and isinstance(frame, pandas.DataFrame | pandas.Series):
        from shortlist.io.readers.pandas_frames import pandas_to_arrow

        return pandas_to_arrow(pandas.DataFrame(frame), name, fields)
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):
        frame = frame.collect()
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InvalidInputError(
            f"{name} is of type {type(frame).__name__}, which is not a table",
            "give a pandas or polars frame, an Arrow table or a path.",
        )
    return pa.table(frame)


def _unreadable(name: str, error: Exception) -> InvalidInputError:
    return InvalidInputError(
        f"{name} cannot be read as a table ({str(error).strip(' .')})",
        "give it columns of text, numbers, times or lists.",
    )
