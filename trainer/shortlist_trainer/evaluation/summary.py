"""The figures of an evaluation, over all its folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from shortlist.bundle.manifest import label_of
from shortlist.data.times import to_datetime
from shortlist.model.columns import ItemColumn
from shortlist.model.spec import Task
from shortlist.numeric.arrays import Array, Flags, keys_in
from shortlist.numeric.kernels import EMPTY
from shortlist_trainer.dataset.leakage import leak_notes
from shortlist_trainer.evaluation.folds import Fold, SystemKind, served_ordering
from shortlist_trainer.metrics import METRICS, Estimate, normalised_average_precision

MetricFigures = dict[str, Estimate]

_FEW_EVENTS = 5
_RESAMPLES = 50


@dataclass(frozen=True, slots=True)
class Segment:
    """The figures of one group of users or items."""

    users: int
    mnap: MetricFigures
    """MNAP by ordering."""


@dataclass(frozen=True, slots=True)
class Summary:
    """The figures of an evaluation. Each is a mean over the returning users, except in the segment of new users."""

    task: Task
    count: int
    windows: list[tuple[int, int]]
    users: int
    served: str
    """The ordering that the newest fold's model would serve."""
    metrics: dict[str, MetricFigures]
    """The metrics of each ordering, variant and other system, the best first."""
    kinds: dict[str, SystemKind]
    """What each entry of `metrics` is."""
    differences: dict[str, MetricFigures]
    """Each other entry's ranking metrics minus those of the served ordering, paired by user."""
    funnel: MetricFigures
    """The share of a user's ground truth that reaches each step."""
    sources: dict[str, MetricFigures]
    segments: dict[str, Segment]
    left_out: list[str]
    """The item attributes that were made from later events."""
    notes: list[str]
    """What a reader of the figures should know."""

    @property
    def cutoff(self) -> datetime:
        """The first moment that the newest fold held out. Its model was trained on the events before it."""
        return to_datetime(self.windows[-1][0] + 1)

    @property
    def cutoff_text(self) -> str:
        """The exact cutoff, in a form that an evaluation and an import both read."""
        return self.cutoff.isoformat().replace("+00:00", "Z")

    @property
    def compared(self) -> list[str]:
        """The names of the variants and of the other systems."""
        return [name for name, kind in self.kinds.items() if kind in ("settings", "lists")]

    def label(self, name: str) -> str:
        """Return what to call an entry of `metrics` in a table or a plot."""
        return name if name in self.compared else label_of(name)

    def verdict(self, name: str) -> str:
        """Return how an entry's MNAP compares with that of the served ordering, by the paired interval."""
        difference = self.differences[name]["mnap"]
        return "better" if difference.low > 0 else "worse" if difference.high < 0 else "within the noise"


def summarise(folds: Sequence[Fold], count: int, notes: Sequence[str] = ()) -> Summary:
    """Return the figures of the folds, which come oldest first."""
    newest = folds[-1].fitted.manifest
    orderings = [name for name in folds[0].measured.lists if all(name in fold.measured.lists for fold in folds)]
    served = served_ordering(newest, [fold.measured for fold in folds])
    kinds: dict[str, SystemKind] = {served: "served", **folds[-1].compared}
    left_out = sorted({name for fold in folds for name in fold.left_out})
    metrics = {name: _metrics(folds, name) for name in orderings}
    best_first = sorted(orderings, key=lambda name: -metrics[name]["mnap"].mean)
    return Summary(
        task=newest.task,
        count=count,
        windows=[(fold.cutoff, fold.end) for fold in folds],
        users=sum(int(_returning(fold).sum()) for fold in folds),
        served=served,
        metrics={name: metrics[name] for name in best_first},
        kinds={name: kinds.get(name, "baseline") for name in best_first},
        differences={name: _differences(folds, name, served) for name in best_first if name != served},
        funnel={
            "on offer at the cutoff": _mean(folds, lambda fold: fold.recall_of(_on_offer(fold))),
            "in the shortlist": _mean(folds, lambda fold: fold.recall_of(fold.ground_truth.shortlisted)),
            f"in the top {count}": metrics[served]["recall"],
        },
        sources={name: _source(folds, name) for name in folds[0].source_flags()},
        segments=_segments(folds, best_first),
        left_out=left_out,
        notes=[*leak_notes(left_out), *notes],
    )


def _returning(fold: Fold) -> Flags:
    return fold.earlier_events > 0


def _mean(
    folds: Sequence[Fold], figures: Callable[[Fold], Array], counted: Callable[[Fold], Flags] = _returning
) -> Estimate:
    """Return the mean of a figure over the counted users of all folds, or 0 if there are none."""
    users = np.concatenate([fold.measured.users[counted(fold)] for fold in folds])
    if not len(users):
        return Estimate(0, 0)
    return Estimate.from_values(np.concatenate([figures(fold)[counted(fold)] for fold in folds]), users)


def _metrics(folds: Sequence[Fold], ordering: str) -> MetricFigures:
    def mean_of(metric: str) -> Estimate:
        return _mean(folds, lambda fold: _per_user(fold, ordering, metric))

    def has_list(fold: Fold) -> Flags:
        return np.asarray(_returning(fold) & (fold.measured.lists[ordering][:, 0] != EMPTY))

    coverages = np.array([_coverage(fold, ordering) for fold in folds]).mean(axis=0).tolist()
    novelty = _mean(folds, lambda fold: _novelty(fold, ordering), has_list)
    return {metric: mean_of(metric) for metric in METRICS} | {"coverage": Estimate(*coverages), "novelty": novelty}


def _differences(folds: Sequence[Fold], ordering: str, served: str) -> MetricFigures:
    def mean_of(metric: str) -> Estimate:
        return _mean(folds, lambda fold: _per_user(fold, ordering, metric) - _per_user(fold, served, metric))

    return {metric: mean_of(metric) for metric in METRICS}


def _per_user(fold: Fold, ordering: str, metric: str) -> Array:
    return METRICS[metric](fold.measured.hits[ordering], fold.measured.relevant)


def _coverage(fold: Fold, ordering: str) -> Estimate:
    """Return the share of the items on offer that are in some list, with a bootstrap error over users."""
    lists, on_offer = fold.measured.lists[ordering][_returning(fold)], keys_in(fold.window.on_offer)
    lists = np.where(np.isin(lists, on_offer), lists, EMPTY)
    random = np.random.default_rng(0)
    samples = [lists, *(random.choice(lists, len(lists)) for _ in range(_RESAMPLES))]
    shares = [np.count_nonzero(np.bincount(sample[sample != EMPTY])) / max(len(on_offer), 1) for sample in samples]
    return Estimate(shares[0], float(np.std(shares[1:])))


def _novelty(fold: Fold, ordering: str) -> Array:
    """Return each list's mean self-information in bits. An item that nobody had counts as had by one user."""
    lists, train_set = fold.measured.lists[ordering], fold.window.train_set
    # The added entry stands for every item that came after the cutoff, or that the store lacks.
    bits = np.log2(np.count_nonzero(np.diff(train_set.log.offsets)) / np.append(train_set.users_by_item, 0).clip(1))
    filled = lists != EMPTY
    return np.asarray(bits.take(lists, mode="clip").sum(axis=1, where=filled) / filled.sum(axis=1).clip(1))


def _on_offer(fold: Fold) -> Flags:
    return np.isin(fold.ground_truth.items, keys_in(fold.window.on_offer))


def _source(folds: Sequence[Fold], name: str) -> MetricFigures:
    return {
        "recall": _mean(folds, lambda fold: fold.recall_of(fold.source_flags()[name][0])),
        "adds": _mean(folds, lambda fold: fold.recall_of(fold.source_flags()[name][1])),
    }


def _segments(folds: Sequence[Fold], orderings: Sequence[str]) -> dict[str, Segment]:
    def of_users(min_events: int, max_events: float) -> Segment | None:
        def counted(fold: Fold) -> Flags:
            return (fold.earlier_events >= min_events) & (fold.earlier_events <= max_events)

        return _segment(folds, orderings, lambda fold, name: fold.measured.mnap(name), counted)

    def of_items(new: bool) -> Segment | None:
        def relevant(fold: Fold) -> Array:
            return np.bincount(fold.ground_truth_rows, _is_new(fold, fold.ground_truth.items) == new)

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
    """Return which items are new: those with no event until a time unit before the cutoff."""
    table = fold.fitted.state.statistics.table
    is_old = np.append((table[:, ItemColumn.WEIGHT] > 0) & (table[:, ItemColumn.FIRST_AGE] > 1), False)
    is_new: Flags = ~is_old[items.clip(max=len(table))]
    return is_new
