"""Items whose attributes are like those in the history, by TF-IDF."""

import numpy as np

from shortlist.data.queries import ReasonKind
from shortlist.model.columns import PairColumn
from shortlist.model.item_graph import ItemGraph
from shortlist.model.spec import ModelSpec
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits, Floats, Keys, Offsets
from shortlist.numeric.kernels import EMPTY, kernel, pick_best, slot_of, table_size
from shortlist.retrieval.source import Source, SourceResult
from shortlist.retrieval.sources.charts import top_of

_HISTORY_READ = 300
"""The latest items. Older ones add little to a mean."""

_POSTINGS_FOLLOWED = 2_000
_ARRIVALS_COMPARED = 300


@kernel
def _mean_tokens(
    offsets: Offsets, items: Keys, pairs: Floats, tokens: Keys, weights: Floats, vocabulary_size: int
) -> tuple[Offsets, Keys, Floats]:
    """Return each user's mean of their items' TF-IDF vectors, as the arrays of `SparseScores`."""
    starts = np.zeros(len(offsets), np.int64)
    for user in range(len(offsets) - 1):
        entries = min(offsets[user + 1] - offsets[user], _HISTORY_READ) * tokens.shape[1]
        starts[user + 1] = starts[user] + table_size(2 * entries, vocabulary_size)
    tables, all_sums = np.full(starts[-1], EMPTY, np.int32), np.zeros(starts[-1], np.float32)
    for user in range(len(offsets) - 1):
        table, sums = tables[starts[user] : starts[user + 1]], all_sums[starts[user] : starts[user + 1]]
        start, end = offsets[user], min(offsets[user + 1], offsets[user] + _HISTORY_READ)
        total = np.float32(1e-12)
        for index in range(start, end):
            total += pairs[index, PairColumn.AFFINITY]
        for index in range(start, end):
            share, item = pairs[index, PairColumn.AFFINITY] / total, items[index]
            for column, token in enumerate(tokens[item]):
                slot = slot_of(table, token)
                table[slot] = token
                sums[slot] += share * weights[item, column]
    return starts, tables, all_sums


@kernel
def _affinity(table: Keys, sums: Floats, tokens: Keys, weights: Floats, item: int, start: int, end: int) -> np.float32:
    total = np.float32(0)
    for column in range(start, end):
        total += weights[item, column] * sums[slot_of(table, tokens[item, column])]
    return total


@kernel
def _score(
    starts: Offsets,
    tables: Keys,
    all_sums: Floats,
    tokens: Keys,
    weights: Floats,
    fields: Keys,
    offsets: Offsets,
    items: Keys,
    out: Floats,
) -> None:
    for user in range(len(offsets) - 1):
        table, sums = tables[starts[user] : starts[user + 1]], all_sums[starts[user] : starts[user + 1]]
        for row in range(offsets[user], offsets[user + 1]):
            total = np.float32(0)
            for field in range(len(fields) - 1):
                affinity = _affinity(table, sums, tokens, weights, items[row], fields[field], fields[field + 1])
                out[1 + field, row] = affinity
                total += affinity
            out[0, row] = total


@kernel
def _most_alike(
    starts: Offsets,
    tables: Keys,
    all_sums: Floats,
    tokens: Keys,
    weights: Floats,
    pools: Keys,
    newness: Floats,
    eligible: Bits,
    tiebreaks: Keys,
    count: int,
) -> Keys:
    best = np.empty((len(pools), count), np.int32)
    for user in range(len(pools)):
        table, sums = tables[starts[user] : starts[user + 1]], all_sums[starts[user] : starts[user + 1]]
        scores = np.zeros(pools.shape[1], np.float32)
        for index, item in enumerate(pools[user]):
            if item != EMPTY:
                scores[index] = newness[item] * _affinity(table, sums, tokens, weights, item, 0, tokens.shape[1])
        pick_best(pools[user], scores, eligible[user], tiebreaks, best[user])
    return best


def _retrieve(state: ModelState, user_batch: UserBatch, eligible: Bits, quota: int) -> SourceResult:
    """Propose items with like attributes. Half of the quota comes from the bundle's lists of each token's best items.

    The rest goes to the newest items, which are compared one by one: the bundle may not know of them.
    """
    tokens, weights, vocabulary = state.content.tokens, state.content.weights, state.spec.items
    tiebreaks = state.catalogue.ids.tiebreaks
    profile = _mean_tokens(user_batch.offsets, user_batch.items, user_batch.pairs, tokens, weights, vocabulary.size)
    taken = state.first_stage.fitted("content", ItemGraph).spread(*profile, state.catalogue.size, _POSTINGS_FOLLOWED)
    newest = top_of(*state.newest, eligible, _ARRIVALS_COMPARED)
    proposals = np.empty((len(eligible), quota), np.int32)
    newness, half = state.newest.scores, quota // 2
    proposals[:, 0::2] = taken.best(eligible, tiebreaks, quota - half)
    proposals[:, 1::2] = _most_alike(*profile, tokens, weights, newest, newness, eligible, tiebreaks, half)

    def score(offsets: Offsets, items: Keys, out: Floats) -> None:
        _score(*profile, tokens, weights, vocabulary.first_columns, offsets, items, out)

    return SourceResult(proposals, score)


def _details(spec: ModelSpec) -> list[str]:
    return [f"affinity[{field.name}]" for field in spec.items.term_fields]


CONTENT = Source("content", ReasonKind.MATCHES_TASTE, _retrieve, quota=60, is_fitted=True, details=_details)
