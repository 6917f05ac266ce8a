"""Names for the arrays that travel between stages.

A batch holds several users' rows end to end; user `u` owns rows `offsets[u]:offsets[u + 1]`.
"""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.int32]
"""The store's integer keys of items or users. Ids, which are text, exist at the edges only."""

Times = NDArray[np.int64]
"""Microseconds since 1970, UTC."""

Offsets = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
Bits = NDArray[np.uint8]
Hashes = NDArray[np.uint64]
Records = NDArray[np.void]
Array = NDArray[Any]


def offsets_of(lengths: Iterable[int]) -> Offsets:
    """Return the offsets of runs with these lengths."""
    return np.array([0, *accumulate(lengths)], dtype=np.int64)


def owners_of(offsets: Offsets) -> Keys:
    """Return, for each row of a batch, the position of the user who owns it."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def with_room(array: Array, rows: int, fill: float = 0) -> Array:
    """Return the array itself if it has this many rows, or else a copy with rows to spare, so that growth is rare."""
    if len(array) >= rows:
        return array
    grown = np.full((rows + rows // 32 + 256, *array.shape[1:]), fill, array.dtype)
    grown[: len(array)] = array
    return grown


def bits_of(flags: Flags) -> Bits:
    """Return a set of keys as a bitmap, in the layout that faiss reads."""
    return np.packbits(flags, bitorder="little")


def keys_in(bits: Bits) -> Keys:
    return np.flatnonzero(np.unpackbits(bits, bitorder="little").view(np.bool_)).astype(np.int32)
