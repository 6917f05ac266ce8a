"""The stored data as tables that import back to the same events, items and users."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import pyarrow as pa

from shortlist.data.experiments import Impression, unpack_items
from shortlist.data.records import ItemChange, Kind, UserChange
from shortlist.errors import InvalidInputError, option
from shortlist.io.readers.arrow import KIND_KEY
from shortlist.io.writers import Rows, write_tables
from shortlist.settings.s3 import S3Settings
from shortlist.store import Store
from shortlist.store.bulk import EVENT_SCHEMA, dump_events, dump_items, dump_users
from shortlist.system.s3 import Place, is_in_bucket

_TIME = pa.timestamp("us", "UTC")
_TYPES = {
    Kind.CATEGORY: pa.string(),
    Kind.TAGS: pa.list_(pa.string()),
    Kind.NUMBER: pa.float64(),
    Kind.DATE: _TIME,
    Kind.TEXT: pa.string(),
}
_EVENTS = pa.schema([field.with_type(_TIME) if field.name == "timestamp" else field for field in EVENT_SCHEMA])
_ITEMS = pa.schema({"item_id": pa.string(), "hidden": pa.bool_(), "available_from": _TIME, "available_until": _TIME})
_USERS = pa.schema({"user_id": pa.string()})
_IMPRESSIONS = pa.schema(
    {
        "user_id": pa.string(),
        "timestamp": _TIME,
        "recommendation_id": pa.string(),
        "experiment": pa.string(),
        "arm": pa.string(),
        "model_version": pa.int64(),
        "item_ids": pa.list_(pa.string()),
    }
)
_ROWS_PER_BATCH = 5_000


def refuse_to_replace_whole_dump(folder: str, s3: S3Settings) -> None:
    """Raise if the folder has tables other than one person's, which come with impressions and without items."""
    if is_in_bucket(folder):
        names = {str(file) for file in Place.at(folder, s3).files()}
    else:
        names = {file.name for file in Path(folder).glob("*")}
    for suffix in "parquet", "csv":
        sorts = {sort for sort in ("events", "items", "users", "impressions") if f"{sort}.{suffix}" in names}
        if "items" in sorts or (sorts and "impressions" not in sorts):
            raise InvalidInputError(
                f"{folder} holds a whole dump or other tables, which one person's data must not replace",
                f"give {option('out')} another folder.",
            )


def write_dump(store: Store, folder: Path, suffix: str, user_id: str | None = None) -> dict[Path, int]:
    """Write a dump, and return each file's number of rows. One person's has no items, which are not their data."""
    shown = [] if user_id is None else store.experiments.impressions_of(user_id)
    if user_id is not None and not shown and not list(dump_users(store, user_id)):
        raise InvalidInputError(
            f"Nothing is stored about the user {user_id!r}", "check the id, whose every character counts."
        )
    if folder.exists() and not folder.is_dir():
        raise InvalidInputError(f"{folder} is a file", f"give {option('out')} a folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    schema = store.schema()
    tables: dict[str, Rows] = {"events": (dump_events(store, user_id), _EVENTS)}
    if user_id is None:
        tables["items"] = _listing(suffix, dump_items(store), _ITEMS, schema.item_kinds)
    tables["users"] = _listing(suffix, dump_users(store, user_id), _USERS, schema.user_kinds)
    if user_id is not None:
        # Even with none, or the folder might keep those of the person who was dumped there before.
        tables["impressions"] = [_impression_batch(store, shown)], _IMPRESSIONS
    return write_tables({folder / f"{sort}.{suffix}": table for sort, table in tables.items()})


def _impression_batch(store: Store, shown: Iterable[Impression]) -> pa.RecordBatch:
    arms = {experiment.name: experiment.arms for experiment in store.experiments.all()}
    rows = [
        one._asdict()
        | {"timestamp": one.time, "arm": arms[one.experiment][one.arm].name, "item_ids": unpack_items(one.packed_items)}
        for one in shown
    ]
    return pa.RecordBatch.from_pylist(rows, schema=_IMPRESSIONS)


def _listing(
    suffix: str, changes: Iterable[ItemChange | UserChange], fields: pa.Schema, kinds: Mapping[str, Kind]
) -> Rows:
    """Return items or users as rows.

    Each attribute declares its kind, so that it is not guessed anew: in Parquet's metadata, or after its name.
    """
    names = sorted(kinds)
    headings = [f"{name}:{kinds[name]}" if suffix == "csv" else name for name in names]
    attributes = [
        pa.field(heading, _TYPES[kinds[name]], metadata={KIND_KEY: kinds[name].value})
        for name, heading in zip(names, headings, strict=True)
    ]
    schema = pa.schema([*fields, *attributes])

    def batches() -> Iterator[pa.RecordBatch]:
        remaining = iter(changes)
        while rows := list(islice(remaining, _ROWS_PER_BATCH)):
            columns = [[getattr(row, name) for row in rows] for name in fields.names]
            columns += [[row.attributes.get(name) for row in rows] for name in names]
            yield pa.record_batch(columns, schema=schema)

    return batches(), schema
