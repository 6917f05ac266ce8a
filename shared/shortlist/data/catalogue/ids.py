"""Between items' ids and their keys."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from shortlist.numeric.arrays import Array, Keys, Times
from shortlist.numeric.kernels import EMPTY


class Newcomers(NamedTuple):
    """New items, as arrays. Even for a moment, a million strings would leave memory that is never given back."""

    keys: Keys
    ids: Array
    hashes: Times
    tiebreaks: Keys


@dataclass(frozen=True, slots=True)
class ItemIds:
    """Sorted hashes stand in for a dict, which for a million items would cost each worker over 100 MB."""

    _ids: Array = field(default_factory=lambda: np.empty(0, np.dtypes.StringDType()))
    _hashes: Times = field(default_factory=lambda: np.empty(0, np.int64))
    _keys: Keys = field(default_factory=lambda: np.empty(0, np.int32))
    tiebreaks: Keys = field(default_factory=lambda: np.empty(0, np.int32))
    """A stable hash of each key's id. Ties that it breaks do not depend on the order in which items came."""
    by_tiebreak: Keys = field(default_factory=lambda: np.empty(0, np.int32))
    """All keys, in the order that settles ties."""

    def __len__(self) -> int:
        return len(self._ids)

    def of_keys(self, keys: Keys) -> list[str]:
        ids: list[str] = self._ids[keys].tolist()
        return ids

    def keys(self, ids: Sequence[str]) -> Keys:
        """Return the key of each id, or `EMPTY` for one that is not known."""
        if not ids or not len(self._keys):
            return np.full(len(ids), EMPTY, np.int32)
        keys = self._keys.take(np.searchsorted(self._hashes, _hashes(ids)), mode="clip")
        keys[self._ids[keys] != np.array(ids, self._ids.dtype)] = EMPTY
        return keys

    def known(self, ids: Sequence[str]) -> list[int]:
        """Return the keys of those ids that are known, in order."""
        return [key for key in self.keys(ids).tolist() if key != EMPTY] if ids else []

    def newcomers(self, keys: Keys, ids: Sequence[str]) -> Newcomers:
        """Return those of the items that are not known yet."""
        new = np.flatnonzero(self.keys(ids) == EMPTY)
        ids = [ids[place] for place in new.tolist()]
        tiebreaks = np.array([zlib.crc32(text.encode()) >> 1 for text in ids], np.int32)
        return Newcomers(keys[new], np.array(ids, self._ids.dtype), _hashes(ids), tiebreaks)

    def extended(self, blocks: Sequence[Newcomers]) -> "ItemIds":
        keys = np.concatenate([self._keys, *(block.keys for block in blocks)])
        if len(keys) == len(self._keys):
            return self
        room = max(0, int(keys.max()) + 1 - len(self))
        all_ids = np.concatenate([self._ids, np.zeros(room, self._ids.dtype)])
        tiebreaks = np.concatenate([self.tiebreaks, np.zeros(room, np.int32)])
        for block in blocks:
            all_ids[block.keys], tiebreaks[block.keys] = block.ids, block.tiebreaks
        hashes = np.concatenate([self._hashes, *(block.hashes for block in blocks)])
        order = np.argsort(hashes, kind="stable")
        # These sorts are quick when only a few items are new, as the rest are in order already.
        tied = np.concatenate([self.by_tiebreak, np.arange(len(self), len(all_ids), dtype=np.int32)])
        by_tiebreak = tied[np.argsort(-tiebreaks[tied], kind="stable")]
        return ItemIds(all_ids, hashes[order], keys[order], tiebreaks, by_tiebreak)


def _hashes(ids: Sequence[str]) -> Times:
    return np.fromiter(map(hash, ids), np.int64, len(ids))
