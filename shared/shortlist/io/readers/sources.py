"""Opens what the user named (a file, a folder, a pattern, a URL) as tables."""

import glob
import sys
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from urllib.parse import unquote

import pyarrow as pa

from shortlist.errors import InvalidInputError
from shortlist.io.readers import archives
from shortlist.io.readers.database import is_url, open_database
from shortlist.io.readers.delimited import open_delimited
from shortlist.io.readers.json_records import looks_like_json, open_json
from shortlist.io.readers.parquet import open_parquet
from shortlist.io.readers.table import Block, ReadOptions, Table
from shortlist.io.readers.text import TextFile
from shortlist.system.s3 import Place, is_in_bucket

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".dat", ".txt", ".inter", ".item", ".user", ".parquet", ".pq", ".xlsx"}
_ARCHIVE_SUFFIXES = {".gz", ".bz2", ".zst", ".zip"}
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def open_tables(source: Path | str, reading: ReadOptions) -> Iterator[Table]:
    name, path = str(source), Path(source).expanduser()
    if is_in_bucket(name):
        yield from _open_bucket(Place.at(name, reading.s3), reading)
    elif is_url(name):
        yield open_database(name, reading)
    elif name == "-":
        yield from _open_file(archives.copy_to_scratch(sys.stdin.buffer, name, reading.scratch), "the input", reading)
    elif path.is_dir():
        inside = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
        for file in _tables_among(inside, name):
            yield from (_with_partitions(table, file) for table in _open_file(path / file, str(path / file), reading))
    elif path.is_file():
        yield from _open_file(path, name, reading)
    elif path.exists():
        with path.open("rb") as pipe:
            yield from _open_file(archives.copy_to_scratch(pipe, name, reading.scratch), name, reading)
    else:
        for file in _matching(path):
            yield from (_with_partitions(table, file) for table in _open_file(file, str(file), reading))


def _open_bucket(place: Place, reading: ReadOptions) -> Iterator[Table]:
    """Yield a bucket's tables. Readers go over a file more than once, so each is copied to the scratch folder."""
    if inside := place.files():
        files = [(place / file, file) for file in _tables_among(inside, str(place))]
    else:
        files = [(match, PurePath() if match == place else PurePath(match.url)) for match in place.matches()]
    if not files:
        raise InvalidInputError(f"There is no file {place}", "check the address.")
    for source, file in files:
        copy = reading.scratch / uuid.uuid4().hex
        source.download(copy)
        yield from (_with_partitions(table, file) for table in _open_file(copy, str(source), reading))


def _matching(pattern: Path) -> list[Path]:
    found = sorted(Path(match) for match in glob.glob(str(pattern), recursive=True))  # noqa: PTH207 (may be absolute)
    if files := [path for path in found if path.is_file()]:
        return files
    raise InvalidInputError(f"There is no file {pattern}", "check the path.")


def _tables_among(files: Sequence[PurePath], name: str) -> list[PurePath]:
    """Return the table files, without what programs leave beside them, such as `_SUCCESS` and a README."""
    tables = [
        file
        for file in files
        if file.suffix.lower() in _TABLE_SUFFIXES | _JSON_SUFFIXES | _ARCHIVE_SUFFIXES
        and not any(part.startswith((".", "_", "~$")) for part in file.parts)
        and not file.name.lower().startswith(("readme", "license", "licence"))
    ]
    if not tables:
        raise InvalidInputError(f"{name} holds no CSV, JSON, Parquet or Excel file", "name the file to read.")
    return tables


def _open_file(path: Path, name: str, reading: ReadOptions, *, unpacked: bool = False) -> Iterator[Table]:
    """Yield a file's tables. The first bytes say what a file is, since its name often does not."""
    with path.open("rb") as file:
        start = file.read(4)
    codec = next((codec for magic, codec in archives.CODECS.items() if start.startswith(magic)), None)
    members = archives.zip_members(path, name) if start in (b"PK\x03\x04", b"PK\x05\x06") else None
    if members and any(member.match("xl/workbook.xml") for member in members):
        from shortlist.io.readers.excel import open_workbook  # openpyxl is slow to load, and few imports need it

        yield open_workbook(path, name, reading)
    elif unpacked and (codec or members is not None):
        raise InvalidInputError(f"{name} is an archive inside an archive", "unpack the outer one first.")
    elif codec:
        yield from _open_file(archives.decompress(path, name, codec, reading.scratch), name, reading, unpacked=True)
    elif members is not None:
        for member, copy in archives.unzip(path, name, _tables_among(sorted(members), name), reading.scratch):
            tables = _open_file(copy, f"{name}/{member}", reading, unpacked=True)
            yield from (_with_partitions(table, member) for table in tables)
    elif start == _OLD_EXCEL:
        raise InvalidInputError(f"{name} is an old or a locked Excel workbook", "save it as .xlsx, with no password.")
    elif start == b"PAR1" or (start and name.lower().endswith(".parquet")):
        yield open_parquet(path, name)
    else:
        text = TextFile.at(path, name, reading.options.encoding)
        is_json = PurePath(name).suffix.lower() in _JSON_SUFFIXES or looks_like_json(text)
        yield open_json(text, reading) if is_json else open_delimited(text, reading)


def _with_partitions(table: Table, file: PurePath) -> Table:
    """Add the partition columns.

    Spark and Hive move a column out of the files, into folder names such as `event_type=view`.
    """
    folders = (unquote(part).partition("=") for part in file.parent.parts if "=" in part)
    partitions = {key: None if cell == _NO_PARTITION else cell for key, _, cell in folders if key not in table.columns}
    if not partitions:
        return table

    def widened(block: Block) -> Block:
        constants = [pa.repeat(pa.scalar(cell, pa.string()), len(block)) for cell in partitions.values()]
        return replace(block, columns=[*block.columns, *constants])

    return replace(table, columns=[*table.columns, *partitions], blocks=lambda: map(widened, table.blocks()))
