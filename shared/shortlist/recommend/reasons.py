"""Why an item is in a list.

A reason is given only if a source of that kind proposed the item, and not just as the best of a poor lot.
The ranker's contributions put the reasons in order, and drop those that counted against the item.
"""

from collections.abc import Sequence

import numpy as np

from shortlist.data.catalogue import Catalogue
from shortlist.data.queries import Reason, ReasonKind
from shortlist.model.columns import PairColumn
from shortlist.numeric.arrays import Array, Floats
from shortlist.numeric.kernels import EMPTY
from shortlist.recommend.pipeline import Scored

BOOSTED = Reason(ReasonKind.BOOSTED, "boosted by the request")

_MAX_REASONS = 3
_MIN_TIMES_FOR_OFTEN = 3
_FILLER = Reason(ReasonKind.POPULAR, "the next best of the items that fit the request")
_THRESHOLDS = {
    ReasonKind.TRENDING: ("trending", 1.0),
    ReasonKind.POPULAR: ("popular", 1.0),
    ReasonKind.NEW: ("newest", 0.5),
    ReasonKind.SIMILAR_USERS: ("lightfm_cosine", 0.0),
}
"""The score that a reason needs, and its minimum: the average item's share, an age of one time unit, a right angle."""

_TEXTS = {
    ReasonKind.TRENDING: "trending",
    ReasonKind.POPULAR: "popular",
    ReasonKind.NEW: "among the newest",
    ReasonKind.MATCHES_TASTE: "has much in common with your items",
    ReasonKind.SIMILAR_USERS: "taken by people like you",
}


def reasons_for(
    scored: Scored, user: int, rows: Array, contributions: Floats | None, catalogue: Catalogue
) -> list[list[Reason]]:
    """Return the reasons for each of these rows of the shortlist. `contributions` has a column for each."""
    kinds = np.array(
        [_evidence(feature.reason) for feature in scored.plan.manifest.rankers[scored.plan.ranker].features]
    )
    reasons = []
    for index, row in enumerate(rows.tolist()):
        found = _proposed_for(scored, user, row, catalogue)
        if contributions is not None:
            found = _by_weight(found, [contributions[kinds == _evidence(reason.kind), index].sum() for reason in found])
        reasons.append(found[:_MAX_REASONS] or [_FILLER])
    return reasons


def _evidence(kind: ReasonKind | None) -> ReasonKind | None:
    """Return the kind whose features count toward a reason.

    Embeddings and item graphs both learn from who took what, so the ranker splits the credit between them by chance.
    """
    return ReasonKind.BECAUSE_OF if kind is ReasonKind.SIMILAR_USERS else kind


def _by_weight(reasons: Sequence[Reason], weights: Sequence[float]) -> list[Reason]:
    order = np.argsort(np.negative(weights), kind="stable").tolist()
    return [reasons[index] for index in order if weights[index] > 0 or index == order[0]]


def _proposed_for(scored: Scored, user: int, row: int, catalogue: Catalogue) -> list[Reason]:
    shortlist = scored.shortlist
    kinds = [source.reason for source in scored.plan.manifest.sources_in(int(shortlist.origins[row]))]
    reasons = []
    for kind in dict.fromkeys(kinds):
        if not _clears_threshold(scored, row, kind):
            continue
        if kind in (ReasonKind.TRENDING, ReasonKind.POPULAR, ReasonKind.NEW):
            reasons.append(Reason(kind, _TEXTS[kind]))
        elif not scored.is_personal(user):
            continue
        elif kind is ReasonKind.HAD_BEFORE:
            reasons.append(_had_before(scored, user, int(shortlist.items[row])))
        elif kind is not ReasonKind.BECAUSE_OF:
            reasons.append(Reason(kind, _TEXTS[kind]))
        elif shortlist.causes[row] != EMPTY:
            (cause,) = catalogue.ids.of_keys(shortlist.causes[row : row + 1])
            reasons = [reason for reason in reasons if reason.kind is not ReasonKind.SIMILAR_USERS]
            reasons.append(Reason(kind, f"because of {cause}", cause))
    return reasons


def _clears_threshold(scored: Scored, row: int, kind: ReasonKind) -> bool:
    if kind not in _THRESHOLDS:
        return True
    name, threshold = _THRESHOLDS[kind]
    return bool(scored.shortlist.scores[scored.plan.manifest.score_names.index(name), row] > threshold)


def _had_before(scored: Scored, user: int, item: int) -> Reason:
    history = slice(*scored.user_batch.offsets[user : user + 2])
    (pair,) = scored.user_batch.pairs[history][scored.user_batch.items[history] == item]
    if pair[PairColumn.CONSUMED]:
        text = "you take this often" if pair[PairColumn.GOALS] >= _MIN_TIMES_FOR_OFTEN else "you have had this before"
    else:
        text = "you saved this" if pair[PairColumn.INTENT] else "you looked at this"
    return Reason(ReasonKind.HAD_BEFORE, text)
