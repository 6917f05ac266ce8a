"""The tree scorer and the faiss index, in this process and on one thread."""

import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import faiss
import lightgbm
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.rows import Row
from benchmarks.workbench import test_users, trained
from shortlist.bundle.files import Bundle
from shortlist.bundle.manifest import HORIZON
from shortlist.live import Replica
from shortlist.model.index import Index
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import bits_of
from shortlist.ranking.prior import prior_terms
from shortlist.recommend.stages import UserRequest
from shortlist.retrieval.shortlist import RetrievalOptions
from shortlist.store import Store
from shortlist_trainer.training import latest_manifest

_QUERIES = 200


@contextmanager
def _served(name: str, users: int) -> Iterator[tuple[Bundle, UserBatch, np.ndarray]]:
    """Yield the bundle, a batch of users, and the feature matrix of their candidates."""
    settings = trained(name).settings
    with Store.open(settings) as store, Replica(store, settings) as replica, threadpool_limits(1):
        features, candidates = replica.features(), replica.candidates()
        replica.sync()
        user_batch = features.user_batch(1, [UserRequest(user) for user in test_users(name)[:users]])
        matrix = features.matrix(1, HORIZON, user_batch, candidates.shortlist(1, user_batch, RetrievalOptions(20)))
        yield Bundle(settings.bundles / "1", latest_manifest(store.models.registry())), user_batch, matrix


def _milliseconds(call: Callable[[], object], repeat: int) -> float:
    return 1_000 * float(np.median(timeit.repeat(call, number=1, repeat=repeat)))


def scorer(name: str) -> Iterator[Row]:
    with _served(name, 1) as (bundle, _, matrix):
        forest, booster = bundle.forests()[HORIZON], lightgbm.Booster(model_file=bundle.folder / "rankers.horizon.txt")
        rows = np.ascontiguousarray(matrix.T)
        trees = forest.scores(matrix) - prior_terms(matrix, forest.prior_rows, forest.prior_weights).sum(axis=0)
        assert np.ptp(trees - booster.predict(rows, raw_score=True)) < 1e-5, "They differ by more than the intercept."
        ours = _milliseconds(lambda: forest.scores(matrix), 500)
        theirs = _milliseconds(lambda: booster.predict(rows, raw_score=True, num_threads=1), 50)
    yield Row(f"`Booster.predict` on {len(rows)} rows, {name}", theirs, ours, "ms", "the numba scorer")


def index(name: str) -> Iterator[Row]:
    with _served(name, _QUERIES) as (bundle, user_batch, _):
        stage = bundle.first_stage()
        items, keys = stage.embeddings.items, np.flatnonzero(stage.embeddings.learned)
        flat = faiss.IndexIDMap(faiss.IndexFlatIP(items.shape[1]))
        flat.add_with_ids(items[keys], keys)
        everything = np.tile(bits_of(np.ones(len(items), np.bool_)), (_QUERIES, 1))
        search = stage.embeddings.queries(user_batch), everything, 400, items
        ours, exact = (
            _milliseconds(lambda one=one: one.search(*search), 3) / _QUERIES for one in (stage.index, Index(flat))
        )
        found = zip(Index(flat).search(*search)[1], stage.index.search(*search)[1], strict=True)
        recall = float(np.mean([np.isin(wanted, got).mean() for wanted, got in found]))
    what = f"faiss ({bundle.manifest.index.kind}, {len(keys):,} items), {name}"
    yield Row(f"{what}: recall@400", recall, 1, "", "exact search")
    yield Row(f"{what}: one search", ours, exact, "ms", "exact search")
