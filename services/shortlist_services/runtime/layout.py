"""Checks arrays from another process before they reach a kernel, which would read past their ends without a word.

During a rolling update that process may be of another release. `LAYOUT` tells, and follows the definitions by itself.
The rows of scores need no part in it, since each model's manifest lays them out.
A column that keeps its place but changes its meaning must change its name.
"""

import zlib
from dataclasses import fields
from itertools import pairwise
from typing import Any, get_type_hints

import numpy as np

from shortlist.data.queries import Filter, Relation, Repeats
from shortlist.model import columns
from shortlist.model.spec import ModelSpec
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Array, Bits, Doubles, Flags, Floats, Keys, Offsets
from shortlist.recommend.stages import UserRequest
from shortlist.retrieval.layout import layout_of
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist.statuses import LayoutMismatchError

_DTYPES: dict[Any, str] = {Keys: "<i4", Offsets: "<i8", Floats: "<f4", Doubles: "<f8", Flags: "|b1", Bits: "|u1"}
KEYS, FLOATS = _DTYPES[Keys], _DTYPES[Floats]

FIELDS: dict[type, dict[str, str]] = {
    kind: {name: _DTYPES[alias] for name, alias in get_type_hints(kind).items()} for kind in (UserBatch, Shortlist)
}
"""The dtype of each field of a batch, in order."""

_RAGGED = {kind: [pair for pair in pairwise(names) if pair[0].endswith("offsets")] for kind, names in FIELDS.items()}
"""Each field of offsets, with the next field, which holds the item keys that it divides among the users."""


def layout_checksum() -> int:
    """Return a checksum of all that two services must agree on to read each other's arrays."""
    tables = [
        kind for kind in vars(columns).values() if isinstance(kind, type) and issubclass(kind, columns.ColumnIndex)
    ]
    parts = [
        list(FIELDS.values()),
        [[field.name for field in fields(kind)] for kind in (UserRequest, RetrievalOptions, Filter)],
        [[choice.value for choice in kind] for kind in (Repeats, Relation)],
        # Item statistics never leave a process.
        [list(table.__members__) for table in tables if table is not columns.ItemColumn],
    ]
    return zlib.crc32(repr(parts).encode())


LAYOUT = layout_checksum()


def mismatch(what: str) -> LayoutMismatchError:
    return LayoutMismatchError(
        f"The services disagree on the layout of {what}", "finish the update, so that all four run one release."
    )


def check_layout(layout: int) -> None:
    if layout != LAYOUT:
        raise mismatch("their arrays")


def check_shape(what: str, array: Array, *shape: int | None) -> None:
    """Raise unless the array has this shape, in which None stands for any length."""
    if array.shape != shape and (
        array.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True))
    ):
        raise mismatch(what)


def check_keys(what: str, keys: Array) -> None:
    """Raise unless it is a list of keys. The stage itself checks them against its catalogue."""
    if keys.ndim != 1 or (len(keys) and keys[keys.argmin()] < 0):
        raise mismatch(what)


def check_batch(batch: UserBatch | Shortlist, users: int | None = None) -> None:
    """Raise unless the batch's arrays fit each other, and this many users."""
    users = batch.offsets.size - 1 if users is None else users
    for offsets_name, keys_name in _RAGGED[type(batch)]:
        offsets, keys = getattr(batch, offsets_name), getattr(batch, keys_name)
        check_keys(keys_name, keys)
        check_shape(offsets_name, offsets, users + 1)
        bounds = offsets.tolist()
        if bounds[:1] != [0] or bounds[-1] != len(keys) or bounds != sorted(bounds):
            raise mismatch(offsets_name)
    rows = len(batch.items)
    if isinstance(batch, UserBatch):
        check_shape("pairs", batch.pairs, rows, columns.PAIR_COLUMNS)
        check_shape("users", batch.users, users, None)
        check_shape("attribute_tokens", batch.attribute_tokens, users, None)
    else:
        check_shape("scores", batch.scores, None, rows)
        check_shape("origins", batch.origins, rows)
        check_shape("causes", batch.causes, rows if batch.causes.size else 0)


def check_fits_model(spec: ModelSpec, user_batch: UserBatch, shortlist: Shortlist | None = None) -> None:
    """Raise unless the lengths and tokens that depend on the model are those of this one."""
    if user_batch.users.shape[1] != columns.USER_COLUMNS + len(spec.contexts):
        raise mismatch("users")
    # Read without a sign, a negative token is too large as well.
    if user_batch.attribute_tokens.size and user_batch.attribute_tokens.view(np.uint32).max() >= spec.users.size:
        raise mismatch("attribute_tokens")
    if shortlist and len(shortlist.scores) != 1 + sum(slot.rows for slot in layout_of(spec)):
        raise mismatch("scores")
