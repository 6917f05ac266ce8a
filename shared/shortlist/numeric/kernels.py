"""How hot loops are compiled, and the small parts that they share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from shortlist.numeric.arrays import Bits, Doubles, Floats, Keys, Offsets
from shortlist.numeric.kernel_cache import compiled

Function = TypeVar("Function", bound=Callable[..., Any])

EMPTY = -1
"""Pads a list of keys, and marks a free slot in a table."""


def _compile(function: Function, **options: Any) -> Function:
    return cast(Function, compiled(function, nogil=True, error_model="numpy", **options))


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL. It may call other kernels, from any file."""
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """Compile a kernel whose sums may be reordered, so that they run in vector registers."""
    return _compile(function, fastmath={"reassoc", "contract"})


@intrinsic  # type: ignore[untyped-decorator]
def put(_typing: Any, matrix: Any, column: Any, values: Any) -> Any:
    """Write a tuple of numbers down one column of a float32 matrix. For use in a kernel."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        array = context.make_array(matrix)(context, builder, arguments[0])
        for row, (value, kind) in enumerate(zip(cgutils.unpack_tuple(builder, arguments[2]), values, strict=True)):
            index = [context.get_constant(numba.intp, row), arguments[1]]
            pointer = cgutils.get_item_pointer(context, builder, matrix, array, index)
            builder.store(context.cast(builder, value, kind, numba.float32), pointer)

    return numba.void(matrix, numba.intp, values), generate


@kernel
def holds(bits: Bits, key: int) -> bool:
    return bool(bits[key >> 3] >> (key & 7) & 1)


@summing_kernel
def dot(left: Floats, right: Floats) -> Any:
    total = np.float32(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@kernel
def table_size(entries: int, keys: int) -> int:
    """Return how many slots a table needs for this many entries, when every key is below `keys`."""
    size = 2
    while size < 2 * entries and size <= keys:
        size *= 2
    return size


@kernel
def slot_of(table: Keys, key: int) -> int:
    """Return where a key is in an open-addressed table, or the free slot where it belongs.

    Such tables keep the cost of a request apart from the size of the catalogue. The multiplier is odd, so a table
    with a slot for every key has no collisions.
    """
    mask = len(table) - 1
    slot = key * 0x9E3779B1 & mask
    # Zero for the key and for a free slot alike: a branch on which of the two it is could not be predicted.
    while (table[slot] - key) * (table[slot] - EMPTY):
        slot = slot + 1 & mask
    return slot


@kernel
def _sink(marks: Any, keys: Keys, size: int, mark: int, key: int) -> None:
    """Replace the root of a min-heap."""
    index = 0
    while 2 * index + 1 < size:
        left = 2 * index + 1
        # Added and not branched on, because which child is the smaller cannot be predicted.
        child = left + ((left + 1 < size) & (marks[left + 1] < marks[left]))
        if marks[child] >= mark:
            break
        marks[index], keys[index] = marks[child], keys[child]
        index = child
    marks[index], keys[index] = mark, key


@kernel
def pick_best(keys: Keys, scores: Floats, eligible: Bits, tiebreaks: Keys, best: Keys) -> None:
    """Fill `best` with the eligible keys of the highest positive scores, in order, padded with `EMPTY`."""
    if not len(best):
        return
    # The bits of positive floats sort as the floats do, so one integer holds a score and its tiebreak.
    score_bits = scores.view(np.int32)
    marks = np.zeros(len(best) + 1, np.int64)
    best[:] = EMPTY
    floor = 1
    for index in range(len(keys)):
        if score_bits[index] >= floor and holds(eligible, keys[index]):
            mark = np.int64(score_bits[index]) << 32 | tiebreaks[keys[index]]
            if mark > marks[0]:
                _sink(marks, best, len(best), mark, keys[index])
                floor = max(1, marks[0] >> 32)
    for size in range(len(best) - 1, 0, -1):
        least = best[0]
        _sink(marks, best, size, marks[size], best[size])
        best[size] = least


@kernel
def best_places(scores: Doubles, count: int) -> Offsets:
    """Return the indices of the highest scores, best first. Ties keep their order."""
    best = np.empty(min(count, len(scores)), np.int64)
    for index, score in enumerate(scores):
        rank = min(index, len(best))
        while rank and score > scores[best[rank - 1]]:
            if rank < len(best):
                best[rank] = best[rank - 1]
            rank -= 1
        if rank < len(best):
            best[rank] = index
    return best
