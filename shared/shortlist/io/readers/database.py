"""A table or a query in another SQL database: `URL#table` or `URL#SELECT ...`."""

import re
from pathlib import Path

import sqlalchemy as sa

from shortlist.errors import InvalidInputError
from shortlist.io.readers.cells import text_of
from shortlist.io.readers.grid import tidied
from shortlist.io.readers.spool import spool
from shortlist.io.readers.table import ReadOptions, Table, check_width

_URL = re.compile(r"[a-z][\w+]+://")
_FETCHED_ROWS = 10_000
_READ_ONLY = {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET TRANSACTION READ ONLY"}


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def open_database(source: str, reading: ReadOptions) -> Table:
    """Read the rows once, in a transaction that is never committed."""
    address, _, selection = source.partition("#")
    url = _parse(address, selection)
    name = f"{url.set(query={}).render_as_string(hide_password=True)}#{selection}"
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool)
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        raise InvalidInputError(
            f"There is no database driver for {url.drivername}:// ({error})",
            "install one, or give a file on this disk.",
        ) from None
    try:
        with engine.connect() as connection:
            if read_only := _READ_ONLY.get(engine.dialect.name):
                connection.exec_driver_sql(read_only)
            result = connection.execution_options(yield_per=_FETCHED_ROWS).execute(_statement(selection))
            columns = list(result.keys())
            check_width(name, len(columns))
            rows = ((number, [text_of(cell) for cell in row]) for number, row in enumerate(result, 1))
            blocks = spool(rows, columns, name, reading)
    except sa.exc.SQLAlchemyError as error:
        reason = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
        raise InvalidInputError(f"{name} cannot be read ({reason})", "check the address and what follows #.") from None
    return Table(name, columns, tidied(blocks, guarded=False), "SQL")


def _parse(address: str, selection: str) -> sa.URL:
    """Parse a database's URL. No message repeats the address, which may hold a password."""
    if address.startswith(("http://", "https://", "gs://", "ftp://")):
        raise InvalidInputError("Only a database or s3:// can be read by URL", "download the file, and give its path.")
    try:
        url = sa.make_url(re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", address))
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidInputError(
            "The database URL is malformed", "write # in a password as %23, and @ as %40."
        ) from None
    if not selection.strip():
        raise InvalidInputError("The database URL does not say what to read", "add #TABLE or #SELECT ... to its end.")
    if url.get_backend_name() == "sqlite" and not Path(url.database or "").is_file():
        raise InvalidInputError(f"There is no SQLite file {url.database}", "an absolute path takes four slashes.")
    return url


def _statement(selection: str) -> sa.Executable:
    if re.match(r"\s*(select|with)\s", selection, re.IGNORECASE):
        return sa.text(selection.replace(":", r"\:"))
    schema, _, table = selection.strip().rpartition(".")
    return sa.select(sa.text("*")).select_from(sa.table(table, schema=schema or None))
