"""A window: the first stage as it would have been at a cutoff, and the ground truth after it."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from shortlist.features import FeatureSet
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Array, Bits, Flags, Floats, Keys, Times, bits_of, owners_of
from shortlist.retrieval.retriever import retrieve_shortlist
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist_trainer.dataset.dataset import Dataset, DatasetAsOf
from shortlist_trainer.metrics import K

Result = TypeVar("Result")

_USERS_PER_BATCH = 64
_MIN_WINDOWS = 4
"""A log of fewer horizons than this is cut into as many shorter windows."""

_MAX_COLD_START_SHARE = 0.1
"""The largest share of a window's sample that is cold-start users, who have attributes but no history."""


def window_length(dataset: Dataset) -> int:
    """Return the length of a window of labels in log time: the horizon, or less in a short log."""
    return min(dataset.spec.task.horizon, dataset.whole.encoder.log_time.span // _MIN_WINDOWS)


def cutoffs_of(dataset: Dataset, count: int) -> list[tuple[int, int]]:
    """Return the cutoff and the end of each of the newest windows that have events before them, the oldest first."""
    log_time, length = dataset.whole.encoder.log_time, window_length(dataset)
    steps = [step for step in range(count, 0, -1) if length and step * length < log_time.span]
    return [(log_time.moment_before(step * length), log_time.moment_before((step - 1) * length)) for step in steps]


def pair_codes(users: Array, items: Array) -> Times:
    """Return one sortable code for each user and item: the user in the high 32 bits, and the item in the low."""
    codes: Times = users.astype(np.int64) << 32 | items
    return codes


def ground_truth_in(dataset: Dataset, cutoff: int, end: int) -> Times:
    """Return the sorted codes of the pairs with a goal event after the cutoff, up to the end."""
    events, signals = dataset.snapshot.log.events, dataset.whole.signals
    wanted = (events["time"] > cutoff) & (events["time"] <= end) & signals["goal"]
    if not dataset.spec.task.repeats:
        wanted &= ~signals["repeat"]
    return np.unique(pair_codes(dataset.owners[wanted], events["item"][wanted]))


@dataclass(frozen=True)
class LabelledBatch:
    """The candidates, features and labels of some of a window's users, made by the code that serves."""

    users: Keys
    user_batch: UserBatch
    shortlist: Shortlist
    feature_names: Sequence[str]
    matrix: Floats
    ground_truth: Times
    """The sorted codes of index in the batch and relevant item, without items that the user cannot be shown again."""

    @cached_property
    def owners(self) -> Keys:
        return owners_of(self.shortlist.offsets)

    @cached_property
    def labels(self) -> Flags:
        """For each candidate, whether it is in its user's ground truth."""
        return _in_sorted(pair_codes(self.owners, self.shortlist.items), self.ground_truth)


@dataclass(frozen=True)
class Window:
    """A first stage that was fitted up to a cutoff, and the ground truth on which its candidates are labelled."""

    train_set: DatasetAsOf
    state: ModelState
    on_offer: Bits
    ground_truth: Times

    @classmethod
    def at_cutoff(cls, train_set: DatasetAsOf, state: ModelState, cutoff: int, ground_truth: Times) -> "Window":
        return cls(train_set, state, bits_of(train_set.dataset.on_offer(train_set, cutoff)), ground_truth)

    def sample_users(self, count: int, seed: int) -> Keys:
        """Return a sorted sample of the users who have ground truth, and a history or attributes before the cutoff."""
        users = np.random.default_rng(seed).permutation(np.unique(self.ground_truth >> 32)).astype(np.int32)
        returning = np.diff(self.train_set.log.offsets)[users] > 0
        cold_start = users[~returning & self.train_set.dataset.user_attribute_tokens[users].any(axis=1)][
            : int(count * _MAX_COLD_START_SHARE)
        ]
        return np.sort(np.concatenate([cold_start, users[returning][: count - len(cold_start)]]))

    def each_batch(
        self, users: Keys, use: Callable[[LabelledBatch], Result], threads: int, count: int = K
    ) -> Iterator[Result]:
        """Yield what `use` makes of each batch of the users, in order. A batch's matrix is large, so it is not kept."""
        groups: Sequence[Keys] = [
            users[start : start + _USERS_PER_BATCH] for start in range(0, len(users), _USERS_PER_BATCH)
        ]
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(lambda group: use(self.batch(group, count)), groups)

    def batch(self, users: Keys, count: int = K) -> LabelledBatch:
        user_batch = self.state.encoder.user_batch([self.train_set.profile(user) for user in users.tolist()])
        shortlist = retrieve_shortlist(self.state, user_batch, RetrievalOptions(count), self.on_offer)
        matrix = self._features.matrix(self.state, user_batch, shortlist)
        return LabelledBatch(
            users, user_batch, shortlist, self._features.names, matrix, self._ground_truth_of(users, user_batch)
        )

    @cached_property
    def _features(self) -> FeatureSet:
        return FeatureSet(self.state.spec)

    def _ground_truth_of(self, users: Keys, user_batch: UserBatch) -> Times:
        bounds = self.ground_truth.searchsorted(pair_codes(np.stack([users, users + 1]), np.zeros(1, np.int64)))
        items = np.concatenate([self.ground_truth[start:end] for start, end in bounds.T]) & 0xFFFFFFFF
        ground_truth = pair_codes(np.repeat(np.arange(len(users)), bounds[1] - bounds[0]), items)
        if self.state.spec.task.repeats:
            return ground_truth
        return ground_truth[~_in_sorted(ground_truth, pair_codes(owners_of(user_batch.seen_offsets), user_batch.seen))]


def _in_sorted(codes: Times, others: Times) -> Flags:
    found: Flags = others.take(others.searchsorted(codes), mode="clip") == codes if len(others) else codes < 0
    return found
