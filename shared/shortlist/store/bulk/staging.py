"""Holds an import in temporary files, so that slow or failing readers never hold the store's lock."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import islice
from typing import IO, Generic
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.data.attributes import Kinds
from shortlist.store.bulk.delivery import EVENT_SCHEMA
from shortlist.store.changes import Change, checked
from shortlist.store.event_block import EventBlock, Texts
from shortlist.store.queries import BLOCK_ROWS

_BUCKETS = 256
"""Events are sorted into buckets by user, so that each profile is written once."""
_SPILL_EVENTS = 250_000
_BLOCK_EVENTS = 20_000
"""Whole buckets are joined into blocks of about this size."""
_CHANGE_BYTES = 2 * 2**20
"""Changes come in no order of keys, so each block of them may rewrite the whole table: the fewer, the better."""


class StagedEvents:
    def __init__(self, file: IO[bytes], batches: Iterable[pa.RecordBatch]) -> None:
        self._file = file
        self._buckets: list[list[tuple[int, int]]] = [[] for _ in range(_BUCKETS)]
        """Where in the file each piece of a bucket starts, and its size."""
        self.count = 0
        for table in _tables(map(_conformed, batches), _SPILL_EVENTS):
            self._spill(table)

    def blocks(self) -> Iterator[EventBlock]:
        """Yield the events in blocks. One user id's are in one block, in the order in which they were read."""
        buckets = (pa.concat_tables([self._read(*piece) for piece in pieces]) for pieces in self._buckets if pieces)
        return map(_block, _tables(buckets, _BLOCK_EVENTS))

    def _spill(self, table: pa.Table) -> None:
        users = _texts(table["user_id"])
        buckets = np.array([crc32(user_id.encode()) % _BUCKETS for user_id in users.distinct], np.uint8)[users.codes]
        (batch,) = table.take(np.argsort(buckets, kind="stable")).combine_chunks().to_batches()
        start = 0
        for pieces, size in zip(self._buckets, np.bincount(buckets).tolist(), strict=False):
            if size:
                pieces.append((self._file.tell(), self._file.write(batch.slice(start, size).serialize())))
                start += size
        self.count += len(table)

    def _read(self, start: int, size: int) -> pa.Table:
        self._file.seek(start)
        return pa.table(pa.ipc.read_record_batch(pa.py_buffer(self._file.read(size)), EVENT_SCHEMA))


class StagedChanges(Generic[Change]):
    """Changes to items or to users, checked and in stored form."""

    def __init__(self, file: IO[bytes], form: type[Change], changes: Iterable[Change], kinds: Kinds) -> None:
        self._file = file
        self._form: type[Change] = form
        self.count = 0
        self.attribute_names: set[str] = set()
        names = [field.name for field in fields(form)]
        rows = (checked(f"{kinds.owner}s[{position}]", change, kinds) for position, change in enumerate(changes))
        while block := list(islice(rows, BLOCK_ROWS)):
            file.write(json.dumps([[getattr(change, name) for name in names] for change in block]).encode() + b"\n")
            self.count += len(block)
            self.attribute_names.update(*(change.attributes for change in block))

    def blocks(self) -> Iterator[list[Change]]:
        self._file.seek(0)
        while lines := self._file.readlines(_CHANGE_BYTES):
            yield [self._form(*row) for line in lines for row in json.loads(line)]


def _conformed(batch: pa.RecordBatch) -> pa.Table:
    return pa.table(batch).select(EVENT_SCHEMA.names).cast(EVENT_SCHEMA)


def _tables(parts: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """Yield the parts, joined until they have at least this many rows."""
    pending, size = [], 0
    for part in parts:
        pending.append(part)
        size += len(part)
        if size >= rows:
            yield pa.concat_tables(pending)
            pending, size = [], 0
    if size:
        yield pa.concat_tables(pending)


def _block(table: pa.Table) -> EventBlock:
    return EventBlock(
        users=_texts(table["user_id"]),
        items=_texts(table["item_id"]),
        types=_texts(table["event_type"]),
        times=table["timestamp"].to_numpy(),
        values=table["value"].to_numpy(),
        event_ids=_texts(table["event_id"]),
        recommendation_ids=Texts(np.zeros(len(table), np.int32), [""]),
        attributes=_texts(table["attributes"]),
    )


def _texts(column: pa.ChunkedArray) -> Texts:
    coded = pc.fill_null(column, "").combine_chunks().dictionary_encode()
    return Texts(coded.indices.to_numpy(), coded.dictionary.to_pylist())
