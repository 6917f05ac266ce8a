"""One fold: a whole training on the store as of a cutoff, and its lists beside what users then took."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shortlist.bundle.manifest import HORIZON
from shortlist.errors import NotReadyError, option
from shortlist.numeric.arrays import Array, Flags, Times
from shortlist.settings import Settings
from shortlist_trainer.dataset.dataset import Dataset
from shortlist_trainer.dataset.windows import LabelledBatch, Window, ground_truth_in, pair_codes
from shortlist_trainer.evaluation.splitting import as_of
from shortlist_trainer.fitting import Fitted, fit
from shortlist_trainer.measurement import Measurement
from shortlist_trainer.rolling import Progress, threads_of

MAX_USERS = 20_000
"""Of the returning users, and again of the new ones. More would hardly narrow the intervals."""


@dataclass(frozen=True, slots=True)
class GroundTruth:
    """A row for each item that a measured user took, in the order of the measurement's users."""

    codes: Times
    shortlisted: Flags
    origins: Array
    """A bit for each source that proposed it."""


@dataclass(frozen=True, slots=True)
class Fold:
    cutoff: int
    end: int
    fitted: Fitted
    window: Window
    measured: Measurement
    ground_truth: GroundTruth
    left_out: Sequence[str]
    """The item attributes that the whole log, or the fold's part of it, showed to be made from later events."""

    @property
    def earlier_events(self) -> Array:
        """For each measured user, how many they had before the cutoff."""
        return np.diff(self.window.past.log.offsets)[self.measured.users]

    @property
    def answer_rows(self) -> Array:
        """For each answer, its user's row in the measurement."""
        return np.repeat(np.arange(len(self.measured.users)), self.measured.relevant)

    def share_of_answers(self, flags: Flags) -> Array:
        """For each measured user, the share of their answers that are flagged."""
        return np.asarray(np.bincount(self.answer_rows, flags) / self.measured.relevant)

    def source_flags(self) -> Mapping[str, tuple[Flags, Flags]]:
        """By source: which answers it proposed, and which no other source did."""
        origins = self.ground_truth.origins
        return {
            source.name: (origins >> bit & 1 > 0, origins == 1 << bit)
            for bit, source in enumerate(self.fitted.manifest.sources)
        }


def run_fold(
    dataset: Dataset, left_out: Sequence[str], cutoff: int, end: int, settings: Settings, count: int, progress: Progress
) -> Fold:
    fitted = fit(as_of(dataset.snapshot, cutoff), settings, progress=progress)
    progress("Making lists")
    # A newcomer's attributes come with their first request, so their list may use them, though the fit may not.
    snapshot = replace(fitted.dataset.snapshot, user_attributes=dataset.snapshot.user_attributes)
    past = replace(fitted.dataset.whole, dataset=replace(fitted.dataset, snapshot=snapshot))
    window = Window.at_cutoff(past, fitted.state, cutoff, ground_truth_in(dataset, cutoff, end))

    users = (
        np.random.default_rng(settings.training.seed).permutation(np.unique(window.ground_truth >> 32)).astype(np.int32)
    )
    returning = np.diff(past.log.offsets)[users] > 0
    users = np.sort(np.concatenate([users[returning][:MAX_USERS], users[~returning][:MAX_USERS]]))
    forest = fitted.contents.rankers[HORIZON].forest
    has_ranker = len(forest.splits) > 0

    def use(batch: LabelledBatch) -> tuple[Measurement, GroundTruth]:
        return Measurement.from_batch(batch, fitted.dataset.spec, forest if has_ranker else None, count), _answers(
            batch
        )

    parts = list(window.each_batch(users, use, threads_of(settings), count))
    measured = Measurement.joined(measurement for measurement, _ in parts) if parts else None
    if measured is None or not np.diff(past.log.offsets)[measured.users].any():
        raise NotReadyError(
            "No returning user met the goal after the cutoff",
            f"try a longer {option('horizon')}, or {option('goal', 'all')}.",
        )
    ground_truth = GroundTruth(
        *(np.concatenate([getattr(own, name) for _, own in parts]) for name in GroundTruth.__slots__)
    )
    return Fold(cutoff, end, fitted, window, measured, ground_truth, [*left_out, *fitted.left_out])


def _answers(batch: LabelledBatch) -> GroundTruth:
    rows = np.flatnonzero(batch.labels)
    places = batch.ground_truth.searchsorted(pair_codes(batch.owners[rows], batch.shortlist.items[rows]))
    shortlisted, origins = np.zeros(len(batch.ground_truth), np.bool_), np.zeros(len(batch.ground_truth), np.int32)
    shortlisted[places], origins[places] = True, batch.shortlist.origins[rows]
    return GroundTruth(
        pair_codes(batch.users[batch.ground_truth >> 32], batch.ground_truth & 0xFFFFFFFF), shortlisted, origins
    )
