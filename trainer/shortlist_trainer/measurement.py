"""The lists that each ordering would have given in a window, and their hits in its ground truth."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from shortlist.bundle.manifest import RANKER
from shortlist.model.spec import ModelSpec
from shortlist.numeric.arrays import Array, Flags, Floats, Keys
from shortlist.numeric.kernels import EMPTY
from shortlist.ranking.forest import Forest
from shortlist.recommend.pipeline import ordering_for_strangers
from shortlist.retrieval.layout import BLEND, score_names
from shortlist_trainer.dataset.windows import LabelledBatch
from shortlist_trainer.metrics import normalised_average_precision

BASELINES = ("popular", "trending", "own_history", "neighbours", "lightfm", BLEND)
"""The first-stage scores that are measured beside the ranker. The blend breaks their ties, and so fills a list."""


@dataclass(frozen=True, slots=True)
class Measurement:
    """Top-k lists and their hits, with a row for each user who has ground truth."""

    users: Keys
    relevant: Array
    """How many relevant items each user has."""
    lists: Mapping[str, Keys]
    """The lists by ordering, padded with `EMPTY`."""
    hits: Mapping[str, Flags]

    @classmethod
    def from_batch(cls, batch: LabelledBatch, spec: ModelSpec, forest: Forest | None, count: int) -> "Measurement":
        names = score_names(spec)
        scores = {name: batch.shortlist.scores[names.index(name)] for name in BASELINES}
        scores = {RANKER: forest.scores(batch.matrix)} | scores if forest else scores
        known = np.array([batch.user_batch.is_known(user) for user in range(len(batch.users))])[batch.owners]
        scores = {name: np.where(known, own, scores[ordering_for_strangers(name)]) for name, own in scores.items()}
        relevant = np.bincount(batch.ground_truth >> 32, minlength=len(batch.users))
        rows = {name: _top_rows(batch, own, count)[relevant > 0] for name, own in scores.items()}
        items, hits = np.append(batch.shortlist.items, np.int32(EMPTY)), np.append(batch.labels, False)
        lists = {name: items[top] for name, top in rows.items()}
        return cls(
            batch.users[relevant > 0], relevant[relevant > 0], lists, {name: hits[top] for name, top in rows.items()}
        )

    @classmethod
    def joined(cls, measurements: Iterable["Measurement"]) -> "Measurement":
        """Return the measurements end to end, with the orderings that all of them have."""
        parts = list(measurements)
        names = [name for name in parts[0].lists if all(name in part.lists for part in parts)]
        return cls(
            np.concatenate([part.users for part in parts]),
            np.concatenate([part.relevant for part in parts]),
            {name: np.concatenate([part.lists[name] for part in parts]) for name in names},
            {name: np.concatenate([part.hits[name] for part in parts]) for name in names},
        )

    def mnap(self, ordering: str) -> Array:
        """Return each user's MNAP under an ordering."""
        return normalised_average_precision(self.hits[ordering], self.relevant)

    def lists_of(self, users: Keys, ordering: str) -> Keys:
        """Return a list for each of the sorted users, which is empty for one who was not measured."""
        lists = np.full((len(users), self.lists[ordering].shape[1]), EMPTY, np.int32)
        lists[np.isin(users, self.users)] = self.lists[ordering][np.isin(self.users, users)]
        return lists


def _top_rows(batch: LabelledBatch, scores: Floats, count: int) -> Array:
    """Return the rows of each user's best candidates, padded with -1. Ties keep the first-stage order."""
    starts, lengths = batch.shortlist.offsets[:-1, None], np.diff(batch.shortlist.offsets)[:, None]
    filled = np.arange(max(lengths.max(), count)) < lengths
    table = np.full(filled.shape, np.inf, np.float32)
    table[filled] = -scores
    best = np.argsort(table, axis=1, kind="stable")[:, :count]
    return np.where(best < lengths, starts + best, -1)
