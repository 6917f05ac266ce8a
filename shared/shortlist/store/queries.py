"""Pieces of SQL that mean the same on both databases."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ARRAY, JSON, BindParameter, ColumnElement, Connection, Row, Select, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

BLOCK_ROWS = 10_000
"""Enough to spread the cost of a statement, and few enough to keep in memory."""


class _Among(FunctionElement[Any]):
    inherit_cache = True


@compiles(_Among, "sqlite")
def _among_json(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} IN (SELECT value FROM json_each({values}))"


@compiles(_Among, "postgresql")
def _among_array(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} = ANY({values})"


def among(column: ColumnElement[Any], values: Sequence[Any] = ()) -> ColumnElement[Any]:
    """Return `IN` with the whole list in one parameter, named `among`, so that it has no limit and compiles once."""
    list_type = JSON().with_variant(ARRAY(column.type, dimensions=1), "postgresql")
    parameter: BindParameter[Any] = bindparam("among", list(values), type_=list_type)
    return _Among(column, parameter)


def blocks(
    connection: Connection, query: Select[*tuple[Any, ...]], size: int = BLOCK_ROWS
) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    """Yield a query's rows, fetched a block at a time."""
    with connection.execute(query, execution_options={"yield_per": size}) as result:
        yield from result.partitions(size)
