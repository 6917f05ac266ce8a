"""A table of items, or of users, as changes to the store."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shortlist.data.records import ItemChange, UserChange
from shortlist.data.times import NO_TIME
from shortlist.errors import option
from shortlist.io.importer.account import RowCounter
from shortlist.io.importer.attributes import AttributeColumns, AttributeRules
from shortlist.io.readers.cells import present
from shortlist.io.readers.columns import AVAILABLE_FROM, AVAILABLE_UNTIL, HIDDEN, ITEM_ID, USER_ID, Fields
from shortlist.io.readers.faults import CellReader, RowCheck
from shortlist.io.readers.ids import IdReader
from shortlist.io.readers.table import Table, TableColumn
from shortlist.io.readers.times import TimeReader
from shortlist.io.readers.words import FlagReader

_OWN_ITEM_ID = replace(ITEM_ID, usual=f"id {ITEM_ID.usual}", vague="isbn item iid")
_OWN_USER_ID = replace(USER_ID, usual=f"id {USER_ID.usual}", vague="uid user")
ITEM_FIELDS = Fields([_OWN_ITEM_ID], (HIDDEN, AVAILABLE_FROM, AVAILABLE_UNTIL), option("item_map"), own_name_wins=True)
USER_FIELDS = Fields([_OWN_USER_ID], (), option("user_map"), own_name_wins=True)

_CLEARED = {HIDDEN.name: False, AVAILABLE_FROM.name: NO_TIME, AVAILABLE_UNTIL.name: NO_TIME}
"""What an empty cell sets each field to."""


class AttributeFile:
    def __init__(self, table: Table, fields: Fields, rules: AttributeRules, counter: RowCounter) -> None:
        self._table, self._counter = table, counter
        self._account = counter.account.add_file(table)
        [key] = fields.required
        first_by_default = not table.named and key.name not in fields.maps
        self._key = key.name
        self._ids = IdReader(TableColumn(table, 0) if first_by_default else fields.require(table, key))
        self._fields: dict[str, CellReader] = {
            field.name: FlagReader(column) if field is HIDDEN else TimeReader(column, rules.options)
            for field in fields.optional
            if (column := fields.find(table, field))
        }
        used = {reader.column.position for reader in (self._ids, *self._fields.values())}
        rest = [TableColumn(table, position) for position in range(len(table.columns)) if position not in used]
        self._attributes = AttributeColumns(rest, self._ids.column, rules, self._account)
        counter.account.kinds |= self._attributes.kinds

    def items(self) -> Iterator[ItemChange]:
        return (ItemChange(*row) for row in self._rows())

    def users(self) -> Iterator[UserChange]:
        return (UserChange(own_id, attributes) for own_id, attributes, *_ in self._rows())

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        for check in self._counter.checks(self._table, may_end_in_totals=self._table.from_spreadsheet):
            ids = check.read(self._ids)
            check.leave_out(~present(ids), "with no id")
            fields = [self._field(check, name).to_pylist() for name in _CLEARED]
            attributes = self._attributes.read(check)
            yield from compress(zip(ids.to_pylist(), attributes, *fields, strict=True), check.kept)
        for name, reader in ({self._key: self._ids} | self._fields | self._attributes.readers).items():
            self._account.note(name, reader)

    def _field(self, check: RowCheck, name: str) -> pa.Array:
        """Return a field's new values. Null leaves the field as it is."""
        reader = self._fields.get(name)
        if reader is None:
            return pa.nulls(len(check.block))
        values = check.read(reader)
        filled = values.fill_null(_CLEARED[name])
        return pc.if_else(reader.column.of(check.block).is_valid(), filled, values) if self._table.sparse else filled
