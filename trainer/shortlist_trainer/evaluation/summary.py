"""The figures of an evaluation, over all its folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from shortlist.model.columns import ItemColumn
from shortlist.model.spec import Task
from shortlist.numeric.arrays import Array, Flags, keys_in
from shortlist.numeric.kernels import EMPTY
from shortlist_trainer.evaluation.folds import Fold
from shortlist_trainer.metrics import METRICS, Estimate, normalised_average_precision

MetricFigures = dict[str, Estimate]

_FEW_EVENTS = 5
_RESAMPLES = 50


@dataclass(frozen=True, slots=True)
class Segment:
    users: int
    mnap: MetricFigures
    """By ordering."""


@dataclass(frozen=True, slots=True)
class Summary:
    """But for the segment of new users, every figure is a mean over the returning users."""

    task: Task
    count: int
    windows: list[tuple[int, int]]
    users: int
    served: str
    """The ordering that the newest fold's model would serve."""
    metrics: dict[str, MetricFigures]
    """By ordering, the best first, and then by metric."""
    funnel: MetricFigures
    """The share of a user's answers that reach each step."""
    sources: dict[str, MetricFigures]
    segments: dict[str, Segment]
    left_out: list[str]
    """The item attributes that were made from later events."""


def summarise(folds: Sequence[Fold], count: int) -> Summary:
    """The folds come oldest first."""
    newest = folds[-1].fitted.manifest
    orderings = [name for name in folds[0].measured.lists if all(name in fold.measured.lists for fold in folds)]
    served = newest.ranker.ordering if newest.ranker.ordering in orderings else "blend"
    metrics = {name: _metrics(folds, name) for name in orderings}
    best_first = sorted(orderings, key=lambda name: -metrics[name]["mnap"].mean)
    return Summary(
        task=newest.task,
        count=count,
        windows=[(fold.cutoff, fold.end) for fold in folds],
        users=sum(int(_returning(fold).sum()) for fold in folds),
        served=served,
        metrics={name: metrics[name] for name in best_first},
        funnel={
            "on offer at the cutoff": _mean(folds, lambda fold: fold.share_of_answers(_on_offer(fold))),
            "in the shortlist": _mean(folds, lambda fold: fold.share_of_answers(fold.ground_truth.shortlisted)),
            f"in the top {count}": metrics[served]["recall"],
        },
        sources={name: _source(folds, name) for name in folds[0].source_flags()},
        segments=_segments(folds, best_first),
        left_out=sorted({name for fold in folds for name in fold.left_out}),
    )


def _returning(fold: Fold) -> Flags:
    return fold.earlier_events > 0


def _mean(
    folds: Sequence[Fold], figures: Callable[[Fold], Array], counted: Callable[[Fold], Flags] = _returning
) -> Estimate:
    users = np.concatenate([fold.measured.users[counted(fold)] for fold in folds])
    return Estimate.from_values(np.concatenate([figures(fold)[counted(fold)] for fold in folds]), users)


def _metrics(folds: Sequence[Fold], ordering: str) -> MetricFigures:
    def mean_of(metric: str) -> Estimate:
        return _mean(folds, lambda fold: METRICS[metric](fold.measured.hits[ordering], fold.measured.relevant))

    coverages = np.array([_coverage(fold, ordering) for fold in folds]).mean(axis=0).tolist()
    novelty = _mean(folds, lambda fold: _novelty(fold, ordering))
    return {metric: mean_of(metric) for metric in METRICS} | {"coverage": Estimate(*coverages), "novelty": novelty}


def _coverage(fold: Fold, ordering: str) -> Estimate:
    """The share of the items on offer that are in some list. The error is by resampling users."""
    lists, on_offer = fold.measured.lists[ordering][_returning(fold)], max(len(keys_in(fold.window.on_offer)), 1)
    random = np.random.default_rng(0)
    samples = [lists, *(random.choice(lists, len(lists)) for _ in range(_RESAMPLES))]
    shares = [np.count_nonzero(np.bincount(sample[sample != EMPTY])) / on_offer for sample in samples]
    return Estimate(shares[0], float(np.std(shares[1:])))


def _novelty(fold: Fold, ordering: str) -> Array:
    """In bits: the mean over a list of -log2 of the share of users who had the item, or of one user if none had."""
    lists, past = fold.measured.lists[ordering], fold.window.past
    bits = np.log2(np.count_nonzero(np.diff(past.log.offsets)) / past.users_by_item.clip(1))
    return np.asarray((bits[lists] * (lists != EMPTY)).sum(axis=1) / (lists != EMPTY).sum(axis=1).clip(1))


def _on_offer(fold: Fold) -> Flags:
    return np.isin(fold.ground_truth.codes & 0xFFFFFFFF, keys_in(fold.window.on_offer))


def _source(folds: Sequence[Fold], name: str) -> MetricFigures:
    return {
        "recall": _mean(folds, lambda fold: fold.share_of_answers(fold.source_flags()[name][0])),
        "adds": _mean(folds, lambda fold: fold.share_of_answers(fold.source_flags()[name][1])),
    }


def _segments(folds: Sequence[Fold], orderings: Sequence[str]) -> dict[str, Segment]:
    def of_users(least: int, most: float) -> Segment | None:
        def counted(fold: Fold) -> Flags:
            return (fold.earlier_events >= least) & (fold.earlier_events <= most)

        return _segment(folds, orderings, lambda fold, name: fold.measured.mnap(name), counted)

    def of_items(new: bool) -> Segment | None:
        def relevant(fold: Fold) -> Array:
            return np.bincount(fold.answer_rows, _is_new(fold, fold.ground_truth.codes & 0xFFFFFFFF) == new)

        def mnap(fold: Fold, name: str) -> Array:
            hits = fold.measured.hits[name] & (_is_new(fold, fold.measured.lists[name]) == new)
            return normalised_average_precision(hits, relevant(fold).clip(1))

        return _segment(folds, orderings, mnap, lambda fold: _returning(fold) & (relevant(fold) > 0))

    segments = {
        "new users": of_users(0, 0),
        f"users with 1 to {_FEW_EVENTS} events": of_users(1, _FEW_EVENTS),
        "users with more": of_users(_FEW_EVENTS + 1, np.inf),
        "new items": of_items(True),
        "old items": of_items(False),
    }
    return {name: segment for name, segment in segments.items() if segment}


def _segment(
    folds: Sequence[Fold],
    orderings: Sequence[str],
    mnap: Callable[[Fold, str], Array],
    counted: Callable[[Fold], Flags],
) -> Segment | None:
    users = sum(int(counted(fold).sum()) for fold in folds)

    def mean_of(ordering: str) -> Estimate:
        return _mean(folds, lambda fold: mnap(fold, ordering), counted)

    return Segment(users, {name: mean_of(name) for name in orderings}) if users else None


def _is_new(fold: Fold, items: Array) -> Flags:
    """An item is new if it had no event until a horizon before the cutoff."""
    table = fold.fitted.state.statistics.table
    is_old = np.append((table[:, ItemColumn.WEIGHT] > 0) & (table[:, ItemColumn.FIRST_AGE] > 1), False)
    is_new: Flags = ~is_old[items.clip(max=len(table))]
    return is_new
