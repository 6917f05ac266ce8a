"""The attributes in a table of items or of users: their names, their kinds and their values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist import limits
from shortlist.data.attributes import MAX_NUMBER, check_name, to_json
from shortlist.data.records import RELEASED_AT, Kind
from shortlist.errors import InvalidInputError
from shortlist.io.importer.account import FileAccount
from shortlist.io.importer.personal import is_personal
from shortlist.io.importer.samples import sample_columns
from shortlist.io.readers import columns as names
from shortlist.io.readers.cells import as_text, flags, present
from shortlist.io.readers.columns import snake_case
from shortlist.io.readers.faults import CellReader, RowCheck
from shortlist.io.readers.kinds import infer_kind
from shortlist.io.readers.numbers import NumberReader
from shortlist.io.readers.table import TableColumn, split_kind
from shortlist.io.readers.times import TimeReader
from shortlist.io.readers.words import TagsReader, WordingReader, near_duplicates
from shortlist.settings.importing import ImportSettings

_MAX_BYTES_PER_BYTE = 6
"""JSON spells a control character in six."""

_BYTES_PER_ATTRIBUTE = 32
"""Room for the signs round a name and a value, or for a number."""


@dataclass(frozen=True)
class AttributeRules:
    owner: str
    """`item` or `user`."""
    options: ImportSettings
    settled: dict[str, Kind]
    """The kinds in the store. Each file adds its own, so that the files of one import agree."""

    @property
    def chosen(self) -> Mapping[str, Kind]:
        kinds = self.options.item_kinds if self.owner == "item" else self.options.user_kinds
        return {snake_case(name): kind for name, kind in kinds.items()}


class AttributeColumns:
    def __init__(
        self, columns: Sequence[TableColumn], key: TableColumn, rules: AttributeRules, account: FileAccount
    ) -> None:
        self.readers: dict[str, CellReader] = {}
        self.kinds: dict[str, Kind] = {}
        self._rules = rules
        releases = names.RELEASED_AT.candidates({column.position: column.name for column in columns})
        for column, sample in zip(columns, sample_columns(columns, key, whole=True), strict=True):
            name = self._name_of(column)
            kind = self._kind_of(column, name, sample)
            if kind is None:
                account.unused[column.name] = "empty"
            elif self._is_withheld(column, name, sample):
                account.unused[column.name] = "personal"
            else:
                is_release = rules.owner == "item" and releases == [column.position] and not column.declared_kind
                self._add(RELEASED_AT if is_release and kind is Kind.DATE else name, kind, column)
                if kind is Kind.CATEGORY and (duplicates := near_duplicates(sample)):
                    account.remarks[name] = duplicates

    def read(self, check: RowCheck) -> list[dict[str, Any]]:
        """Return each row's attributes. None removes one."""
        rows: list[dict[str, Any]] = [{} for _ in range(len(check.block))]
        for name, reader in self.readers.items():
            values = self._values(check, name, reader)
            named = present(reader.column.of(check.block)) if reader.column.table.sparse else None
            for row, value in enumerate(values.to_pylist()):
                if named is None or named[row]:
                    rows[row][name] = value
        self._check_sizes(check, rows)
        return rows

    def _name_of(self, column: TableColumn) -> str:
        """Return the attribute's name: in snake case, unless the store or a dump already spells it otherwise."""
        written = split_kind(column.name)[0]
        if column.declared_kind or written in self._rules.settled:
            return written
        name = snake_case(written).removeprefix("attributes.")
        return next((known for known in self._rules.settled if snake_case(known) == name), name)

    def _kind_of(self, column: TableColumn, name: str, sample: pa.Array) -> Kind | None:
        if name == RELEASED_AT:
            return Kind.DATE
        known = self._rules.chosen.get(snake_case(name)) or column.declared_kind or self._rules.settled.get(name)
        return known or infer_kind(snake_case(name), sample)

    def _is_withheld(self, column: TableColumn, name: str, sample: pa.Array) -> bool:
        rules = self._rules
        wanted = {*map(snake_case, (*rules.options.keep, *rules.settled)), *rules.chosen}
        if rules.owner == "item" or column.declared_kind or snake_case(name) in wanted:
            return False
        return is_personal(snake_case(name), sample)

    def _add(self, name: str, kind: Kind, column: TableColumn) -> None:
        check_name(str(column), name)
        if name in self.readers:
            raise InvalidInputError(f"{column.table.name} has two columns for the attribute {name!r}", "rename one.")
        self.kinds[name] = self._rules.settled[name] = kind
        if kind is Kind.NUMBER:
            self.readers[name] = NumberReader(column, self._rules.options)
        elif kind is Kind.DATE:
            self.readers[name] = TimeReader(column, self._rules.options)
        else:
            self.readers[name] = TagsReader(column) if kind is Kind.TAGS else WordingReader(column, kind)

    def _values(self, check: RowCheck, name: str, reader: CellReader) -> pa.Array:
        values, wrong, problem = reader.read(reader.column.of(check.block))
        if wrong is not None:
            retype = self.kinds[name] in (Kind.NUMBER, Kind.DATE) and name != RELEASED_AT
            otherwise = f", or give {name} another kind in [importing.{self._rules.owner}_kinds]" if retype else ""
            check.refuse(wrong, reader.column, problem + otherwise)
        if self.kinds[name] is Kind.NUMBER:
            huge = flags(pc.greater(pc.abs(values), MAX_NUMBER))
            check.refuse(huge, reader.column, f"is past the limit of {MAX_NUMBER:g}: correct it")
        return values

    def _check_sizes(self, check: RowCheck, rows: Sequence[dict[str, Any]]) -> None:
        """Refuse rows that are too long. Only a row whose cells come near the limit is spelled out and measured."""
        worded = [reader.column for name, reader in self.readers.items() if self.kinds[name] is not Kind.DATE]
        if not worded:
            return
        sizes = np.array([pc.binary_length(as_text(column.of(check.block))).fill_null(0) for column in worded])
        frame = sum(len(name.encode()) + _BYTES_PER_ATTRIBUTE for name in self.readers)
        too_long = _MAX_BYTES_PER_BYTE * sizes.sum(axis=0) + frame > limits.ATTRIBUTES_BYTES
        for row in np.flatnonzero(too_long).tolist():
            filled = {name: value for name, value in rows[row].items() if value is not None}
            too_long[row] = len(to_json(filled).encode()) > limits.ATTRIBUTES_BYTES
        problem = f"takes the row past the limit of {limits.ATTRIBUTES_BYTES:,} bytes: shorten it"
        for index, column in enumerate(worded):
            check.refuse(too_long & (sizes.argmax(axis=0) == index), column, problem)
