"""A table of events, checked and in the store's form."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from shortlist import limits
from shortlist.data.attributes import MAX_NUMBER
from shortlist.data.records import event_type_name
from shortlist.data.times import SECOND, wall_clock
from shortlist.errors import option
from shortlist.io.importer.account import RowCounter
from shortlist.io.importer.event_attributes import EventAttributes
from shortlist.io.importer.event_times import RowOrder, with_date_and_time_joined
from shortlist.io.readers.cells import as_text, flags, present, without_empty
from shortlist.io.readers.columns import EVENT_ID, EVENT_TYPE, ITEM_ID, TIMESTAMP, USER_ID, VALUE, Fields, snake_case
from shortlist.io.readers.faults import CellReader, RowCheck
from shortlist.io.readers.ids import IdReader
from shortlist.io.readers.numbers import NumberReader
from shortlist.io.readers.table import Parsed, Table, TableColumn
from shortlist.io.readers.times import TimeReader
from shortlist.settings.importing import ImportSettings
from shortlist.store.bulk import EVENT_SCHEMA

EVENT_FIELDS = Fields((USER_ID, ITEM_ID), (TIMESTAMP, EVENT_TYPE, VALUE, EVENT_ID), option("map"))
OUTSIDE_THE_CUT = f"outside {option('since')} and {option('until')}"

_NO_TIME_COLUMN = (
    f", or, as training splits the log by time, let the order of the rows stand for it with {option('row_order')}"
)


@dataclass(frozen=True)
class EventRules:
    options: ImportSettings
    fields: Fields = EVENT_FIELDS
    event_type: str | None = None
    """The type of the rows that have none."""
    since: int | None = None
    until: int | None = None
    row_order: RowOrder | None = None


class EventFile:
    def __init__(self, table: Table, rules: EventRules, counter: RowCounter) -> None:
        self._table = table if rules.row_order else with_date_and_time_joined(table, rules.fields)
        self._rules, self._counter = rules, counter
        self._account = counter.account.add_file(self._table)
        self._readers = self._find_readers()
        self._usual_type = self._find_usual_type()
        used = {reader.column.position for reader in self._readers.values()}
        rest = [TableColumn(self._table, at) for at, name in enumerate(self._table.columns) if name and at not in used]
        self._attributes = EventAttributes(rest, self._readers["item_id"].column, rules.options, self._account)

    def batches(self) -> Iterator[pa.RecordBatch]:
        for check in self._counter.checks(self._table):
            columns = self._read(check)
            if check.kept.any():
                kept = columns if check.kept.all() else [cells.filter(pa.array(check.kept)) for cells in columns]
                yield self._counted(pa.record_batch(kept, schema=EVENT_SCHEMA))
        for name, reader in (self._readers | self._attributes.readers).items():
            self._account.note(name, reader)

    def _find_readers(self) -> dict[str, CellReader]:
        table, fields, options = self._table, self._rules.fields, self._rules.options
        readers: dict[str, CellReader] = {
            field.name: IdReader(fields.require(table, field)) for field in fields.required
        }
        if self._rules.row_order:
            self._account.remarks["timestamp"] = RowOrder.remark
        else:
            readers["timestamp"] = TimeReader(
                fields.require(table, TIMESTAMP, _NO_TIME_COLUMN), options, of_events=True
            )
        if column := fields.find(table, EVENT_TYPE):
            readers["event_type"] = _TypeReader(column)
        if column := fields.find(table, VALUE):
            readers["value"] = NumberReader(column, options)
        if column := fields.find(table, EVENT_ID):
            readers["event_id"] = IdReader(column)
        return readers

    def _find_usual_type(self) -> str:
        """Return the type of events that have none. Without a type, one star would count as a liking."""
        if self._rules.event_type:
            if "event_type" in self._readers:
                self._account.remarks["event_type"] = "the given type applies only to its empty cells"
            return _type_name(self._rules.event_type)
        value = self._readers.get("value")
        if value and "event_type" not in self._readers and snake_case(value.column.name) in ("rating", "stars"):
            self._account.remarks["event_type"] = f"rating, after the column {value.column.name!r}"
            return "rating"
        return ""

    def _read(self, check: RowCheck) -> list[pa.Array]:
        users = check.read(self._readers["user_id"])
        check.leave_out(~present(users), "with no user")
        items = check.read(self._readers["item_id"])
        check.leave_out(~present(items), "with no item")
        times = self._read_times(check)
        types = self._optional(check, "event_type").fill_null(self._usual_type)
        values = self._optional(check, "value")
        if reader := self._readers.get("value"):
            huge = flags(pc.greater(pc.abs(values), MAX_NUMBER))
            check.refuse(huge, reader.column, f"is past the limit of {MAX_NUMBER:g}: correct it")
        return [users, items, types, times, values, self._optional(check, "event_id"), self._attributes.read(check)]

    def _optional(self, check: RowCheck, name: str) -> pa.Array:
        reader = self._readers.get(name)
        return check.read(reader) if reader else pa.nulls(len(check.block), EVENT_SCHEMA.field(name).type)

    def _read_times(self, check: RowCheck) -> pa.Array:
        rules = self._rules
        if rules.row_order:
            times = rules.row_order.next_times(len(check.block))
        else:
            reader = self._readers["timestamp"]
            times = check.read(reader)
            check.refuse(~present(times), reader.column, "holds no time: fill it in")
        check.leave_out(
            flags(pc.greater(times, wall_clock() + limits.SECONDS_AHEAD * SECOND)), "dated over a day ahead"
        )
        if rules.since is not None:
            check.leave_out(flags(pc.less(times, rules.since)), OUTSIDE_THE_CUT)
        if rules.until is not None:
            check.leave_out(flags(pc.greater_equal(times, rules.until)), OUTSIDE_THE_CUT)
        return times

    def _counted(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        account = self._counter.account
        account.cover(*pc.min_max(batch["timestamp"]).as_py().values())
        account.types.update({row["values"]: row["counts"] for row in pc.value_counts(batch["event_type"]).to_pylist()})
        return batch


@dataclass(frozen=True)
class _TypeReader:
    column: TableColumn
    remark: str = ""

    def read(self, cells: pa.Array) -> Parsed:
        distinct = as_text(cells).dictionary_encode()
        names = [_type_name(spelling) for spelling in distinct.dictionary.to_pylist()]
        unfit = ["\0" in name or len(name.encode()) > limits.ID_BYTES for name in names]
        return Parsed(
            without_empty(pa.array(names, pa.string())).take(distinct.indices),
            flags(pa.array(unfit, pa.bool_()).take(distinct.indices)),
            f"is past the limit of {limits.ID_BYTES} bytes for a type, or holds a NUL character: correct it",
        )


def _type_name(spelling: str) -> str:
    return event_type_name(unicodedata.normalize("NFKC", spelling).strip().rstrip("."))
