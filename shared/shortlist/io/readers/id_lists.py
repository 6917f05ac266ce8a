"""Files that only name users, or users and items."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from shortlist.io.readers.cells import present
from shortlist.io.readers.columns import ITEM_ID, USER_ID, Fields
from shortlist.io.readers.faults import BadRows, RowCheck
from shortlist.io.readers.ids import IdReader
from shortlist.io.readers.sources import open_tables
from shortlist.io.readers.table import ReadOptions
from shortlist.settings.importing import ImportSettings
from shortlist.settings.s3 import S3Settings
from shortlist.system.scratch import scratch_folder


def read_ids(path: Path | str, columns: Sequence[str], s3: S3Settings | None = None) -> Iterator[pa.RecordBatch]:
    """Yield the exact ids in `user_id`, or in `user_id` and `item_id`, in the file's order, from filled rows."""
    fields = Fields([{"user_id": USER_ID, "item_id": ITEM_ID}[name] for name in columns], own_name_wins=True)
    with scratch_folder() as scratch:
        reading = ReadOptions(ImportSettings(), fields.header_score, scratch, s3 or S3Settings())
        for table in open_tables(path, reading):
            readers = [IdReader(fields.require(table, field)) for field in fields.required]
            for block in table.blocks():
                check = RowCheck(table, block, BadRows())
                ids = [check.read(reader) for reader in readers]
                check.finish()
                filled = np.logical_and.reduce([present(cells) for cells in ids])
                yield pa.record_batch(ids, names=list(columns)).filter(pa.array(filled))
