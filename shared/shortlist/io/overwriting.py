"""Keeps an empty result from replacing an earlier one."""

import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from shortlist.errors import InvalidInputError, option
from shortlist.io.transfers import fetched_file
from shortlist.settings.s3 import S3Settings

_MAX_EMPTY_BYTES = 2**20
"""A table with no rows is only its columns' names, so a larger file is not read."""


def refuse_to_empty(name: str, s3: S3Settings, cause: str) -> None:
    """Raise if there is a file of this name, here or in a bucket, that holds anything but a table with no rows."""
    with fetched_file(name, s3) as path:
        if path and not _is_empty(path):
            raise InvalidInputError(
                f"{cause}, and an empty file would replace {name}",
                f"check {option('home')} and the options, or remove that file.",
            )


def _is_empty(path: Path) -> bool:
    size = path.stat().st_size
    if not size or size > _MAX_EMPTY_BYTES:
        return not size
    try:
        match path.suffix.lower():
            case ".parquet":
                return not pq.read_metadata(path).num_rows
            case ".json":
                return not any(json.loads(path.read_bytes()).values())
            case _:
                with path.open(newline="", encoding="utf-8") as file:
                    return len(list(csv.reader(file))) <= 1
    except (pa.ArrowException, csv.Error, ValueError, AttributeError):
        return False
