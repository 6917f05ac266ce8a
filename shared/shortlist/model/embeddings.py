"""LightFM's embeddings, and how a user's vector is folded in from them."""

from dataclasses import dataclass, replace

import numpy as np

from shortlist.model.columns import PairColumn
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Flags, Floats, Keys, Offsets, with_room
from shortlist.numeric.kernels import kernel


@dataclass(frozen=True, slots=True)
class Embeddings:
    """An item's or an item token's row is its vector, then its bias. No row belongs to a user."""

    items: Floats
    learned: Flags
    """Which items took part in the fit. The others have only what their tokens give them."""
    item_tokens: Floats
    """Times the share that features have in an item. A token that was no feature has a row of zeros."""
    user_tokens: Floats
    user_biases: Floats
    """The mean bias of the users with 1, 2 to 3, 4 to 7, ... items, as a z-score."""
    scales: Floats
    """The mean and deviation of the learned items' biases, and their mean norm. Each fit has its own."""

    def queries(self, user_batch: UserBatch) -> Floats:
        """Return each user's vector followed by 1, so that the product with an item's row adds the item's bias."""
        return _fold_in(
            user_batch.offsets,
            user_batch.items,
            user_batch.pairs,
            user_batch.attribute_tokens,
            self.items,
            self.user_tokens,
        )

    def with_room(self, size: int) -> "Embeddings":
        return replace(self, items=with_room(self.items, size), learned=with_room(self.learned, size))

    def write(self, keys: Keys, tokens: Keys) -> None:
        """Give those of the items that were not learned the row of their tokens, in place."""
        _embed(keys[~self.learned[keys]], tokens, self.item_tokens, self.items)


@kernel
def _add_mean(tokens: Keys, token_rows: Floats, row: Floats) -> None:
    """Add the mean of those tokens' rows that are not zero."""
    count = 0
    for token in tokens:
        if token_rows[token, 0]:
            count += 1
    for token in tokens:
        if token_rows[token, 0]:
            for factor in range(token_rows.shape[1]):
                row[factor] += token_rows[token, factor] / count


@kernel
def _embed(keys: Keys, tokens: Keys, token_rows: Floats, items: Floats) -> None:
    for key in keys:
        items[key] = 0
        _add_mean(tokens[key], token_rows, items[key])


@kernel
def _fold_in(
    offsets: Offsets, keys: Keys, pairs: Floats, attribute_tokens: Keys, items: Floats, user_tokens: Floats
) -> Floats:
    """Return each user's weighted mean of their items' vectors.

    Their attributes count as one more item, so they matter until there are events.
    """
    queries = np.zeros((len(offsets) - 1, items.shape[1]), np.float32)
    for user in range(len(queries)):
        query, total = queries[user], 1.0
        _add_mean(attribute_tokens[user], user_tokens, query)
        for index in range(offsets[user], offsets[user + 1]):
            weight, item = pairs[index, PairColumn.AFFINITY], items[keys[index]]
            total += weight
            for factor in range(len(query)):
                query[factor] += weight * item[factor]
        for factor in range(len(query)):
            query[factor] /= total
        query[-1] = 1
    return queries
