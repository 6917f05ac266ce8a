"""Sources that are the same for everyone: what is trending, popular or new."""

from collections.abc import Callable

import numpy as np

from shortlist.data.queries import ReasonKind
from shortlist.model.state import Chart, ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits, Floats, Keys, Offsets
from shortlist.numeric.kernels import EMPTY, holds, kernel
from shortlist.retrieval.source import Source, SourceResult


@kernel
def top_of(scores: Floats, order: Keys, eligible: Bits, count: int) -> Keys:
    """Return, for each user, the first eligible items of a chart that have a score."""
    top = np.full((len(eligible), count), EMPTY, np.int32)
    if not count:
        return top
    for user in range(len(eligible)):
        found, bits = 0, eligible[user]
        for key in order:
            if holds(bits, key):
                if not scores[key]:
                    break
                top[user, found] = key
                found += 1
                if found == count:
                    break
    return top


def _source(name: str, reason: ReasonKind, default_quota: int, chart_of: Callable[[ModelState], Chart]) -> Source:
    def retrieve(state: ModelState, _: UserBatch, eligible: Bits, quota: int) -> SourceResult:
        chart = chart_of(state)

        def score(_: Offsets, items: Keys, out: Floats) -> None:
            out[0] = chart.scores.take(items)

        return SourceResult(top_of(*chart, eligible, quota), score)

    return Source(name, reason, retrieve, default_quota, is_personal=False)


TRENDING = _source("trending", ReasonKind.TRENDING, 100, lambda state: state.trending)
POPULAR = _source("popular", ReasonKind.POPULAR, 20, lambda state: state.popular)
NEWEST = _source("newest", ReasonKind.NEW, 20, lambda state: state.newest)
