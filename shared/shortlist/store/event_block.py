"""Checked events as columns: the one form in which live events and imported ones are written."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from hashlib import blake2b

import numpy as np

from shortlist.numeric.arrays import Array, Doubles, Flags, Hashes, Keys, Times


@dataclass(frozen=True, slots=True)
class Texts:
    """A column of texts, as a code for each row, so that work is done once for each distinct text."""

    codes: Keys
    distinct: Sequence[str]
    """Each is in use. The empty text stands for a missing one."""

    @classmethod
    def from_values(cls, texts: Sequence[str]) -> "Texts":
        indices = {text: index for index, text in enumerate(dict.fromkeys(texts))}
        return cls(np.fromiter(map(indices.__getitem__, texts), np.int32, len(texts)), list(indices))

    def __getitem__(self, rows: Array) -> "Texts":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Texts(codes.astype(np.int32), [self.distinct[code] for code in used.tolist()])

    def at(self, rows: Array) -> list[str | None]:
        texts: list[str | None] = np.array([text or None for text in self.distinct], object)[self.codes[rows]].tolist()
        return texts


@dataclass(frozen=True, slots=True)
class EventBlock:
    users: Texts
    items: Texts
    types: Texts
    times: Times
    """`NO_TIME` for a live event that has only an id."""
    values: Doubles
    """NaN where there is none."""
    event_ids: Texts
    recommendation_ids: Texts
    attributes: Texts

    def __len__(self) -> int:
        return len(self.times)

    def where(self, keep: Flags) -> "EventBlock":
        return self if keep.all() else EventBlock(*(getattr(self, field.name)[keep] for field in fields(self)))

    def fingerprints(self, item_keys: Keys, type_keys: Keys) -> Times:
        """Return what tells one user's events apart, in 64 bits: item, type and id; without an id, time and value.

        The result is stored, so a change to it is a change of format.
        """
        values = np.where(np.isnan(self.values), np.nan, self.values + 0.0)  # One NaN, and one zero.
        identities = np.stack([self.times.view(np.uint64), values.view(np.uint64)], axis=1)
        ids = self.event_ids
        if any(ids.distinct):
            digests = b"".join([blake2b(text.encode(), digest_size=16).digest() for text in ids.distinct])
            has_id = np.array([bool(text) for text in ids.distinct])[ids.codes]
            identities[has_id] = np.frombuffer(digests, "<u8").reshape(-1, 2)[ids.codes[has_id]]
        subject = _mixed(item_keys.astype(np.uint64) << np.uint64(32) | type_keys.astype(np.uint64))
        return _mixed(_mixed(subject ^ identities[:, 0]) ^ identities[:, 1]).view(np.int64)


def _mixed(bits: Hashes) -> Hashes:
    """Apply one step of SplitMix64, after which each bit depends on all of the input."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)
