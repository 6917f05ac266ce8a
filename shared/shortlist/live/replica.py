"""Builds the parts that a process needs, and keeps them up with the store."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any, Self

from shortlist.bundle.files import Bundle
from shortlist.bundle.repository import BundleRepository
from shortlist.data.records import Registry
from shortlist.data.times import wall_clock
from shortlist.errors import ShortlistError
from shortlist.live.model import LiveModel
from shortlist.live.model_cache import ModelCache
from shortlist.live.stages import LocalCandidates, LocalFeatures, LocalRanking
from shortlist.live.store_follower import POLL_SECONDS, StoreFollower
from shortlist.live.warm_up import warm_forest, warm_state
from shortlist.ranking.forest import Forest
from shortlist.recommend.pipeline import Pipeline
from shortlist.recommend.recommender import Recommender
from shortlist.recommend.stages import Candidates, Features, Ranking
from shortlist.recommend.store_view import StoreView
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist.store.writability import is_disk_full

logger = logging.getLogger(__name__)

_MAX_BUSY_SHARE = 0.1
"""Following events takes at most this share of the time, so that a large catalogue leaves requests their core."""

_MAX_PAUSE = 1.0

_CLAIM_RETRY_SECONDS = 60.0
"""Long, since a service may have been given no right to write."""


class Replica:
    """Ask for the parts first, then `start()`. As a context manager it only closes."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._follower = StoreFollower(store)
        self._models = ModelCache("first stage", self._follower, BundleRepository(settings), self._load_model)
        self._forests = ModelCache("ranker", self._follower, BundleRepository(settings), _load_forests)
        self._repository = BundleRepository(settings)
        self._claimed: tuple[str, set[int]] | None = None
        self._next_claim_at = 0.0
        self._needed: set[ModelCache[Any]] = set()
        self._closing = threading.Event()
        self._threads: list[threading.Thread] = []

    def features(self) -> Features:
        self._need(self._models)
        return LocalFeatures(self._store, self._follower, self._models)

    def candidates(self) -> Candidates:
        self._need(self._models)
        return LocalCandidates(self._follower, self._models)

    def ranking(self) -> Ranking:
        self._needed.add(self._forests)
        return LocalRanking(self._forests)

    def recommender(
        self, features: Features | None = None, candidates: Candidates | None = None, ranking: Ranking | None = None
    ) -> Recommender:
        """Return a recommender over these stages. A stage that is not given runs in this process."""
        self._follower.needs_items = True
        pipeline = Pipeline(features or self.features(), candidates or self.candidates(), ranking or self.ranking())
        return Recommender(self._follower, pipeline)

    @property
    def is_ready(self) -> bool:
        """Whether it is in step with a store that has room for writes, and has a model loaded unless there is none."""
        if self._store.settings.database_url is None and is_disk_full(self._store.settings.home):
            return False
        return self._follower.is_current and not any(versions.is_stranded for versions in self._needed)

    @property
    def is_healthy(self) -> bool:
        """Ready, and with some item to recommend, unless there is no model or no catalogue here."""
        view = self._follower.view
        has_items = view is not None and view.registry.active is not None and view.catalogue.size > 0
        return self.is_ready and not (view and has_items and not view.catalogue.allowed(wall_clock()).any())

    @property
    def registry(self) -> Registry:
        view = self._follower.view
        return view.registry if view else Registry((), None, None, False)

    def view(self) -> StoreView:
        """Return a view with every write that has been committed."""
        return self._follower.catch_up()

    def newest_event_time(self) -> int | None:
        """Return the time of the newest event, or None in a process that holds no item statistics."""
        return max((model.newest_event_time for model in self._models.loaded.values()), default=None)

    def sync(self, all_in_use: bool = False) -> None:
        """Catch up once, in this thread. Enough for a command that only reads."""
        view = self._follower.poll()
        for versions in self._needed:
            versions.follow(view, all_in_use)
        for model in self._models.loaded.values():
            self._follow(model, view)

    def start(self) -> None:
        """Catch up, and then follow in the background. If it fails, it may be called again."""
        # During an experiment, a restart must not make an arm's lists fall back.
        self.sync(all_in_use=self._follower.catch_up().registry.experiment is not None)
        self._follower.is_polled = True
        # Loading a model takes seconds, which the catalogue cannot wait for.
        for step in (self._follower.poll, lambda: self.sync(all_in_use=True), self._claim_bundles):
            self._threads.append(threading.Thread(target=self._repeat, args=[step], name="follower", daemon=True))
            self._threads[-1].start()

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _need(self, versions: ModelCache[Any]) -> None:
        self._follower.needs_items = True
        self._needed.add(versions)

    def _claim_bundles(self) -> None:
        """Keep another database's trainer from removing the registry's bundles. Loading does not wait for this."""
        view = self._follower.view
        if not (view and view.registry.models and self._needed) or time.monotonic() < self._next_claim_at:
            return
        claim = view.head.store_uuid, {model.version for model in view.registry.models}
        if claim != self._claimed:
            try:
                self._repository.claim_served(*claim)
                self._claimed = claim
            except (OSError, ShortlistError) as error:
                if not self._next_claim_at:
                    logger.info("Could not claim the models, which only a copy of a database needs to do. %s", error)
                self._next_claim_at = time.monotonic() + _CLAIM_RETRY_SECONDS

    def _load_model(self, version: int, bundle: Bundle) -> LiveModel:
        view = self._follower.catch_up()
        model = LiveModel(self._store, version, bundle, view)
        self._follow(model, view)
        warm_state(model.state(view), model.features)
        return model

    def _follow(self, model: LiveModel, view: StoreView) -> None:
        model.follow_items(view, beside_requests=self._follower.is_polled and bool(self._models.loaded))
        model.follow_events(view)

    def _repeat(self, step: Callable[[], object]) -> None:
        pause, last_problem = POLL_SECONDS, ""
        while not self._closing.wait(pause):
            started, problem = time.thread_time(), ""
            try:
                step()
            except Exception as error:
                problem = repr(error)
                if problem != last_problem:
                    logger.warning(
                        "Could not follow the store. %s", error, exc_info=not isinstance(error, ShortlistError)
                    )
            pause, last_problem = (
                min(max(POLL_SECONDS, (time.thread_time() - started) / _MAX_BUSY_SHARE), _MAX_PAUSE),
                problem,
            )


def _load_forests(_: int, bundle: Bundle) -> dict[str, Forest]:
    forests = bundle.forests()
    for forest in forests.values():
        warm_forest(forest)
    return forests
