"""The pipeline in this process, for the commands and the Python API that make lists."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from threadpoolctl import ThreadpoolController, threadpool_limits

from shortlist.data.records import Registry
from shortlist.errors import NotReadyError
from shortlist.live import Replica
from shortlist.recommend.recommender import Recommender
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist.store.database import Database
from shortlist.store.models import Models

_ONE_AT_A_TIME = threading.RLock()
"""A limit on BLAS's threads holds for the whole process, so two that overlapped would restore the wrong number."""


@contextmanager
def open_recommender(settings: Settings) -> Iterator[tuple[Store, Recommender]]:
    """Open the store and its active version, with BLAS on one thread for the length of the block.

    The item statistics follow no later events, so that all of an export's lists are of one moment.
    """
    with Store.open(settings, create=False) as store, Replica(store, settings) as replica, threadpool_limits(1):
        recommender = replica.recommender()
        replica.sync()
        yield store, recommender


class LoadedVersion:
    """One model version, active or not, kept loaded between calls. No other version ever answers in its place."""

    def __init__(self, settings: Settings, version: int) -> None:
        self._version = version
        self._thread_pools = ThreadpoolController()  # Finding the pools takes longer than making a list.
        with ExitStack() as resources:
            self.store = resources.enter_context(Store.open(settings, create=False))
            self.store.models = _RegistryOfOneVersion(self.store.database, version)
            self._store_uuid = self.store.head().store_uuid
            self.replica = resources.enter_context(Replica(self.store, settings))
            self._recommender = self.replica.recommender()
            self._resources = resources.pop_all()

    @contextmanager
    def recommender(self) -> Iterator[Recommender]:
        """Catch up with the store, and yield the recommender with BLAS on one thread, as `open_recommender` does."""
        with _ONE_AT_A_TIME, self._thread_pools.limit(limits=1):
            view = self.replica.view()
            if view.head.store_uuid != self._store_uuid or self._version not in view.manifests:
                raise NotReadyError(
                    f"Model version {self._version} is no longer in the store",
                    "open the home again, and raise keep_versions under [training] to keep older versions.",
                )
            self.replica.sync()
            yield self._recommender

    def close(self) -> None:
        self._resources.close()


class _RegistryOfOneVersion(Models):
    """Reads the registry as if this version were active, and no other in use. The stored registry stays as it is."""

    def __init__(self, database: Database, version: int) -> None:
        super().__init__(database)
        self._version = version

    def registry(self) -> Registry:
        return replace(super().registry(), active=self._version, previous=None, experiment=None)
