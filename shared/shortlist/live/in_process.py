"""The pipeline in this process, for commands that make lists."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from shortlist.live import Replica
from shortlist.recommend.recommender import Recommender
from shortlist.settings import Settings
from shortlist.store import Store


@contextmanager
def open_recommender(settings: Settings) -> Iterator[tuple[Store, Recommender]]:
    """With the events up to now. It follows no later ones, so that all of an export's lists are of one moment."""
    with Store.open(settings, create=False) as store, Replica(store, settings) as replica, threadpool_limits(1):
        recommender = replica.recommender()
        replica.sync()
        yield store, recommender
