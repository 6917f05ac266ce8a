"""Scores the active version and a new one on the same recent events, which neither was trained on."""

from dataclasses import dataclass, replace

import numpy as np

from shortlist.bundle.files import Bundle
from shortlist.bundle.manifest import HORIZON, RANKER, Manifest
from shortlist.model.state import ModelState
from shortlist.numeric.arrays import Array, Keys, Times
from shortlist.ranking.forest import Forest
from shortlist_trainer.dataset.dataset import Dataset
from shortlist_trainer.dataset.windows import LabelledBatch, Window, ground_truth_in
from shortlist_trainer.fitting import Fitted
from shortlist_trainer.measurement import Measurement
from shortlist_trainer.metrics import Estimate, K

MIN_USERS = 50
"""With fewer returning users since the active version was trained, the comparison is not worth a first stage's fit."""

MAX_USERS = 3_000
"""More would hardly narrow the interval."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """MNAP@20 of the two versions, for each of the same users."""

    new: Array
    active: Array

    def is_above(self, share: float) -> bool:
        """Return whether the new version is above this share of the active one by more than the noise."""
        return Estimate.from_values(self.new - share * self.active).is_clearly_positive

    def is_below(self, share: float) -> bool:
        """Return whether the new version is below this share of the active one by more than the noise."""
        return Estimate.from_values(share * self.active - self.new).is_clearly_positive


def compare(new: Fitted, active: Bundle, seed: int, threads: int) -> Comparison | None:
    """Score both on the part of the newest window that is later than all that the active version was trained on.

    The new version has seen those events, so a proxy is scored: the ranker of the older windows, over a first
    stage as of the cutoff. Returns None if there is no proxy, or if too few users have returned since the cutoff.
    """
    held_out, dataset = new.held_out, new.dataset
    if held_out is None or (new.manifest.ranker.ordering == RANKER and held_out.forest is None):
        return None
    cutoff = max(held_out.cutoff, active.log_time().newest)
    ground_truth = ground_truth_in(dataset, cutoff, held_out.end)
    returning = np.intersect1d(ground_truth >> 32, dataset.owners[dataset.snapshot.log.events["time"] <= cutoff])
    if len(returning) < MIN_USERS:
        return None
    users = np.sort(np.random.default_rng(seed).permutation(returning)[:MAX_USERS]).astype(np.int32)

    train_set = dataset.until(cutoff)
    window = Window.at_cutoff(train_set, held_out.first_stage.fit(train_set), cutoff, ground_truth)
    ours = _measure(window, users, new.manifest, held_out.forest, threads)
    theirs = _measure(
        _as_served(active, dataset, cutoff, ground_truth), users, active.manifest, active.forests()[HORIZON], threads
    )
    _, our_rows, their_rows = np.intersect1d(ours.users, theirs.users, return_indices=True)
    if len(our_rows) < MIN_USERS:
        return None
    return Comparison(
        ours.mnap(new.manifest.ranker.ordering)[our_rows], theirs.mnap(active.manifest.ranker.ordering)[their_rows]
    )


def _as_served(bundle: Bundle, dataset: Dataset, cutoff: int, ground_truth: Times) -> Window:
    """Return the window of a stored version that has followed the catalogue, and the events up to the cutoff."""
    spec, first_stage, size = bundle.spec(), bundle.first_stage(), dataset.catalogue.size
    content, embeddings = bundle.content().with_room(size), first_stage.embeddings.with_room(size)
    for rows in dataset.snapshot.items:
        content.write(rows, spec.items, spec.signals.watch)
        embeddings.write(rows.keys, content.tokens)
    train_set = replace(dataset, spec=spec, content=content).until(cutoff)
    state = ModelState(
        train_set.encoder, replace(first_stage, embeddings=embeddings), train_set.statistics, dataset.catalogue
    )
    return Window.at_cutoff(train_set, state.prepared(), cutoff, ground_truth)


def _measure(window: Window, users: Keys, manifest: Manifest, forest: Forest | None, threads: int) -> Measurement:
    def measure(batch: LabelledBatch) -> Measurement:
        if manifest.ranker.ordering != RANKER:
            return Measurement.from_batch(batch, window.state.spec, None, K)
        # A version of an earlier release knows only some of today's features.
        rows = [batch.feature_names.index(feature.name) for feature in manifest.ranker.features]
        return Measurement.from_batch(replace(batch, matrix=batch.matrix[rows]), window.state.spec, forest, K)

    return Measurement.joined(window.each_batch(users, measure, threads))
