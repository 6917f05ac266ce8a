"""Lists as the rows of a table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from shortlist.data.queries import Recommendations
from shortlist.data.records import Kind
from shortlist.errors import InvalidInputError, option
from shortlist.store import Store

_COLUMNS = {"user_id": pa.string(), "item_id": pa.string(), "rank": pa.int32(), "score": pa.float32()}
_TYPES = {
    Kind.CATEGORY: pa.string(),
    Kind.TAGS: pa.list_(pa.string()),
    Kind.NUMBER: pa.float64(),
    Kind.DATE: pa.timestamp("us", "UTC"),
    Kind.TEXT: pa.string(),
}


class ListTable:
    """The columns user_id, item_id, rank and score, then the reasons and the items' attributes, if asked for."""

    def __init__(self, store: Store, attributes: Sequence[str], with_reasons: bool) -> None:
        kinds = store.schema().item_kinds
        if unknown := [name for name in attributes if name not in kinds]:
            known = ", ".join(sorted(kinds)) or "none"
            raise InvalidInputError(
                f"{option('attributes')}: items have no attribute {unknown[0]!r}; the known ones are {known}."
            )
        own = _COLUMNS | ({"reasons": pa.string()} if with_reasons else {})
        added = [(f"item_{name}" if name in own else name, _TYPES[kinds[name]]) for name in attributes]
        self.schema = pa.schema([*own.items(), *added])
        self._store = store
        self._attributes = attributes
        self._with_reasons = with_reasons

    def rows(self, user_ids: Sequence[str], answers: Sequence[Recommendations]) -> pa.RecordBatch:
        """Return a row for each item of each user's list."""
        lengths = [len(answer.item_ids) for answer in answers]
        item_ids = [item_id for answer in answers for item_id in answer.item_ids]
        columns = [
            pa.array(user_ids, pa.string()).take(np.repeat(np.arange(len(lengths)), lengths)),
            item_ids,
            np.concatenate([np.arange(1, length + 1) for length in lengths]),
            [score for answer in answers for score in answer.scores],
        ]
        if self._with_reasons:
            columns.append(["; ".join(reason.text for reason in own) for answer in answers for own in answer.reasons])
        if self._attributes:
            found = self._store.item_attributes(list(set(item_ids)))
            columns += [[found.get(item_id, {}).get(name) for item_id in item_ids] for name in self._attributes]
        return pa.record_batch(columns, schema=self.schema)
