"""Further columns of an event file. Those that look like categories are kept."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist import limits
from shortlist.data.attributes import NAME_BYTES, to_json
from shortlist.data.records import Kind
from shortlist.io.importer.account import FileAccount
from shortlist.io.importer.personal import is_personal
from shortlist.io.importer.samples import sample_columns
from shortlist.io.readers.cells import as_text, flags, present
from shortlist.io.readers.columns import snake_case
from shortlist.io.readers.faults import RowCheck
from shortlist.io.readers.kinds import infer_kind
from shortlist.io.readers.table import TableColumn
from shortlist.io.readers.words import WordingReader, near_duplicates
from shortlist.settings.importing import ImportSettings

PACKED = "attributes"
"""The column in which a dump holds an event's attributes, as a JSON object."""

_USUAL_CATEGORIES = re.compile(r"(?:^|[_.])(?:device|mode|platform|channel|source|country|os|browser)(?:$|_(?!id))")
_NOTES = re.compile(r"(?:^|[_.])(?:remarks?|notes?|comments?)$")
_MAX_CATEGORIES = 250
"""Room for every country."""


class EventAttributes:
    def __init__(
        self, columns: Sequence[TableColumn], key: TableColumn, options: ImportSettings, account: FileAccount
    ) -> None:
        self.readers: dict[str, WordingReader] = {}
        self._packed: TableColumn | None = None
        asked_for = {snake_case(name) for name in options.keep}
        for column, sample in zip(columns, sample_columns(columns, key, whole=False), strict=True):
            name = snake_case(column.name)
            if name == PACKED and all(text.startswith("{") for text in filter(None, as_text(sample)[:1].to_pylist())):
                self._packed = column
            elif reason := None if name in asked_for else _why_not(name, column, sample):
                account.unused[column.name] = reason
            elif (name := name.removeprefix(f"{PACKED}.")) in self.readers or len(name.encode()) > NAME_BYTES:
                account.unused[column.name] = "its name is taken or too long"
            else:
                self.readers[name] = WordingReader(column, Kind.CATEGORY)
                if duplicates := near_duplicates(sample):
                    account.remarks[name] = duplicates

    def read(self, check: RowCheck) -> pa.Array:
        """Return each row's attributes as JSON. Few rows differ, so each distinct one is spelled once."""
        columns = {name: check.read(reader) for name, reader in self.readers.items()}
        packed = as_text(self._packed.of(check.block)) if self._packed else pa.nulls(len(check.block), pa.string())
        if not columns and packed.null_count == len(packed):
            return packed
        examples, example_of_row = _distinct_rows([packed, *columns.values()])
        rows = zip(*(cells.take(examples).to_pylist() for cells in (packed, *columns.values())), strict=True)
        distinct = pa.array(
            [_spell(text, dict(zip(columns, cells, strict=True))) for text, *cells in rows], pa.string()
        )
        texts = distinct.take(example_of_row)
        blamed = self._packed or next(iter(self.readers.values())).column
        check.refuse(~present(texts), blamed, "is not a JSON object: correct it")
        too_long = flags(pc.greater(pc.binary_length(texts), limits.ATTRIBUTES_BYTES))
        check.refuse(too_long, blamed, f"is in a row past the limit of {limits.ATTRIBUTES_BYTES:,} bytes: shorten it")
        return pc.if_else(pc.equal(texts, "{}"), pa.scalar(None, pa.string()), texts)


def _why_not(name: str, column: TableColumn, sample: pa.Array) -> str | None:
    cells = pc.drop_null(as_text(sample))
    if is_personal(name, cells):
        return "personal"
    if not len(cells):
        return "empty"
    distinct = len(pc.unique(cells))
    if name.startswith(f"{PACKED}.") or (_USUAL_CATEGORIES.search(name) and distinct <= _MAX_CATEGORIES):
        return None
    repeats = distinct <= min(_MAX_CATEGORIES, len(cells) / 2)
    names_a_thing = name.endswith(("_id", "_no", "_number")) or _NOTES.search(name)
    if column.table.named and repeats and not names_a_thing and infer_kind(name, sample) is Kind.CATEGORY:
        return None
    return "not a category"


def _distinct_rows(columns: Sequence[pa.Array]) -> tuple[pa.Array, pa.Array]:
    """Return the index of one example of each distinct row, and for every row the index of its example."""
    filled = [cells for cells in columns if cells.null_count < len(cells)] or columns[:1]
    sorts, *others = (cells.dictionary_encode(null_encoding="encode") for cells in filled)
    for codes in others:
        combined = sorts.indices.to_numpy().astype(np.int64) * len(codes.dictionary) + codes.indices.to_numpy()
        sorts = pa.array(combined).dictionary_encode()
    examples = np.empty(len(sorts.dictionary), dtype=np.int64)
    examples[sorts.indices.to_numpy()] = np.arange(len(sorts))
    return pa.array(examples), sorts.indices


def _spell(packed: str | None, cells: Mapping[str, Any]) -> str | None:
    """Return a row's attributes as JSON, or None if the packed ones are malformed."""
    try:
        attributes = {**json.loads(packed or "{}"), **{name: cell for name, cell in cells.items() if cell}}
        text = to_json({name: value for name, value in attributes.items() if value is not None})
        text.encode()
    except (ValueError, TypeError, RecursionError, OverflowError):
        return None
    return text
