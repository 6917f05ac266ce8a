"""Finds the item attributes that were made from later events, such as `total_sales`, `last_sold_at` or `bestseller`.

The store keeps only today's attributes, so every old window sees such an attribute with its own labels in it. The
ranker would lean on it, measure well, and find that it foretells nothing in serving.

To foretell is not enough to be left out: a genre can come into season. An attribute must *follow* a summary of the log
at some moment, and the events between an earlier cutoff and that moment must explain much of what those before the
cutoff leave open. What is left out is thus nearly a copy of the item statistics, which the model has anyway.

A category in season follows the sales of that season, so a category, tag or flag must follow a running total, and more
closely than it follows the sales of any later stretch alone.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.stats import rankdata

from shortlist.data.records import Kind
from shortlist.model.content.vocabulary import PADDING
from shortlist.numeric.arrays import Array, Doubles, Keys
from shortlist_trainer.dataset.dataset import Dataset
from shortlist_trainer.dataset.windows import cutoffs_of

MAX_ITEMS = 5_000
"""Only the most popular items are examined. They decide the ranker's fit, and more would only add to the cost."""

MIN_ITEMS = 20
"""Among fewer, an attribute may follow the events by chance."""

MIN_TERM_ITEMS = 5
"""A category or tag is examined if this many of the items have it, and this many lack it."""

MAX_WINDOWS = 6
"""The cost grows with the square of the windows, and the newest few show a leak as well as all."""

MIN_FOLLOWED = 0.5
"""The share of an attribute's variance that one summary of the log must explain."""

MIN_EXCESS = 0.1
"""Of what earlier events and chance leave open about an attribute, the share that the later events must explain."""

MIN_DEVIATIONS = 3.0
"""The excess must be this many standard errors on Fisher's scale, since many summaries and windows are tried."""

MAX_EXPLAINED = 0.98
"""A perfect fit counts as this much, since on one or two items it can come by chance."""

_TOTALS = 3
"""The first summaries are running totals: of events, of goal events and of their quantities."""

_MISSING = 0.5
"""The quantile that stands for a missing number."""

_EPSILON = 1e-6
"""Added to a sum of squares, so that rounding errors explain nothing."""


@dataclass(frozen=True, slots=True)
class _History:
    """Summaries of each examined item's events, at each of several moments."""

    ranks: Array
    """By moment, summary and item: the item's rank in the summary, with ties sharing a rank."""
    events: Array
    """By moment and item: how many events the item had by then."""
    goals: Array
    """By moment and item: how many of those were goal events."""


def leaking_attributes(dataset: Dataset, windows: int) -> list[str]:
    """Return the names of the spec's item attributes that foretell old windows too well to have been known then."""
    vocabulary, log = dataset.spec.items, dataset.snapshot.log.events
    if not vocabulary.number_fields and all(field.kind is Kind.TEXT for field in vocabulary.term_fields):
        return []
    cutoffs = [cutoff for cutoff, _ in cutoffs_of(dataset, min(windows, MAX_WINDOWS))]
    counts = np.bincount(log["item"])
    items = np.argsort(-counts, kind="stable")[: min(MAX_ITEMS, np.count_nonzero(counts))].astype(np.int32)
    if not cutoffs or len(items) < MIN_ITEMS:
        return []
    real, shuffled = _histories(dataset, items, cutoffs)
    leaking: list[str] = []
    for name, values in _variables(dataset, items, real):
        if name not in leaking and _leaks(values, real, shuffled):
            leaking.append(name)
    return leaking


def leak_notes(names: Iterable[str]) -> list[str]:
    """Return a sentence for each attribute that was left out."""
    return [
        f"The item attribute {name!r} foretells old windows so well that it seems made from later events. "
        "The model leaves it out, and filters still see it."
        for name in names
    ]


def _histories(dataset: Dataset, items: Keys, cutoffs: list[int]) -> tuple[_History, _History]:
    """Summarise the log at each cutoff and at its end, and again with its times shuffled, as if demand were steady."""
    log = dataset.snapshot.log.events
    columns = np.full(dataset.catalogue.size, -1, np.int32)
    columns[items] = np.arange(len(items))
    examined = columns[log["item"]] >= 0
    columns, times, values = columns[log["item"][examined]], log["time"][examined], log["value"][examined]
    goals, has_value = dataset.whole.signals["goal"][examined], ~np.isnan(values)
    shape = len(cutoffs) + 1, len(items)

    def history(times: Array) -> _History:
        cells = np.searchsorted(cutoffs, times) * len(items) + columns

        def sums(cells: Array, weights: Array | None = None) -> Array:
            return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)

        def latest(cells: Array, times: Array) -> Array:
            table = np.full(shape[0] * shape[1], np.iinfo(np.int64).min)
            np.maximum.at(table, cells, times)
            return np.maximum.accumulate(table.reshape(shape))

        events, recent_goals, valued = sums(cells).cumsum(axis=0), sums(cells[goals]), goals & has_value
        quantities = sums(cells[valued], values[valued]).cumsum(axis=0)
        all_goals = recent_goals.cumsum(axis=0)
        summaries = [events, all_goals, quantities, recent_goals]
        summaries += [latest(cells, times), latest(cells[goals], times[goals])]
        return _History(rankdata(np.stack(summaries, axis=1), "dense", axis=2) - 1, events, all_goals)

    return history(times), history(np.random.default_rng(0).permutation(times))


def _variables(dataset: Dataset, items: Keys, history: _History) -> Iterator[tuple[str, Doubles]]:
    """Yield each number and date, with NaN where it is missing, and a 0 or 1 for each category or tag worth testing."""
    vocabulary, content = dataset.spec.items, dataset.content
    for number, quantiles in zip(vocabulary.number_fields, content.numbers[items].T, strict=True):
        yield number.name, np.where(quantiles == _MISSING, np.nan, quantiles).astype(np.float64)
    ranks = rankdata(history.ranks[1:, :_TOTALS].reshape(-1, len(items)), axis=1)
    for field, first in zip(vocabulary.term_fields, vocabulary.first_columns, strict=False):
        if field.kind is not Kind.TEXT:
            tokens = content.tokens[items, first : first + field.width]
            for token in _most_predictive(tokens, ranks):
                yield field.name, (tokens == token).any(axis=1).astype(np.float64)


def _most_predictive(tokens: Keys, ranks: Doubles) -> list[int]:
    """Return, for each row of ranks, the tokens whose items come most nearly first and last in it, by their AUC."""
    rows, columns = np.nonzero(tokens != PADDING)
    terms, codes, sizes = np.unique(tokens[rows, columns], return_inverse=True, return_counts=True)
    usable = np.flatnonzero(np.minimum(sizes, len(tokens) - sizes) >= MIN_TERM_ITEMS)
    if not len(usable):
        return []
    mean_ranks = np.array([np.bincount(codes, own[rows]) / sizes for own in ranks])[:, usable]
    areas = (mean_ranks - (sizes[usable] + 1) / 2) / (len(tokens) - sizes[usable])
    return list(terms[usable[np.union1d(areas.argmax(axis=1), areas.argmin(axis=1))]])


def _leaks(values: Doubles, real: _History, shuffled: _History) -> bool:
    """Return whether the events after some cutoff explain the values far better than they would an honest attribute.

    More events tell more about an honest attribute too, if demand goes by it. But they tell no more than they do in
    the shuffled log, and no more than their share of all the events.
    """
    followed = list(_followed(values, real))
    if len(np.unique(values[~np.isnan(values)])) == 2:
        followed = [(moment, summary) for moment, summary in followed if summary < _TOTALS]
        if followed and _is_seasonal(values, real, followed):
            return False
    for cutoff in range(max((moment for moment, _ in followed), default=0)):
        examined = ~np.isnan(values) & (real.events[cutoff] > 0)
        if examined.sum() < MIN_ITEMS:
            continue
        own, events = values[examined], real.events[:, examined].sum(axis=1)
        later = [(moment, summary) for moment, summary in followed if moment > cutoff]
        found, sample = _explained(own, real.ranks[:, :, examined], cutoff, later)
        by_chance, _ = _explained(own, shuffled.ranks[:, :, examined], cutoff, later)
        honest = np.minimum(by_chance, [1 - events[cutoff] / events[moment] for moment, _ in later])
        deviations = (np.arctanh(np.sqrt(found)) - np.arctanh(np.sqrt(honest))) * np.sqrt(sample)
        if ((found - honest > MIN_EXCESS * (1 - honest)) & (deviations > MIN_DEVIATIONS)).any():
            return True
    return False


def _followed(values: Doubles, history: _History) -> Iterator[tuple[int, int]]:
    """Yield each moment and summary that the values follow."""
    for moment in range(1, len(history.ranks)):
        examined = ~np.isnan(values) & (history.events[moment] > 0)
        if examined.sum() >= MIN_ITEMS:
            own = values[examined]
            for summary, ranks in enumerate(history.ranks[moment]):
                if np.var(_monotone_fit(own, ranks[examined])) > MIN_FOLLOWED * np.var(own):
                    yield moment, summary


def _is_seasonal(values: Doubles, history: _History, totals: list[tuple[int, int]]) -> bool:
    """Return whether the events between some two moments tell who has a tag as well as any of the running totals does.

    A season lifts all of its items, weak or strong, so sales from outside it only blur the tag. A tag that was made
    from a total picks each item by its own sales, so every part of that total helps to tell it.
    """
    known = ~np.isnan(values)

    def fit(summary: Array) -> float:
        return float(np.var(_monotone_fit(values[known], rankdata(summary[known], "dense") - 1)))

    stretches = (end - start for counts in (history.events, history.goals) for start, end in combinations(counts, 2))
    return max(map(fit, stretches)) + _EPSILON >= max(fit(history.ranks[index]) for index in totals)


def _explained(values: Doubles, ranks: Array, cutoff: int, later: list[tuple[int, int]]) -> tuple[Doubles, float]:
    """Return the values' partial R² on each of the later summaries, given all the summaries at the cutoff.

    With them comes the effective number of items that those leave unexplained, by Kish's formula. For a tag it may be
    only a few.
    """
    earlier = np.column_stack([np.ones(len(values)), *(_monotone_fit(values, own) for own in ranks[cutoff])])
    columns = np.column_stack([values, *(_monotone_fit(values, ranks[index]) for index in later)])
    residuals = columns - earlier @ np.linalg.lstsq(earlier, columns)[0]
    squares = (residuals**2).sum(axis=0) + _EPSILON
    explained: Doubles = (residuals[:, 0] @ residuals[:, 1:]) ** 2 / (squares[0] * squares[1:])
    return explained.clip(max=MAX_EXPLAINED), float(squares[0] ** 2 / ((residuals[:, 0] ** 4).sum() + _EPSILON))


def _monotone_fit(values: Doubles, ranks: Array) -> Doubles:
    """Return the closest fit to the values that only rises, or only falls, with the ranks."""
    counts = np.bincount(ranks)
    filled = counts > 0
    means, indices = np.bincount(ranks, values)[filled] / counts[filled], np.cumsum(filled)[ranks] - 1
    fits: list[Doubles] = [
        isotonic_regression(means, weights=counts[filled], increasing=rising).x[indices] for rising in (True, False)
    ]
    return max(fits, key=lambda fit: float(np.var(fit)))
