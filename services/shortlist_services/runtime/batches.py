"""The stages' arguments and results as messages. Arrays travel as bytes."""

from typing import TypeVar

import numpy as np

from shortlist.data.queries import Filter, Repeats
from shortlist.internal.v1 import batches_pb2 as wire
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Array, Floats, Keys
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist_services.runtime import layout

_Batch = TypeVar("_Batch", UserBatch, Shortlist)

_BOUNDS = ("min", "max", "after", "before")


def pack_array(array: Array) -> wire.Array:
    return wire.Array(dtype=array.dtype.str, shape=array.shape, data=array.tobytes())


def unpack_array(message: wire.Array, dtype: str) -> Array:
    """Return a copy, because numba would compile every kernel a second time for an array that is read-only."""
    if message.dtype != dtype:
        raise layout.mismatch("an array's type")
    try:
        return np.frombuffer(message.data, dtype).reshape(message.shape[:]).copy()
    except ValueError:
        raise layout.mismatch("an array's shape") from None


def unpack_floats(message: wire.Array, *shape: int | None) -> Floats:
    """Return floats of this shape, in which None stands for any length."""
    array = unpack_array(message, layout.FLOATS)
    layout.check_shape("the ranker's features or scores", array, *shape)
    return array


def unpack_keys(message: wire.Array) -> Keys:
    keys = unpack_array(message, layout.KEYS)
    layout.check_keys("items", keys)
    return keys


def pack_batch(batch: UserBatch | Shortlist) -> wire.Batch:
    message = wire.Batch(layout=layout.LAYOUT)
    for name in layout.FIELDS[type(batch)]:
        array = getattr(batch, name)
        message.arrays.add(dtype=array.dtype.str, shape=array.shape, data=array.tobytes())
    return message


def unpack_batch(kind: type[_Batch], message: wire.Batch, users: int | None = None) -> _Batch:
    """Return the batch. Raise `LayoutMismatchError` unless it has this release's layout, and this many users."""
    layout.check_layout(message.layout)
    dtypes = layout.FIELDS[kind].values()
    if len(message.arrays) != len(dtypes):
        raise layout.mismatch(kind.__name__)
    batch = kind(*map(unpack_array, message.arrays, dtypes))
    layout.check_batch(batch, users)
    return batch


def pack_options(options: RetrievalOptions) -> wire.RetrievalOptions:
    return wire.RetrievalOptions(
        count=options.count,
        filters=map(_pack_filter, options.filters),
        repeats=options.repeats.value,
        extra=options.extra,
        explain=options.explain,
        favoured=[wire.Filters(filters=map(_pack_filter, filters)) for filters in options.favoured],
    )


def unpack_options(message: wire.RetrievalOptions) -> RetrievalOptions:
    return RetrievalOptions(
        count=message.count,
        filters=tuple(map(_unpack_filter, message.filters)),
        repeats=Repeats(message.repeats),
        extra=message.extra[:],
        explain=message.explain,
        favoured=tuple(tuple(map(_unpack_filter, group.filters)) for group in message.favoured),
    )


def _pack_filter(rule: Filter) -> wire.Filter:
    bounds = {bound: getattr(rule, bound) for bound in _BOUNDS}
    return wire.Filter(attribute=rule.attribute, any_of=rule.any_of, none_of=rule.none_of, **bounds)


def _unpack_filter(message: wire.Filter) -> Filter:
    bounds = {bound: getattr(message, bound) for bound in _BOUNDS if message.HasField(bound)}
    return Filter(message.attribute, tuple(message.any_of), tuple(message.none_of), **bounds)
