"""Keeps the active model version, the previous one and those of a running experiment loaded."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from shortlist.bundle.files import Bundle
from shortlist.bundle.repository import BundleRepository
from shortlist.data.times import wall_clock
from shortlist.errors import NotReadyError, ShortlistError, VersionNotLoadedError
from shortlist.live.store_follower import StoreFollower
from shortlist.recommend.store_view import StoreView

Loaded = TypeVar("Loaded")
logger = logging.getLogger(__name__)

_RETRY_AFTER = 5.0
"""Seconds before a version that failed to load is tried again."""


class ModelCache(Generic[Loaded]):
    def __init__(
        self, part: str, follower: StoreFollower, repository: BundleRepository, load: Callable[[int, Bundle], Loaded]
    ) -> None:
        self.loaded: dict[int, Loaded] = {}
        self._part = part
        self._follower = follower
        self._repository = repository
        self._load_one = load
        self._failures: dict[int, tuple[float, str]] = {}
        self._epoch = 0
        self._lock = threading.Lock()

    @property
    def is_stranded(self) -> bool:
        """Whether loading has failed, and left no version to answer with."""
        return bool(self._failures) and not self.loaded

    def get(self, version: int) -> Loaded:
        """Return a loaded version. A request waits for one to load only if no other can answer in its place."""
        view = self._follower.view or self._follower.current()
        if view.epoch > self._epoch:
            self._forget(view)
        if (found := self.loaded.get(version)) is not None:
            return found
        if version not in view.manifests:
            view = self._follower.catch_up()
        registry = view.registry
        if (version == registry.active and registry.previous in self.loaded) or (
            version in registry.tested(wall_clock()) and registry.active in self.loaded
        ):
            _, problem = self._failures.get(version, (0, ""))
            raise VersionNotLoadedError(problem or f"Model version {version} is not loaded yet: try again shortly.")
        return self._load(version, view)

    def follow(self, view: StoreView, all_in_use: bool) -> None:
        """Load what the registry names, and let go of the rest once the active version is there to replace it."""
        if view.epoch > self._epoch:
            self._forget(view)
        wanted = [view.registry.active, *view.registry.tested(wall_clock()), view.registry.previous]
        for version in wanted:
            if (
                version is not None
                and version not in self.loaded
                and (all_in_use or version == wanted[0] or not self.loaded)
            ):
                with suppress(VersionNotLoadedError):
                    self._load(version, view)
        if view.registry.active in self.loaded and self.loaded.keys() - wanted:
            with self._lock:
                self.loaded = {version: one for version, one in self.loaded.items() if version in wanted}

    def _forget(self, view: StoreView) -> None:
        """Drop every version after a restore or a failover, since the same numbers then name others."""
        with self._lock:
            if view.epoch > self._epoch:
                self.loaded, self._failures, self._epoch = {}, {}, view.epoch

    def _load(self, version: int, view: StoreView) -> Loaded:
        with self._lock:
            if version in self.loaded:
                return self.loaded[version]
            if view.epoch != self._epoch or version not in {*view.manifests, *view.unreadable}:
                raise VersionNotLoadedError(f"Model version {version} is not in the registry", "try again.")
            failed_at, problem = self._failures.get(version, (-_RETRY_AFTER, ""))
            if time.monotonic() - failed_at < _RETRY_AFTER:
                raise VersionNotLoadedError(problem)
            try:
                if version in view.unreadable:
                    raise NotReadyError(view.unreadable[version])
                self._repository.drop_copies(view.head.store_uuid, [model.version for model in view.registry.models])
                loaded = self._load_one(version, self._repository.bundle(version, view.manifests[version]))
            except Exception as error:
                cause = _cause(version, error)
                self._failures[version] = time.monotonic(), cause
                if cause != problem:
                    unexpected = not isinstance(error, ShortlistError)
                    logger.error("Model version %d did not load. %s", version, cause, exc_info=unexpected)
                raise VersionNotLoadedError(cause) from error
            self._failures.pop(version, None)
            self.loaded = {**self.loaded, version: loaded}
            logger.info("Loaded the %s of model version %d.", self._part, version)
            return loaded


def _cause(version: int, error: Exception) -> str:
    if isinstance(error, ShortlistError):
        return str(error)
    return (
        f"Loading model version {version} failed ({type(error).__name__}): see the service's log, and run "
        "`shortlist train` or `shortlist models rollback`."
    )
