"""Follows an item through the rounds that build a user's list. It scores and orders nothing itself."""

import math
from dataclasses import replace

import numpy as np

from shortlist.data.queries import ListQuery
from shortlist.data.times import wall_clock
from shortlist.numeric.arrays import Keys
from shortlist.recommend.exclusions import find_exclusion
from shortlist.recommend.explanation import CandidateOrigin, Contribution, Explanation, Funnel, ItemOutcome
from shortlist.recommend.feature_descriptions import describe_feature
from shortlist.recommend.list_builder import ListBuilder, ListRound
from shortlist.recommend.rules import VarietyCount, boost_factors
from shortlist.recommend.stages import UserRequest

MAX_CONTRIBUTIONS = 6
"""About as many as a person takes in. The many smaller ones mostly cancel out."""


def trace_funnel(builder: ListBuilder, request: UserRequest) -> Funnel:
    """Return the user's list, with the origin of every candidate."""
    rounds = list(builder.rounds(request))
    candidates: dict[str, CandidateOrigin] = {}
    for one in rounds:
        for index, item_id in enumerate(one.catalogue.ids.of_keys(one.items)):
            candidates.setdefault(item_id, _origin(one, index))
    return Funnel(builder.answer_from(rounds), candidates)


def explain_item(builder: ListBuilder, request: UserRequest, item_id: str) -> Explanation:
    """Return why the item is in the user's list, or why not."""
    rounds = list(builder.rounds(request))
    answer, first = builder.answer_from(rounds), rounds[0]
    explanation = Explanation(
        request.user_id,
        item_id,
        ItemOutcome.UNKNOWN,
        answer.model_version,
        len(answer.item_ids),
        first.scored.ordering(first.user),
        answer.personalized,
        answer.degraded,
    )
    catalogue = rounds[-1].catalogue
    if not (keys := catalogue.ids.known([item_id])):
        return explanation
    (key,) = keys

    # The candidates are searched before the rules are read: a stage's catalogue may be a moment behind this one.
    listed = np.empty(0, np.int32)
    for one in rounds:
        if key in one.items:
            explanation = _as_candidate(explanation, builder, one, key, listed)
            if explanation.recommended:
                return replace(explanation, score=answer.scores[answer.item_ids.index(item_id)])
            return explanation
        listed = np.concatenate([listed, one.items[list(one.admitted)]])

    if exclusion := find_exclusion(key, builder.query, request, first.scored, catalogue):
        return replace(explanation, outcome=exclusion.outcome, rule=exclusion.rule)
    return _as_extra(replace(explanation, candidates=len(first.rows)), builder, request, key)


def _as_candidate(
    explanation: Explanation, builder: ListBuilder, one: ListRound, key: int, listed: Keys
) -> Explanation:
    """Explain one of a round's candidates. `listed` has the keys that earlier rounds put in the list."""
    index = one.items.tolist().index(key)
    ahead = np.concatenate([listed, one.items[[other for other in one.admitted if other < index]]])
    outcome, rank, rule = ItemOutcome.OUTRANKED, len(listed) + index + 1, ""
    if index in one.admitted:
        outcome, rank = ItemOutcome.RECOMMENDED, len(ahead) + 1
    elif len(ahead) < builder.query.count:
        outcome, rule = ItemOutcome.HELD_BACK, _variety_rule(builder.query, one, ahead, key)
    origin = _origin(one, index)
    (reasons,) = builder.reasons(one.scored, one.user, one.rows[index : index + 1], one.catalogue)
    return replace(
        _with_score(explanation, builder, one, index),
        outcome=outcome,
        rule=rule,
        rank=rank,
        candidates=len(listed) + len(one.rows),
        first_stage_rank=origin.first_stage_rank,
        sources=origin.sources,
        reasons=reasons if origin.sources or outcome is ItemOutcome.RECOMMENDED else (),
    )


def _as_extra(explanation: Explanation, builder: ListBuilder, request: UserRequest, key: int) -> Explanation:
    """Explain an eligible item that was no candidate, by adding it to the shortlist as a reranking would."""
    one = next(builder.rounds(request, extra=[key]))
    index = one.items.tolist().index(key)
    return replace(
        _with_score(explanation, builder, one, index),
        outcome=ItemOutcome.NOT_PROPOSED,
        rank=index + 1,
        degraded=explanation.degraded or one.scored.degraded,
    )


def _with_score(explanation: Explanation, builder: ListBuilder, one: ListRound, index: int) -> Explanation:
    (boost,) = boost_factors(one.items[index : index + 1], builder.query.boosts, one.catalogue, wall_clock()).tolist()
    return replace(
        explanation,
        ordering=one.scored.ordering(one.user),
        score=float(one.scores[index]),
        boost=boost,
        contributions=_contributions(builder, one, index),
    )


def _contributions(builder: ListBuilder, one: ListRound, index: int) -> list[Contribution]:
    """Return the largest contributions. What lifts all of a user's candidates alike moves no rank, and is taken off."""
    contributions = builder.contributions(one.scored, one.user, one.rows)
    if contributions is None or one.scored.matrix is None:
        return []
    effects = contributions[:, index] - contributions.mean(axis=1, dtype=np.float64)
    features = builder.plan.manifest.rankers[builder.plan.ranker].features
    alike: dict[str, list[int]] = {}
    for row, feature in enumerate(features):
        alike.setdefault(describe_feature(feature.name, builder.plan.manifest), []).append(row)
    summed = []
    for description, rows in alike.items():
        if effect := float(effects[rows].sum()):
            leading = rows[np.argmax(effects[rows] * effect)]
            value = float(one.scored.matrix[leading, one.rows[index]])
            name = features[leading].name
            summed.append(Contribution(name, description, effect, value if math.isfinite(value) else None))
    return sorted(summed, key=lambda contribution: -abs(contribution.effect))[:MAX_CONTRIBUTIONS]


def _origin(one: ListRound, index: int) -> CandidateOrigin:
    row = int(one.rows[index])
    sources = one.scored.plan.manifest.sources_in(int(one.scored.shortlist.origins[row]))
    return CandidateOrigin([source.name for source in sources], row - int(one.scored.rows(one.user).start) + 1)


def _variety_rule(query: ListQuery, one: ListRound, ahead: Keys, key: int) -> str:
    """Name the variety rules that the item would break, after the items that are ahead of it in the list."""
    broken = []
    for index, rule in enumerate(query.variety):
        admitted = VarietyCount([rule], one.catalogue).admit(np.append(ahead, np.int32(key)), query.count)
        if len(ahead) not in admitted:
            broken.append(f"variety[{index}] (at most {rule.at_most:,} for each value of {rule.attribute})")
    return " and ".join(broken)
