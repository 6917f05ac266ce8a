"""Chooses where a command's work runs."""

from contextlib import AbstractContextManager, closing, nullcontext

from shortlist.errors import InvalidInputError, option
from shortlist.parallel.cluster import HERE, Cluster


def open_cluster(scheduler: str | None) -> AbstractContextManager[Cluster]:
    """Return the Dask cluster at an address, or else this process."""
    if scheduler is None:
        return nullcontext(HERE)
    try:
        from shortlist.parallel.dask_cluster import DaskCluster
    except ImportError:
        raise InvalidInputError(
            f"{option('scheduler')} needs an extra", 'run `pip install ".[dask]"` in a clone of Shortlist.'
        ) from None
    return closing(DaskCluster(scheduler))
