"""Every user's positive items at a cutoff: the input of LightFM and of the item graphs."""

from dataclasses import dataclass

import numpy as np

from shortlist.model.columns import PairColumn
from shortlist.model.item_statistics import customers
from shortlist.numeric.arrays import Array, Flags, Floats, Keys, owners_of
from shortlist_trainer.dataset.dataset import DatasetAsOf

_MAX_BURST_RATIO = 3
"""An item keeps at most this many times the usual number of other visitors for each of its customers."""

_MIN_VISITORS_KEPT = 5


@dataclass(frozen=True, slots=True)
class Pairs:
    """An entry for each user and item, by user, and the latest first."""

    users: Keys
    items: Keys
    affinity: Floats
    """The weight in LightFM."""
    recent: Floats
    """The weight at decay 1, capped at 1."""

    @classmethod
    def from_dataset(cls, train_set: DatasetAsOf) -> "Pairs":
        offsets, items, table = train_set.encoder.pairs(train_set.log, train_set.signals)
        pairs = cls(
            owners_of(offsets), items, table[:, PairColumn.AFFINITY], np.minimum(table[:, PairColumn.DECAY_1], 1)
        )
        pairs = pairs.where(pairs.affinity > 0)
        return pairs.without_bursts(customers(train_set.log.offsets, train_set.signals))

    def __len__(self) -> int:
        return len(self.items)

    def where(self, keep: Flags) -> "Pairs":
        return Pairs(self.users[keep], self.items[keep], self.affinity[keep], self.recent[keep])

    def without_bursts(self, is_customer: Flags) -> "Pairs":
        """Thin out the visitors of items that have far more of them than their customers explain, as a crawler's do."""
        of_visitors = np.flatnonzero(~is_customer[self.users])
        if not 0 < len(of_visitors) < len(self):
            return self
        items, size = self.items[of_visitors], self.items.max() + 1
        visitors = np.bincount(items, minlength=size)
        buyers = np.bincount(self.items, minlength=size) - visitors
        usual = np.median(visitors[buyers > 0] / buyers[buyers > 0])
        allowed = _MIN_VISITORS_KEPT + _MAX_BURST_RATIO * usual * (buyers + 1)
        order = np.argsort(items, kind="stable")
        later_ones = np.cumsum(visitors)[items[order]] - np.arange(len(order)) - 1
        keep = np.ones(len(self), np.bool_)
        keep[of_visitors[order]] = later_ones < allowed[items[order]]
        return self.where(keep)

    def latest(self, count: int) -> "Pairs":
        """Return each user's latest pairs."""
        lengths = np.bincount(self.users)
        return self.where(np.arange(len(self)) - (np.cumsum(lengths) - lengths)[self.users] < count)

    def sample_recent_users(self, costs: Array, budget: float) -> "Pairs":
        """Return the pairs of whole users, the most recently active first, until their costs reach the budget."""
        if costs.sum() <= budget:
            return self
        recency = np.bincount(self.users, self.affinity + self.recent) / np.maximum(np.bincount(self.users), 1)
        order = np.argsort(-recency, kind="stable")
        kept = np.zeros(len(costs), np.bool_)
        kept[order[np.cumsum(costs[order]) <= budget]] = True
        return self.where(kept[self.users])

    def pruned(self, min_per_user: int, min_per_item: int, rounds: int) -> "Pairs":
        """Return the pairs without the users and items that have too few: up to `rounds` rounds of k-core filtering."""
        pairs = self
        for _ in range(rounds):
            before = len(pairs)
            pairs = pairs.where(np.bincount(pairs.users)[pairs.users] >= min_per_user)
            pairs = pairs.where(np.bincount(pairs.items)[pairs.items] >= min_per_item)
            if len(pairs) == before:
                break
        return pairs


def compacted(keys: Keys) -> tuple[Keys, Keys]:
    """Return the distinct keys in order, and the index of each given key among them."""
    present = np.bincount(keys) > 0
    return np.flatnonzero(present).astype(np.int32), (np.cumsum(present, dtype=np.int32) - 1)[keys]
