"""Between items' ids and their keys."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from shortlist.arrays import Array, Keys, Times
from shortlist.kernels import EMPTY


@dataclass(frozen=True, slots=True)
class ItemIds:
    """Sorted hashes stand in for a dict, which for a million items would cost each worker over 100 MB."""

    _ids: Array = field(default_factory=lambda: np.empty(0, np.dtypes.StringDType()))
    _hashes: Times = field(default_factory=lambda: np.empty(0, np.int64))
    _keys: Keys = field(default_factory=lambda: np.empty(0, np.int32))
    tiebreaks: Keys = field(default_factory=lambda: np.empty(0, np.int32))
    """By key, a stable hash of the id. Ties broken by it do not depend on the order in which items came."""
    by_tiebreak: Keys = field(default_factory=lambda: np.empty(0, np.int32))
    """All keys, in the order that settles ties."""

    def __len__(self) -> int:
        return len(self._ids)

    def of(self, keys: Keys) -> list[str]:
        ids: list[str] = self._ids[keys].tolist()
        return ids

    def keys(self, ids: Sequence[str]) -> Keys:
        """`EMPTY` for an id that is not known."""
        if not ids or not len(self._keys):
            return np.full(len(ids), EMPTY, np.int32)
        keys = self._keys.take(np.searchsorted(self._hashes, _hashes(ids)), mode="clip")
        keys[self._ids[keys] != np.array(ids, self._ids.dtype)] = EMPTY
        return keys

    def known(self, ids: Sequence[str]) -> list[int]:
        """The keys of those ids that are known, in order."""
        return [key for key in self.keys(ids).tolist() if key != EMPTY] if ids else []

    def extended(self, keys: Keys, ids: Sequence[str]) -> "ItemIds":
        """With these items, of which some may be known already."""
        new = np.flatnonzero(self.keys(ids) == EMPTY)
        if not len(new):
            return self
        keys, ids = keys[new], [ids[place] for place in new.tolist()]
        room = max(0, int(keys.max()) + 1 - len(self))
        all_ids = np.concatenate([self._ids, np.zeros(room, self._ids.dtype)])
        tiebreaks = np.concatenate([self.tiebreaks, np.zeros(room, np.int32)])
        all_ids[keys], tiebreaks[keys] = ids, [zlib.crc32(text.encode()) >> 1 for text in ids]
        hashes = np.concatenate([self._hashes, _hashes(ids)])
        order = np.argsort(hashes, kind="stable")
        # These sorts are quick when only a few items are new, as the rest are in order already.
        tied = np.concatenate([self.by_tiebreak, np.arange(len(self), len(all_ids), dtype=np.int32)])
        by_tiebreak = tied[np.argsort(-tiebreaks[tied], kind="stable")]
        return ItemIds(all_ids, hashes[order], np.concatenate([self._keys, keys])[order], tiebreaks, by_tiebreak)


def _hashes(ids: Sequence[str]) -> Times:
    return np.fromiter(map(hash, ids), np.int64, len(ids))
