"""When an import gives an attribute another kind, the values already stored have to follow."""

import json
from collections.abc import Iterable, Mapping

from sqlalchemy import Table, select

from shortlist.data.attributes import attributes_text, converted
from shortlist.data.records import Attributes, Kind
from shortlist.errors import InvalidInputError
from shortlist.store import tables
from shortlist.store.queries import BLOCK_ROWS
from shortlist.store.schema import read_kinds, save_kinds
from shortlist.store.writing import Write


class KindChange:
    """Stores the kinds of an import, and converts old values. One that cannot be must be replaced by the import."""

    def __init__(self, write: Write, owner: str, kinds: Mapping[str, Kind]) -> None:
        self._write = write
        self._owner = owner
        self._stranded: set[tuple[str, str]] = set()
        """The id and the attribute of each value that could not be converted."""
        stored = read_kinds(write.connection, owner)
        old = dict(stored.by_name)
        new = {name: stored.declare(f"{owner}s.attributes", name, kind) for name, kind in kinds.items()}
        self._changed = {name: (old[name], kind) for name, kind in new.items() if old.get(name, kind) != kind}
        save_kinds(write, stored)
        if self._changed:
            self._convert(tables.items if owner == "item" else tables.users)

    def note_replaced(self, rows: Iterable[tuple[str, Attributes]]) -> None:
        if self._stranded:
            self._stranded.difference_update((row_id, name) for row_id, attributes in rows for name in attributes)

    def refuse_if_values_are_lost(self) -> None:
        if self._stranded:
            row_id, name = min(self._stranded)
            old, new = self._changed[name]
            raise InvalidInputError(
                f"The {self._owner} attribute {name!r} would change from {old} to {new}, which the stored value of "
                f"{self._owner} {row_id!r} cannot become",
                f"keep the kind, or give that {self._owner} a new value.",
            )

    def _convert(self, table: Table) -> None:
        write, last = self._write, -1
        described = select(table.c.key, table.c.id, table.c.attributes).where(table.c.attributes.is_not(None))
        page = described.order_by(table.c.key).limit(BLOCK_ROWS)
        while rows := write.connection.execute(page.where(table.c.key > last)).all():
            last = rows[-1].key
            texts = {key: new for key, row_id, old in rows if (new := self._converted(row_id, old)) != old}
            revisions = {"revision": [write.revision] * len(texts)} if table is tables.items else {}
            write.update(table, list(texts), {"attributes": list(texts.values()), **revisions})
        if table is tables.items:
            write.counters.items_revision = write.revision
        else:
            write.counters.users_revision = write.revision

    def _converted(self, row_id: str, text: str) -> str | None:
        attributes = json.loads(text)
        for name in attributes.keys() & self._changed.keys():
            try:
                attributes[name] = converted(attributes.pop(name), *self._changed[name])
            except ValueError:
                self._stranded.add((row_id, name))
        return attributes_text(f"The {self._owner} {row_id!r}", attributes)
