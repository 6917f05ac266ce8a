"""Reads the lists that another system made, so that an evaluation can score them beside ours."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike, fspath

import numpy as np
import pyarrow as pa

from shortlist.data.catalogue import Catalogue
from shortlist.errors import InvalidInputError
from shortlist.io.importer.request import TableSource
from shortlist.io.readers.cells import present
from shortlist.io.readers.columns import ITEM_ID, USER_ID, Field, Fields
from shortlist.io.readers.faults import BadRows, RowCheck
from shortlist.io.readers.frames import open_frame
from shortlist.io.readers.ids import IdReader
from shortlist.io.readers.numbers import NumberReader
from shortlist.io.readers.sources import open_tables
from shortlist.io.readers.table import ReadOptions, Table
from shortlist.numeric.arrays import Array, Doubles, Keys, keys_in
from shortlist.numeric.kernels import EMPTY
from shortlist.store import Store
from shortlist.store.users import find_users
from shortlist.system.scratch import scratch_folder
from shortlist_trainer.dataset.windows import pair_codes
from shortlist_trainer.evaluation.folds import Fold

RANK = Field("rank", "rank", "position pos")
SCORE = Field("score", "score", "prediction relevance")
_FIELDS = Fields((USER_ID, ITEM_ID), (RANK, SCORE), own_name_wins=True)


@dataclass(frozen=True, slots=True)
class ExternalLists:
    """Another system's lists: an entry for each user and item, sorted by user and then by rank."""

    users: Keys
    items: Keys
    """Every item that the store lacks has the key `unknown_item`. It keeps its rank, and is a miss."""
    unknown_item: int
    ordered_by: str
    """What gave the ranks: a column, or the order of the rows."""
    unknown_users: int
    """How many ids in the table name no user of the store."""
    duplicates: int
    """How many rows repeated an item of their list, and were dropped."""

    def top_k(self, users: Keys, count: int) -> Keys:
        """Return a row of `count` items for each of the users, padded with `EMPTY`."""
        starts, ends = self.users.searchsorted(users), self.users.searchsorted(users, side="right")
        indices = starts[:, None] + np.arange(count)
        return np.where(indices < ends[:, None], self.items.take(indices, mode="clip"), EMPTY).astype(np.int32)


def read_lists(name: str, source: TableSource, store: Store, catalogue: Catalogue) -> ExternalLists:
    """Read `user_id`, `item_id` and perhaps `rank` or `score`, from anything that an import reads."""
    settings, keys = store.settings, _KeyFinder(store, catalogue)
    blocks: list[tuple[Keys, Keys, Doubles]] = []
    orders: dict[str, None] = {}
    with scratch_folder() as scratch:
        reading = ReadOptions(settings.importing, _FIELDS.header_score, scratch, settings.s3)
        tables = (
            open_tables(fspath(source), reading)
            if isinstance(source, str | PathLike)
            else [open_frame(source, name, _FIELDS)]
        )
        for table in tables:
            field = next((field for field in (RANK, SCORE) if _FIELDS.find(table, field)), None)
            orders[field.name if field else "row order"] = None
            for user_ids, item_ids, order in _read_table(table, field, store):
                blocks.append((keys.of_users(user_ids), keys.of_items(item_ids), order))
    if not blocks:
        raise InvalidInputError(f"{name} has no rows", "give a row for each user and recommended item.")
    users, items, order = (np.concatenate(column) for column in zip(*blocks, strict=True))
    for kind, known in ("user", users != EMPTY), ("item", items < catalogue.size):
        if not known.any():
            raise InvalidInputError(
                f"No {kind} in {name} is in the store", "write the ids as they were imported, not a model's indices."
            )
    rows = np.lexsort((order, users))
    rows = rows[users[rows] != EMPTY]
    first = rows[np.sort(np.unique(pair_codes(users[rows], items[rows]), return_index=True)[1])]
    return ExternalLists(
        users=users[first],
        items=items[first].clip(max=catalogue.size),
        unknown_item=catalogue.size,
        ordered_by=" and ".join(orders),
        unknown_users=len(keys.unknown_users),
        duplicates=len(rows) - len(first),
    )


def list_notes(name: str, lists: ExternalLists, fold: Fold) -> Iterator[str]:
    """Yield sentences that say how the lists were read, and what in them could not hit."""
    returning = fold.earlier_events > 0
    users, top = fold.measured.users[returning], fold.measured.lists[name][returning]
    lengths, count = (top != EMPTY).sum(axis=1), top.shape[1]
    is_known = (top != EMPTY) & (top != lists.unknown_item)
    is_on_offer = np.isin(top, keys_in(fold.window.on_offer))
    covered = f"{np.count_nonzero(lengths):,} of the {len(users):,} returning users"
    yield f"There are lists for {covered} in {name}, sorted by {lists.ordered_by}."
    counts = {
        "users with no list, who count as misses": np.count_nonzero(lengths == 0),
        f"lists of fewer than {count} items": np.count_nonzero((lengths > 0) & (lengths < count)),
        "users who are not in the store, and are ignored": lists.unknown_users,
        "rows that repeat an item of their list, and are dropped": lists.duplicates,
        "entries whose item is not in the store, which count as misses": np.count_nonzero(top == lists.unknown_item),
        "entries whose item was not on offer at the cutoff, which may be a sign of later data": np.count_nonzero(
            is_known & ~is_on_offer
        ),
        "entries that the user already had, which count as misses since repeats are off": _repeats(fold, users, top),
    }
    yield from (f"In {name}, {what}: {number:,}." for what, number in counts.items() if number)


def _repeats(fold: Fold, users: Keys, top: Keys) -> int:
    """Return how many entries of the lists met the goal before the cutoff, in a task that excludes repeats."""
    dataset = fold.fitted.dataset
    if dataset.spec.task.repeats:
        return 0
    goals = dataset.whole.signals["goal"]
    earlier = pair_codes(dataset.owners[goals], dataset.snapshot.log.events["item"][goals])
    return int(np.isin(pair_codes(users[:, None], top), earlier).sum())


def _read_table(table: Table, order: Field | None, store: Store) -> Iterator[tuple[pa.Array, pa.Array, Doubles]]:
    """Yield blocks of user ids, item ids and sort keys. The best item of a list has the lowest sort key."""
    readers: list[IdReader | NumberReader] = [IdReader(_FIELDS.require(table, field)) for field in _FIELDS.required]
    if order:
        readers.append(NumberReader(_FIELDS.require(table, order), store.settings.importing))
    for block in table.blocks():
        check = RowCheck(table, block, BadRows())
        columns = [check.read(reader) for reader in readers]
        for reader, cells in zip(readers, columns, strict=True):
            check.refuse(~present(cells), reader.column, "is empty: fill it in, or remove the row")
        check.finish()
        if len(block):
            numbers = columns[2].to_numpy() if order else np.zeros(len(block))
            yield columns[0], columns[1], -numbers if order is SCORE else numbers


class _KeyFinder:
    """Turns ids into the store's keys, and remembers the ids that the store lacks."""

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self.unknown_users: set[str] = set()
        self._unknown_items: dict[str, int] = {}
        self._store, self._catalogue = store, catalogue

    def of_users(self, cells: pa.Array) -> Keys:
        """Return each user's key, following merges, or `EMPTY`."""
        ids, indices = _distinct(cells)
        with self._store.database.reading() as connection:
            found = find_users(connection, ids, with_profiles=False)
        self.unknown_users.update(user_id for user_id in ids if user_id not in found)
        return np.array([found[user_id].key if user_id in found else EMPTY for user_id in ids], np.int32)[indices]

    def of_items(self, cells: pa.Array) -> Keys:
        """Return each item's key. An unknown item gets one past the catalogue, so that its duplicates are found."""
        ids, indices = _distinct(cells)
        keys, unknown = self._catalogue.ids.keys(ids), self._unknown_items
        for index in np.flatnonzero(keys == EMPTY).tolist():
            keys[index] = unknown.setdefault(ids[index], self._catalogue.size + len(unknown))
        return keys[indices]


def _distinct(cells: pa.Array) -> tuple[list[str], Array]:
    """Return the distinct ids, and the index of each cell among them."""
    encoded = cells.dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
