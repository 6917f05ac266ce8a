"""The items that LightFM scores highest, found in faiss."""

from typing import NamedTuple

import numpy as np

from shortlist.data.queries import ReasonKind
from shortlist.model.columns import UserColumn
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits, Floats, Keys, Offsets
from shortlist.numeric.kernels import dot, kernel, put
from shortlist.retrieval.source import Source, SourceResult


class _Scores(NamedTuple):
    lightfm: float
    lightfm_product: float
    lightfm_cosine: float
    lightfm_item_bias: float
    lightfm_item_norm: float
    lightfm_user_bias: float
    lightfm_user_norm: float


@kernel
def _score(
    queries: Floats,
    users: Floats,
    vectors: Floats,
    user_biases: Floats,
    scales: Floats,
    offsets: Offsets,
    items: Keys,
    out: Floats,
) -> None:
    mean_bias, bias_deviation, mean_norm = scales[0], scales[1], scales[2]
    for user in range(len(queries)):
        query = queries[user, :-1]
        user_norm = np.sqrt(dot(query, query))
        user_bias = user_biases[min(int(np.log2(max(users[user, UserColumn.ITEMS], 1))), len(user_biases) - 1)]
        for row in range(offsets[user], offsets[user + 1]):
            vector, bias = vectors[items[row], :-1], vectors[items[row], -1]
            product, norm = dot(query, vector), np.sqrt(dot(vector, vector))
            scores = _Scores(
                lightfm=product + bias,
                lightfm_product=product / mean_norm**2,
                lightfm_cosine=product / max(user_norm * norm, 1e-12),
                lightfm_item_bias=(bias - mean_bias) / bias_deviation,
                lightfm_item_norm=norm / mean_norm,
                lightfm_user_bias=user_bias,
                lightfm_user_norm=user_norm / mean_norm,
            )
            put(out, row, scores)


def _retrieve(state: ModelState, user_batch: UserBatch, eligible: Bits, quota: int) -> SourceResult:
    embeddings = state.first_stage.embeddings
    queries = embeddings.queries(user_batch)

    def score(offsets: Offsets, items: Keys, out: Floats) -> None:
        _score(
            queries, user_batch.users, embeddings.items, embeddings.user_biases, embeddings.scales, offsets, items, out
        )

    return SourceResult(state.first_stage.index.search(queries, eligible, quota, embeddings.items)[1], score)


LIGHTFM = Source(
    "lightfm", ReasonKind.SIMILAR_USERS, _retrieve, quota=150, details=lambda _: _Scores._fields[1:], comparable=False
)
