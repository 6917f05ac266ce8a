"""A batch of users as arrays: the input of every source and feature."""

from dataclasses import dataclass

import numpy as np

from shortlist.model.columns import PairColumn
from shortlist.numeric.arrays import Floats, Keys, Offsets


@dataclass(frozen=True, slots=True)
class UserBatch:
    """What a batch of users' profiles mean to one model version."""

    offsets: Offsets
    items: Keys
    """The distinct items in each history, the latest first."""
    pairs: Floats
    """A row for each of `items`, with the columns of `columns.PairColumn`."""
    users: Floats
    """A row for each user: the columns of `UserColumn`, then the share of each event context."""
    attribute_tokens: Keys
    """A row for each user: the tokens of their attributes, padded with 0."""
    seen_offsets: Offsets
    seen: Keys
    blocked_offsets: Offsets
    blocked: Keys
    """Disliked, returned or excluded by the request: never recommended."""
    browsed_offsets: Offsets
    browsed: Keys
    """Viewed, saved or put in the cart in the present visit: recommended only if the request allows repeats."""

    def is_known(self, user: int) -> bool:
        """Return whether a personal list can be made for a user, from an item that they liked or their attributes."""
        affinities = self.pairs[self.offsets[user] : self.offsets[user + 1], PairColumn.AFFINITY.value]
        return bool(np.count_nonzero(affinities) or np.count_nonzero(self.attribute_tokens[user]))
