"""Fits LightFM, and keeps of it what serving needs."""

from dataclasses import dataclass

import numpy as np
from lightfm import LightFM
from scipy import sparse

from shortlist.data.records import Kind
from shortlist.model.content.vocabulary import PADDING
from shortlist.model.embeddings import Embeddings
from shortlist.numeric.arrays import Flags, Floats, Keys
from shortlist_trainer.dataset.dataset import Dataset
from shortlist_trainer.retrieval.pairs import Pairs, compacted

_MAX_PAIRS_PER_USER = 500
"""Only a user's latest pairs are kept, so that a bot with a third of the log weighs no more than a keen user."""

_MIN_SAMPLE_PAIRS = 200_000
_SAMPLE_SHARE = 0.1
"""Users are folded in, so the fit needs only enough of them to place the items."""

_MIN_PAIRS = 200
"""Embeddings from fewer are mostly their random start."""

_PARAMETERS = ("embeddings", "embedding_gradients", "embedding_momentum", "biases", "bias_gradients", "bias_momentum")


@dataclass(frozen=True, slots=True)
class FeatureSide:
    """The users or the items of one fit. Each has its id as a feature, and then its tokens."""

    keys: Keys
    tokens: Keys
    features: sparse.csr_matrix

    @classmethod
    def from_tokens(cls, keys: Keys, token_rows: Keys, share: float) -> "FeatureSide":
        """Build the feature matrix from a row of tokens for each key. A row's tokens weigh `share` together."""
        rows, columns = np.nonzero(token_rows != PADDING)
        tokens, indices = compacted(token_rows[rows, columns])
        weights = share / np.bincount(rows)[rows]
        of_tokens = sparse.csr_matrix((weights, (rows, indices)), shape=(len(keys), len(tokens)))
        return cls(keys, tokens, sparse.hstack([sparse.identity(len(keys)), of_tokens], "csr", np.float32))

    @property
    def names(self) -> Keys:
        """For each feature, a number that is the same in every fit."""
        return np.concatenate([self.keys, -self.tokens])


@dataclass(frozen=True, slots=True)
class LightFMFit:
    """A LightFM model, and the feature matrices that it was fitted with."""

    model: LightFM
    user: FeatureSide
    item: FeatureSide


class Embedder:
    """Fits LightFM, and keeps the last fit for a warm start."""

    def __init__(self, dataset: Dataset, seed: int, threads: int) -> None:
        self.last: LightFMFit | None = None
        self._dataset = dataset
        self._settings = dataset.spec.lightfm
        self._seed = seed
        self._threads = threads
        self._is_feature = self._feature_tokens()

    @property
    def has_fit(self) -> bool:
        return self.last is not None

    def fit(self, pairs: Pairs, epochs: int, warm: bool = False) -> Embeddings:
        """Return the embeddings of a fit on the pairs. With too few pairs, no item is learned."""
        settings, pairs = self._settings, pairs.latest(_MAX_PAIRS_PER_USER)
        max_pairs = settings.most_pairs or max(_MIN_SAMPLE_PAIRS, _SAMPLE_SHARE * len(pairs))
        pairs = pairs.sample_recent_users(np.bincount(pairs.users), max_pairs)
        pairs = pairs.pruned(settings.min_user_positives, settings.min_item_positives, settings.pruning_rounds)
        (users, rows), (items, columns) = compacted(pairs.users), compacted(pairs.items)
        if len(items) < 2 or len(pairs) < _MIN_PAIRS:
            return self._embeddings(None, rows)
        tokens = self._dataset.content.tokens[items]
        item_side = FeatureSide.from_tokens(
            items, np.where(self._is_feature[tokens], tokens, PADDING), settings.feature_share
        )
        fit = LightFMFit(
            self._model(),
            FeatureSide.from_tokens(users, self._dataset.user_attribute_tokens[users], settings.feature_share),
            item_side,
        )
        weights = sparse.coo_matrix((pairs.affinity, (rows, columns)), shape=(len(users), len(items)))
        inputs = weights, fit.user.features, fit.item.features, None if settings.loss == "warp-kos" else weights
        if warm and self.last:
            fit.model.fit_partial(*inputs, epochs=0)
            _warm_start(self.last, fit)
        fit.model.fit_partial(*inputs, epochs=epochs, num_threads=self._threads)
        self.last = fit
        return self._embeddings(fit, rows)

    def _model(self) -> LightFM:
        settings = self._settings
        return LightFM(
            no_components=settings.factors,
            loss=settings.loss,
            learning_schedule=settings.optimiser,
            learning_rate=settings.learning_rate,
            random_state=self._seed,
        )

    def _feature_tokens(self) -> Flags:
        """Return which item tokens have embeddings: categories and tags, and each text's commonest words."""
        vocabulary = self._dataset.spec.items
        chosen = np.zeros(vocabulary.size, np.bool_)
        for field, first in zip(vocabulary.term_fields, vocabulary.first_tokens, strict=False):
            if field.kind is Kind.TEXT:
                chosen[first : first + min(self._settings.words, len(field.terms))] = True
            elif self._settings.item_features:
                chosen[first : first + len(field.terms)] = True
        return chosen

    def _embeddings(self, fit: LightFMFit | None, pair_users: Keys) -> Embeddings:
        spec, content, factors = self._dataset.spec, self._dataset.content, self._settings.factors
        items = np.zeros((len(content.tokens), factors + 1), np.float32)
        learned = np.zeros(len(items), np.bool_)
        item_tokens = np.zeros((spec.items.size, factors + 1), np.float32)
        user_tokens = np.zeros((spec.users.size, factors), np.float32)
        if fit is None:
            return Embeddings(items, learned, item_tokens, user_tokens, np.zeros(1, np.float32), np.ones(3, np.float32))
        model, share = fit.model, self._settings.feature_share
        by_feature = np.column_stack([model.item_embeddings, model.item_biases])
        items[fit.item.keys] = rows = fit.item.features @ by_feature
        learned[fit.item.keys] = True
        item_tokens[fit.item.tokens] = share * by_feature[len(fit.item.keys) :]
        user_tokens[fit.user.tokens] = share * model.user_embeddings[len(fit.user.keys) :]
        scales = np.array([rows[:, -1].mean(), rows[:, -1].std() or 1, np.linalg.norm(rows[:, :-1], axis=1).mean()])
        user_biases = _bias_by_activity(fit.user.features @ model.user_biases, pair_users)
        embeddings = Embeddings(items, learned, item_tokens, user_tokens, user_biases, scales.astype(np.float32))
        embeddings.write(np.arange(len(items), dtype=np.int32), content.tokens)
        return embeddings


def _warm_start(old: LightFMFit, new: LightFMFit) -> None:
    """Start the features that both fits have where the old one left them. LightFM itself cannot add ids."""
    for side in ("user", "item"):
        _, before, after = np.intersect1d(getattr(old, side).names, getattr(new, side).names, True, True)
        for name in (f"{side}_{parameter}" for parameter in _PARAMETERS):
            getattr(new.model, name)[after] = getattr(old.model, name)[before]


def _bias_by_activity(biases: Floats, pair_users: Keys) -> Floats:
    """Return the mean standardised user bias for each power of two of a user's number of pairs."""
    levels = np.log2(np.bincount(pair_users)).astype(np.int64)
    counts = np.bincount(levels)
    means = np.bincount(levels, (biases - biases.mean()) / (biases.std() or 1))[counts > 0] / counts[counts > 0]
    return np.interp(np.arange(len(counts)), np.flatnonzero(counts), means).astype(np.float32)
