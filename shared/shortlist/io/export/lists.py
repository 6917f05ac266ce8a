"""The lists of one batch of users, made here or by a worker, and always by one model version."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from shortlist.data.experiments import Arm
from shortlist.data.queries import ListQuery, Recommendations
from shortlist.errors import InvalidInputError, NotReadyError, UnavailableError
from shortlist.io.export.audience import ExportBatch
from shortlist.live.in_process import open_recommender
from shortlist.parallel.cluster import Job
from shortlist.recommend.recommender import Recommender
from shortlist.settings import load_settings
from shortlist.store import Store

Lists = tuple[Sequence[str], Sequence[Recommendations]]


def list_job(
    store: Store, recommender: Recommender, query: ListQuery, version: int
) -> Job[Recommender, ExportBatch, Lists]:
    """Return the job that makes a batch's lists. It fails rather than mix versions or skip a stage."""
    on_a_worker = partial(_open_on_a_worker, store.settings.home, store.head().store_uuid)
    return Job(partial(_lists, query, version), recommender, on_a_worker, brief=True)


def _lists(query: ListQuery, version: int, recommender: Recommender, batch: ExportBatch) -> Lists:
    answers = recommender.recommend_many(batch.user_ids, query, batch.excluded, Arm("export", version))
    if any(answer.model_version != version for answer in answers):
        raise UnavailableError(f"Model version {version} was lost in mid-export, so nothing was written", "try again.")
    if any(answer.degraded for answer in answers):
        raise UnavailableError("A stage failed during the export, so nothing was written", "try again.")
    return batch.user_ids, answers


@contextmanager
def _open_on_a_worker(home: Path, store_uuid: str) -> Iterator[Recommender]:
    """Open the recommender by the worker's own settings, so that no password passes through the scheduler."""
    settings = load_settings(home if home.is_dir() and not os.environ.get("SHORTLIST_HOME") else None)
    try:
        with Store.open(settings, create=False) as store:
            is_ours = store.head().store_uuid == store_uuid
    except NotReadyError:
        is_ours = False
    if not is_ours:
        raise InvalidInputError(
            "A Dask worker does not reach this store", "start it with the same SHORTLIST_* settings."
        )
    with open_recommender(settings) as (_, recommender):
        yield recommender
