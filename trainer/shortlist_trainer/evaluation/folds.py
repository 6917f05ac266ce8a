"""One fold: a whole training on the store as of a cutoff, and its lists beside the ground truth after it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from shortlist.bundle.manifest import HORIZON, Manifest
from shortlist.errors import NotReadyError, option
from shortlist.numeric.arrays import Array, Flags, Keys, Times
from shortlist.retrieval.layout import BLEND
from shortlist.settings import Settings
from shortlist_trainer.dataset.dataset import Dataset
from shortlist_trainer.dataset.windows import LabelledBatch, Window, ground_truth_in, pair_codes
from shortlist_trainer.evaluation.splitting import as_of
from shortlist_trainer.fitting import Fitted, fit
from shortlist_trainer.measurement import Measurement
from shortlist_trainer.rolling import Progress, threads_of

MAX_USERS = 20_000
"""How many returning users are measured, and how many new ones. More would hardly narrow the intervals."""

SystemKind = Literal["served", "baseline", "settings", "lists"]
"""Where a set of lists came from: the present settings, a baseline, a variant, or another system."""


@dataclass(frozen=True, slots=True)
class GroundTruth:
    """An entry for each relevant item of each measured user, in the order of the measurement's users."""

    codes: Times
    shortlisted: Flags
    origins: Array
    """A bit for each source that proposed the item."""

    @property
    def items(self) -> Array:
        return self.codes & 0xFFFFFFFF


@dataclass(frozen=True, slots=True)
class Fold:
    """A model trained on the events up to `cutoff`, and measured on those from there to `end`."""

    cutoff: int
    end: int
    fitted: Fitted
    window: Window
    measured: Measurement
    ground_truth: GroundTruth
    left_out: Sequence[str]
    """The item attributes that the whole log, or the fold's part of it, showed to be made from later events."""
    compared: Mapping[str, SystemKind] = field(default_factory=dict)
    """The lists in `measured` that this fold's model did not make, by name."""

    @property
    def earlier_events(self) -> Array:
        """How many events each measured user had before the cutoff."""
        return np.diff(self.window.train_set.log.offsets)[self.measured.users]

    @property
    def ground_truth_rows(self) -> Array:
        """For each entry of the ground truth, its user's row in the measurement."""
        return np.repeat(np.arange(len(self.measured.users)), self.measured.relevant)

    def recall_of(self, flags: Flags) -> Array:
        """Return the share of each measured user's ground truth that is flagged."""
        return np.asarray(np.bincount(self.ground_truth_rows, flags) / self.measured.relevant)

    def source_flags(self) -> Mapping[str, tuple[Flags, Flags]]:
        """Return, by source, which entries of the ground truth it proposed, and which it alone proposed."""
        origins = self.ground_truth.origins
        return {
            source.name: (origins >> bit & 1 > 0, origins == 1 << bit)
            for bit, source in enumerate(self.fitted.manifest.sources)
        }

    def with_lists(self, name: str, kind: SystemKind, lists: Keys) -> "Fold":
        """Return the fold with one more list for each measured user, scored against the same ground truth."""
        measured = self.measured
        hits = np.isin(pair_codes(measured.users[:, None], lists), self.ground_truth.codes)
        measured = replace(measured, lists={**measured.lists, name: lists}, hits={**measured.hits, name: hits})
        return replace(self, measured=measured, compared={**self.compared, name: kind})


def run_fold(
    dataset: Dataset, left_out: Sequence[str], cutoff: int, end: int, settings: Settings, count: int, progress: Progress
) -> Fold:
    """Train on the events up to the cutoff, and measure every ordering on the window after it."""
    fitted, window = _fit_until(dataset, cutoff, ground_truth_in(dataset, cutoff, end), settings, progress)
    has_history = np.diff(window.train_set.log.offsets) > 0
    random = np.random.default_rng(settings.training.seed)
    users = random.permutation(np.unique(window.ground_truth >> 32)).astype(np.int32)
    users = np.sort(np.concatenate([users[has_history[users]][:MAX_USERS], users[~has_history[users]][:MAX_USERS]]))

    def measure(batch: LabelledBatch) -> tuple[Measurement, GroundTruth]:
        return _measure(batch, fitted, count), _ground_truth_of(batch)

    parts = list(window.each_batch(users, measure, threads_of(settings), count))
    measured = Measurement.joined(measurement for measurement, _ in parts) if parts else None
    if measured is None or not has_history[measured.users].any():
        raise NotReadyError(
            "No returning user met the goal after the cutoff",
            f"try a longer {option('horizon')}, or {option('goal', 'all')}.",
        )
    ground_truth = GroundTruth(
        *(np.concatenate([getattr(part, name) for _, part in parts]) for name in GroundTruth.__slots__)
    )
    return Fold(cutoff, end, fitted, window, measured, ground_truth, [*left_out, *fitted.left_out])


def measure_variant(
    fold: Fold, dataset: Dataset, settings: Settings, count: int, progress: Progress
) -> tuple[Manifest, Measurement]:
    """Train with other settings on a fold's events, and make lists for the fold's users."""
    fitted, window = _fit_until(dataset, fold.cutoff, fold.ground_truth.codes, settings, progress)
    parts = window.each_batch(
        fold.measured.users, lambda batch: _measure(batch, fitted, count), threads_of(settings), count
    )
    return fitted.manifest, Measurement.joined(parts)


def served_ordering(newest: Manifest, measurements: Sequence[Measurement]) -> str:
    """Return the ordering that the newest fold's model would serve, or the blend if an older fold lacks that one."""
    ordering = newest.ranker.ordering
    return ordering if all(ordering in measured.lists for measured in measurements) else BLEND


def _fit_until(
    dataset: Dataset, cutoff: int, ground_truth: Times, settings: Settings, progress: Progress
) -> tuple[Fitted, Window]:
    fitted = fit(as_of(dataset.snapshot, cutoff), settings, progress=progress)
    progress("Making lists")
    # A new user's attributes come with their first request, so their list may use them, though the fit may not.
    snapshot = replace(fitted.dataset.snapshot, user_attributes=dataset.snapshot.user_attributes)
    train_set = replace(fitted.dataset.whole, dataset=replace(fitted.dataset, snapshot=snapshot))
    return fitted, Window.at_cutoff(train_set, fitted.state, cutoff, ground_truth)


def _measure(batch: LabelledBatch, fitted: Fitted, count: int) -> Measurement:
    forest = fitted.artifacts.rankers[HORIZON].forest
    return Measurement.from_batch(batch, fitted.dataset.spec, forest if len(forest.splits) else None, count)


def _ground_truth_of(batch: LabelledBatch) -> GroundTruth:
    rows = np.flatnonzero(batch.labels)
    indices = batch.ground_truth.searchsorted(pair_codes(batch.owners[rows], batch.shortlist.items[rows]))
    shortlisted, origins = np.zeros(len(batch.ground_truth), np.bool_), np.zeros(len(batch.ground_truth), np.int32)
    shortlisted[indices], origins[indices] = True, batch.shortlist.origins[rows]
    return GroundTruth(
        pair_codes(batch.users[batch.ground_truth >> 32], batch.ground_truth & 0xFFFFFFFF), shortlisted, origins
    )
