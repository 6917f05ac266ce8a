"""The faiss index over the learned items' vectors and biases."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from shortlist.numeric.arrays import Bits, Floats, Keys, keys_in

_SCORED_EXACTLY = 10_000
"""With no more eligible items than this, an inverted file is slower than scoring them all, and misses some."""

_MAX_EXTRA_PROBES = 8


@dataclass(frozen=True)
class Index:
    """Searches by inner product. Its ids are item keys."""

    faiss_index: Any

    @classmethod
    def read(cls, path: Path, mapped: bool = False) -> "Index":
        """Read an index. Workers share one copy of a mapped one, whose file must then never change."""
        return cls(faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC | faiss.IO_FLAG_READ_ONLY if mapped else 0))

    def write(self, path: Path) -> None:
        faiss.write_index(self.faiss_index, str(path))

    @cached_property
    def probes(self) -> int:
        """How many of an inverted file's lists a search reads. 0 for an exact index."""
        return int(getattr(self.faiss_index, "nprobe", 0))

    def search(
        self, queries: Floats, eligible: Bits, count: int, items: Floats, min_probes: int = 0
    ) -> tuple[Floats, Keys]:
        """Return each query's best eligible items with their scores, padded with -1. `items` has every item's row.

        Queries go to faiss one by one: each has its own selector, and a batch would round differently.
        """
        scores = np.empty((len(queries), count), np.float32)
        keys = np.full((len(queries), count), -1, np.int64)
        if count and self.faiss_index.ntotal:
            for user, query in enumerate(queries):
                self._search(query, eligible[user], items, scores[user], keys[user], min_probes)
        return scores, keys.astype(np.int32)

    def _search(self, query: Floats, eligible: Bits, items: Floats, scores: Floats, keys: Any, min_probes: int) -> None:
        selector = faiss.IDSelectorBitmap(len(eligible), faiss.swig_ptr(eligible))
        parameters = faiss.SearchParametersIVF() if self.probes else faiss.SearchParameters()
        parameters.sel = selector
        if self.probes:
            passing = _count(eligible)
            if passing <= _SCORED_EXACTLY < self.faiss_index.ntotal:
                return _score_exactly(query, keys_in(eligible), items, scores, keys)
            widening = min(8 * len(eligible) / max(passing, 1), _MAX_EXTRA_PROBES)
            parameters.nprobe = max(round(self.probes * widening), min_probes)
        pointer = faiss.swig_ptr
        self.faiss_index.search_c(1, pointer(query), len(keys), pointer(scores), pointer(keys), parameters)
        return None


def _count(bits: Bits) -> int:
    words = len(bits) // 8 * 8
    return (
        int(np.bitwise_count(bits[:words].view(np.uint64)).sum()) + int.from_bytes(bits[words:].tobytes()).bit_count()
    )


def _score_exactly(query: Floats, allowed: Keys, items: Floats, scores: Floats, keys: Any) -> None:
    products = items.take(allowed, axis=0) @ query
    best = np.argsort(-products)[: len(keys)]
    scores[: len(best)], keys[: len(best)] = products[best], allowed[best]
