"""A window: the first stage as it would have been at a cutoff, and what users then went on to take."""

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
from shortlist.retrieval.retriever import shortlist_for
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist_trainer.dataset.dataset import Dataset, DatasetAsOf
from shortlist_trainer.metrics import K

Result = TypeVar("Result")

_USERS_A_BATCH = 64
_WINDOWS_AT_LEAST = 4
"""A log of fewer horizons than this is cut into as many shorter windows."""

_NEWCOMER_SHARE = 0.1
"""Of a window's users, at most this share have attributes but no history."""


def cutoffs_of(corpus: Dataset, count: int) -> list[tuple[int, int]]:
    """The cutoff and the end of each of the newest windows that have events before them, the oldest first."""
    clock = corpus.whole.interpreter.clock
    length = min(clock.horizon, clock.span // _WINDOWS_AT_LEAST)
    steps = [step for step in range(count, 0, -1) if length and step * length < clock.span]
    return [(clock.moment_before(step * length), clock.moment_before((step - 1) * length)) for step in steps]


def pair_codes(users: Array, items: Array) -> Times:
    """One sortable number for a user and an item."""
    codes: Times = users.astype(np.int64) << 32 | items
    return codes


def ground_truth_in(corpus: Dataset, cutoff: int, end: int) -> Times:
    """The sorted codes of the pairs with a goal event after the cutoff, up to the end."""
    events, signals = corpus.snapshot.log.events, corpus.whole.signals
    wanted = (events["time"] > cutoff) & (events["time"] <= end) & signals["goal"]
    if not corpus.recipe.task.repeats:
        wanted &= ~signals["repeat"]
    return np.unique(pair_codes(corpus.owners[wanted], events["item"][wanted]))


@dataclass(frozen=True)
class LabelledBatch:
    """Some of a window's users, through the very code that serves."""

    users: Keys
    tastes: UserBatch
    shortlist: Shortlist
    feature_names: Sequence[str]
    matrix: Floats
    answers: Times
    """The sorted codes of place in the batch and item, without those that the user could not be shown again."""

    @cached_property
    def owners(self) -> Keys:
        return owners_of(self.shortlist.offsets)

    @cached_property
    def hits(self) -> Flags:
        """For each candidate, whether its user took it."""
        return _in_sorted(pair_codes(self.owners, self.shortlist.items), self.answers)


@dataclass(frozen=True)
class Window:
    past: DatasetAsOf
    state: ModelState
    on_offer: Bits
    answers: Times

    @classmethod
    def of(cls, past: DatasetAsOf, state: ModelState, cutoff: int, answers: Times) -> "Window":
        return cls(past, state, bits_of(past.corpus.on_offer(past, cutoff)), answers)

    def sample_users(self, count: int, seed: int) -> Keys:
        """Of those who took something, and of whom anything was known before."""
        users = np.random.default_rng(seed).permutation(np.unique(self.answers >> 32)).astype(np.int32)
        returning = np.diff(self.past.log.offsets)[users] > 0
        newcomers = users[~returning & self.past.corpus.user_traits[users].any(axis=1)][: int(count * _NEWCOMER_SHARE)]
        return np.sort(np.concatenate([newcomers, users[returning][: count - len(newcomers)]]))

    def each_batch(
        self, users: Keys, use: Callable[[LabelledBatch], Result], threads: int, count: int = K
    ) -> Iterator[Result]:
        """In order. Only what `use` returns is kept, since a batch's matrix is large."""
        groups: Sequence[Keys] = [
            users[start : start + _USERS_A_BATCH] for start in range(0, len(users), _USERS_A_BATCH)
        ]
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(lambda group: use(self.batch(group, count)), groups)

    def batch(self, users: Keys, count: int = K) -> LabelledBatch:
        tastes = self.state.interpreter.tastes([self.past.profile(user) for user in users.tolist()])
        shortlist = shortlist_for(self.state, tastes, RetrievalOptions(count), self.on_offer)
        matrix = self._features.matrix(self.state, tastes, shortlist)
        return LabelledBatch(users, tastes, shortlist, self._features.names, matrix, self._answers_of(users, tastes))

    @cached_property
    def _features(self) -> FeatureSet:
        return FeatureSet(self.state.recipe)

    def _answers_of(self, users: Keys, tastes: UserBatch) -> Times:
        bounds = self.answers.searchsorted(pair_codes(np.stack([users, users + 1]), np.zeros(1, np.int64)))
        items = np.concatenate([self.answers[start:end] for start, end in bounds.T]) & 0xFFFFFFFF
        answers = pair_codes(np.repeat(np.arange(len(users)), bounds[1] - bounds[0]), items)
        if self.state.recipe.task.repeats:
            return answers
        return answers[~_in_sorted(answers, pair_codes(owners_of(tastes.seen_offsets), tastes.seen))]


def _in_sorted(codes: Times, others: Times) -> Flags:
    found: Flags = others.take(others.searchsorted(codes), mode="clip") == codes if len(others) else codes < 0
    return found
