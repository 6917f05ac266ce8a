"""List rules: boosts and variety. They apply to a scored shortlist."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from shortlist import limits
from shortlist.data.catalogue import Catalogue
from shortlist.data.queries import Boost, Filter, ListQuery, Variety
from shortlist.data.records import Kind
from shortlist.errors import InvalidInputError
from shortlist.numeric.arrays import Doubles, Keys

_MAX_FACTOR = 1_000_000
MAX_VALUES_NAMED = 5
"""In one sentence about a filter, so that a long filter does not make a long answer."""


def check_rules(query: ListQuery, catalogue: Catalogue) -> None:
    limits.check_size("variety", len(query.variety), limits.FILTERS)
    limits.check_size("boosts", len(query.boosts), limits.FILTERS)
    limits.check_size("boosts.filters", sum(len(boost.filters) for boost in query.boosts), limits.FILTERS)
    for index, rule in enumerate(query.variety):
        if catalogue.column(rule.attribute, f"variety[{index}]").kind is Kind.DATE:
            raise InvalidInputError(f"variety[{index}].attribute is a date", "name a category, tags or a number.")
        if rule.at_most < 1:
            raise InvalidInputError(f"variety[{index}].at_most is {rule.at_most}", "give 1 or more.")
    for index, boost in enumerate(query.boosts):
        if not boost.filters:
            raise InvalidInputError(f"boosts[{index}].filters is empty", "say which items to boost.")
        catalogue.check(boost.filters, f"boosts[{index}].filters")
        if not (math.isfinite(boost.factor) and 0 < boost.factor <= _MAX_FACTOR):
            raise InvalidInputError(f"boosts[{index}].factor must be above 0 and at most {_MAX_FACTOR:,}.")


def filter_warnings(catalogue: Catalogue, filters: Sequence[Filter], boosts: Sequence[Boost] = ()) -> list[str]:
    """Return a sentence for each checked filter that names values which no item has, as a misspelled one does."""
    groups = {"filters": filters} | {f"boosts[{index}].filters": boost.filters for index, boost in enumerate(boosts)}
    warnings = []
    for where, rules in groups.items():
        for index, rule in enumerate(rules):
            if absent := catalogue.columns[rule.attribute].absent(rule):
                named = [repr(text[:100]) for text in absent[:MAX_VALUES_NAMED]]
                more = f", or {len(absent) - len(named):,} more of these values" if len(absent) > len(named) else ""
                warnings.append(f"{where}[{index}]: no item's {rule.attribute} is {' or '.join(named)}{more}.")
    return warnings


def boost_factors(items: Keys, boosts: Sequence[Boost], catalogue: Catalogue, moment: int) -> Doubles:
    """Return, for each item, the product of the factors of the boosts that it passes."""
    factors = np.ones(len(items))
    for boost in boosts:
        passing = catalogue.allowed(moment, boost.filters)[items >> 3] >> (items & 7) & 1
        factors[passing > 0] *= boost.factor
    return factors


class VarietyCount:
    """Counts the values in a list as it is filled. An item without the attribute is never held back."""

    def __init__(self, rules: Sequence[Variety], catalogue: Catalogue) -> None:
        self._rules = [(rule.at_most, catalogue.columns[rule.attribute], Counter[float]()) for rule in rules]

    def admit(self, items: Keys, room: int) -> list[int]:
        """Count in the first items that keep the rules, `room` at the most, and return their indices."""
        values = [column.values_of(items) for _, column, _ in self._rules]
        admitted: list[int] = []
        for index, own in enumerate(zip(*values, strict=True)):
            if len(admitted) == room:
                break
            rules = list(zip(self._rules, own, strict=True))
            if all(counts[value] < limit for (limit, _, counts), held in rules for value in held):
                admitted.append(index)
                for (_, _, counts), held in rules:
                    counts.update(held)
        return admitted

    def filters(self) -> tuple[Filter, ...]:
        """Return filters that pass the items which could still be admitted."""
        full = [(column, {value for value, n in counts.items() if n >= limit}) for limit, column, counts in self._rules]
        return tuple(Filter(column.name, none_of=column.texts(values)) for column, values in full if values)
