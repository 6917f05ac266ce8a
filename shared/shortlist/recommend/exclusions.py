"""Names the rule that makes an item ineligible for a list. The catalogue and retrieval decide whether one does."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shortlist.data.catalogue import Catalogue
from shortlist.data.queries import Filter, ListQuery, Repeats
from shortlist.data.times import NO_TIME, to_datetime, wall_clock
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits
from shortlist.recommend.explanation import ItemOutcome
from shortlist.recommend.pipeline import Scored
from shortlist.recommend.rules import MAX_VALUES_NAMED
from shortlist.recommend.stages import UserRequest
from shortlist.retrieval.eligibility import eligible_items


class Exclusion(NamedTuple):
    outcome: ItemOutcome
    rule: str = ""


def find_exclusion(
    key: int, query: ListQuery, request: UserRequest, scored: Scored, catalogue: Catalogue
) -> Exclusion | None:
    """Return the first rule that keeps the item out, or None if it is eligible. `scored` is of this user alone."""
    now = wall_clock()
    allowed = catalogue.allowed(now)
    if not _has(allowed, key):
        return _by_catalogue(key, catalogue, now)
    if key in request.excluded:
        return Exclusion(ItemOutcome.EXCLUDED)
    if outcome := _by_history(key, allowed, scored.user_batch, query.repeats, scored.plan.manifest.task.repeats):
        return Exclusion(outcome)
    failed = [
        f"filters[{index}] ({_describe_filter(rule)})"
        for index, rule in enumerate(query.filters)
        if not _has(catalogue.allowed(now, (rule,)), key)
    ]
    return Exclusion(ItemOutcome.FILTERED, " or ".join(failed)) if failed else None


def _by_catalogue(key: int, catalogue: Catalogue, now: int) -> Exclusion:
    standing = catalogue.standing[key]
    if standing["withdrawn"]:
        return Exclusion(ItemOutcome.HIDDEN)
    if catalogue.in_season(now)[key]:
        return Exclusion(ItemOutcome.UNLISTED)
    dates = {"from": int(standing["available_from"]), "until": int(standing["available_until"])}
    return Exclusion(
        ItemOutcome.UNAVAILABLE, " ".join(f"{word} {_date(date)}" for word, date in dates.items() if date != NO_TIME)
    )


def _by_history(key: int, allowed: Bits, user: UserBatch, repeats: Repeats, by_default: bool) -> ItemOutcome | None:
    if _has(eligible_items(allowed, user, repeats, by_default)[0], key):
        return None
    if key in user.blocked:
        return ItemOutcome.REJECTED
    before_visit = replace(user, browsed=user.browsed[:0], browsed_offsets=np.zeros_like(user.browsed_offsets))
    if _has(eligible_items(allowed, before_visit, repeats, by_default)[0], key):
        return ItemOutcome.BROWSED
    return ItemOutcome.SEEN if key in user.seen else ItemOutcome.NOT_SEEN


def _has(bits: Bits, key: int) -> bool:
    return bool(bits[key >> 3] >> (key & 7) & 1)


def _describe_filter(rule: Filter) -> str:
    conditions = []
    if rule.any_of:
        conditions.append(f"is {_values(rule.any_of)}")
    if rule.none_of:
        conditions.append(f"is not {_values(rule.none_of)}")
    if rule.min is not None:
        conditions.append(f"is at least {rule.min:.15g}")
    if rule.max is not None:
        conditions.append(f"is at most {rule.max:.15g}")
    if rule.after is not None:
        conditions.append(f"is after {_date(rule.after)}")
    if rule.before is not None:
        conditions.append(f"is before {_date(rule.before)}")
    return f"{rule.attribute} {' and '.join(conditions)}"


def _values(values: tuple[str, ...]) -> str:
    named = [repr(text[:100]) for text in values[:MAX_VALUES_NAMED]]
    if len(values) > len(named):
        named.append(f"one of {len(values) - len(named):,} more")
    return " or ".join(named)


def _date(moment: int) -> str:
    return f"{to_datetime(moment):%Y-%m-%d %H:%M} UTC"
