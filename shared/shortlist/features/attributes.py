"""An item's own attributes, and how its numbers compare with those of the user's items."""

import numpy as np

from shortlist.data.queries import ReasonKind
from shortlist.data.records import Kind
from shortlist.features.group import Feature, Group
from shortlist.model.columns import PairColumn
from shortlist.model.content.vocabulary import PADDING
from shortlist.model.spec import ModelSpec
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Floats, Keys, Offsets
from shortlist.numeric.kernels import kernel
from shortlist.retrieval.shortlist import Shortlist

_FEW_VALUES = 32
"""A category with no more values than this, such as an item's type, is a feature by the number of its value."""


@kernel
def _popularity(items: Keys, tokens: Keys, fields: Keys, token_popularity: Floats, out: Floats) -> None:
    """Write how popular the items with the same attribute values are, which is all there is to go on for a new item."""
    for row, item in enumerate(items):
        for field in range(len(fields) - 1):
            total, count = np.float32(0), 0
            for column in range(fields[field], fields[field + 1]):
                total += token_popularity[tokens[item, column]]
                if tokens[item, column] != PADDING:
                    count += 1
            out[field, row] = total / count if count else 1.0


@kernel
def _numbers(
    history_offsets: Offsets, history: Keys, pairs: Floats, offsets: Offsets, items: Keys, numbers: Floats, out: Floats
) -> None:
    for user in range(len(offsets) - 1):
        for number in range(numbers.shape[1]):
            weight = total = 0.0
            for index in range(history_offsets[user], history_offsets[user + 1]):
                weight += pairs[index, PairColumn.AFFINITY]
                total += pairs[index, PairColumn.AFFINITY] * numbers[history[index], number]
            mean = total / weight
            for row in range(offsets[user], offsets[user + 1]):
                value = numbers[items[row], number]
                out[3 * number, row], out[3 * number + 1, row], out[3 * number + 2, row] = value, mean, value - mean


def _small_categories(spec: ModelSpec) -> list[int]:
    fields = enumerate(spec.items.term_fields)
    return [index for index, field in fields if field.kind is Kind.CATEGORY and len(field.terms) <= _FEW_VALUES]


def _features(spec: ModelSpec) -> list[Feature]:
    terms = spec.items.term_fields
    features = [Feature(f"item_popularity[{field.name}]") for field in terms]
    for field in spec.items.number_fields:
        features += [Feature(f"item[{field.name}]"), Feature(f"user_mean[{field.name}]")]
        features.append(Feature(f"gap[{field.name}]", ReasonKind.MATCHES_TASTE))
    return features + [Feature(f"item[{terms[index].name}]") for index in _small_categories(spec)]


def _fill(state: ModelState, user_batch: UserBatch, shortlist: Shortlist, out: Floats) -> None:
    content, fields, items = state.content, state.spec.items.first_columns, shortlist.items
    _popularity(items, content.tokens, fields, state.first_stage.token_popularity, out)
    row = len(fields) - 1
    _numbers(
        user_batch.offsets, user_batch.items, user_batch.pairs, shortlist.offsets, items, content.numbers, out[row:]
    )
    for written, index in enumerate(_small_categories(state.spec), row + 3 * content.numbers.shape[1]):
        # A missing value counts as the commonest, so that the ranker learns nothing from its being missing.
        out[written] = np.maximum(content.tokens[items, fields[index]], state.spec.items.first_tokens[index])


ATTRIBUTES = Group(_features, _fill)
