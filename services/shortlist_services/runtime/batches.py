"""The stages' arguments and results as messages. Arrays travel as bytes."""

from dataclasses import fields
from typing import TypeVar

import numpy as np

from shortlist.arrays import Array
from shortlist.errors import UnavailableError
from shortlist.internal.v1 import batches_pb2 as wire
from shortlist.queries import Filter, Repeats
from shortlist.stages import Selection, Shortlist, Tastes

_Batch = TypeVar("_Batch", Tastes, Shortlist)

_FIELDS = {kind: [field.name for field in fields(kind)] for kind in (Tastes, Shortlist)}
_BOUNDS = ("min", "max", "after", "before")


def pack_array(array: Array) -> wire.Array:
    return wire.Array(dtype=array.dtype.str, shape=array.shape, data=array.tobytes())


def unpack_array(message: wire.Array) -> Array:
    """A copy, because numba would compile every kernel a second time for an array that is read-only."""
    try:
        return np.frombuffer(message.data, message.dtype).reshape(message.shape[:]).copy()
    except (TypeError, ValueError):
        raise _mismatch("An array") from None


def pack_batch(batch: Tastes | Shortlist) -> wire.Batch:
    message = wire.Batch()
    for name in _FIELDS[type(batch)]:
        array = getattr(batch, name)
        message.arrays.add(name=name, dtype=array.dtype.str, shape=array.shape, data=array.tobytes())
    return message


def unpack_batch(kind: type[_Batch], message: wire.Batch) -> _Batch:
    try:
        return kind(**{array.name: unpack_array(array) for array in message.arrays})
    except TypeError:
        raise _mismatch(kind.__name__) from None


def pack_selection(selection: Selection) -> wire.Selection:
    return wire.Selection(
        count=selection.count,
        filters=map(_pack_filter, selection.filters),
        repeats=selection.repeats.value,
        extra=selection.extra,
        explain=selection.explain,
        favoured=[wire.Filters(filters=map(_pack_filter, filters)) for filters in selection.favoured],
    )


def unpack_selection(message: wire.Selection) -> Selection:
    return Selection(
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


def _mismatch(what: str) -> UnavailableError:
    return UnavailableError(f"{what} is not laid out as this service expects: run one release of all four services.")
