"""From a snapshot to a model: the task, the windows, the ranker, and the first stage on the whole log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from shortlist.bundle.files import ModelArtifacts
from shortlist.bundle.manifest import HORIZON, RANKER, Manifest, RankerRecord
from shortlist.data.records import Snapshot
from shortlist.errors import NotReadyError, option
from shortlist.features import FeatureSet
from shortlist.model.state import ModelState
from shortlist.parallel.cluster import HERE, Cluster
from shortlist.retrieval.layout import score_names
from shortlist.settings import METHOD, Settings
from shortlist_trainer.dataset.dataset import Dataset, sorted_timestamps
from shortlist_trainer.dataset.leakage import leak_notes, leaking_attributes
from shortlist_trainer.dataset.task import TaskChoice, choose_task
from shortlist_trainer.measurement import Measurement
from shortlist_trainer.ordering import choose_ordering, quality_of
from shortlist_trainer.ranker.boosting import MIN_QUERIES, Boosted, no_ranker
from shortlist_trainer.rolling import HeldOut, Progress, RollingWindows, silently, threads_of

_OPERATIONAL_SETTINGS = {"threads", "keep_versions"}
"""The settings under `[training]` that have no bearing on what a model learns."""


@dataclass(frozen=True, slots=True)
class Fitted:
    """A model in memory, with the data that it was fitted on."""

    manifest: Manifest
    artifacts: ModelArtifacts
    dataset: Dataset
    state: ModelState
    held_out: HeldOut | None
    left_out: Sequence[str]
    """The item attributes that were made from later events."""


def has_method(manifest: Manifest, settings: Settings) -> bool:
    """Return whether a version was trained with these settings, as far as they bear on what it learns."""
    then, now = (
        method
        | {"training": {name: value for name, value in method["training"].items() if name not in _OPERATIONAL_SETTINGS}}
        for method in (manifest.settings, settings.model_dump(mode="json", include=METHOD))
    )
    return then == now


def prepare(snapshot: Snapshot, settings: Settings, latest: Manifest | None = None) -> tuple[Dataset, TaskChoice]:
    """Return the dataset and its task, or refuse a log with nothing to learn from.

    `latest` is the last model, whose choice of a task may still hold.

    The dataset's snapshot lacks the kinds of the attributes that were made from later events. So no model reads them
    that is fitted on it or on a part of it, here or on a worker.
    """
    if not len(snapshot.log.events):
        raise NotReadyError("The store has no events", "import some first.")
    timestamps = sorted_timestamps(snapshot.log)
    choice = choose_task(snapshot, timestamps, settings, latest)
    dataset = Dataset.from_snapshot(snapshot, timestamps, choice.task, settings)
    if not dataset.whole.signals["weight"].any():
        raise NotReadyError(
            f"No event counts as a positive for the goal ({choice.task.goal_text}), by its type and value",
            f"import such events, or count every event with {option('goal', 'all')}.",
        )
    # An attribute that is left out may make room in the spec for one that has not been examined.
    while leaking := leaking_attributes(dataset, settings.training.windows):
        kinds = {name: kind for name, kind in snapshot.schema.item_kinds.items() if name not in leaking}
        snapshot = replace(snapshot, schema=replace(snapshot.schema, item_kinds=kinds))
        dataset = Dataset.from_snapshot(snapshot, timestamps, choice.task, settings)
    return dataset, choice


def left_out_of(dataset: Dataset, snapshot: Snapshot) -> list[str]:
    """Return the snapshot's item attributes that `prepare` left out of the dataset."""
    return sorted(snapshot.schema.item_kinds.keys() - dataset.snapshot.schema.item_kinds.keys())


def fit(
    snapshot: Snapshot,
    settings: Settings,
    latest: Manifest | None = None,
    progress: Progress = silently,
    cluster: Cluster = HERE,
) -> Fitted:
    """Fit the ranker on the rolling windows, and the first stage on the whole log."""
    progress("Preparing the log")
    dataset, choice = prepare(snapshot, settings, latest)
    with threadpool_limits(threads_of(settings)):
        rolling = RollingWindows(dataset, settings, progress)
        measured, boosted = rolling.learn(cluster=cluster), rolling.finish()
        progress("Fitting the first stage on the whole log")
        state = rolling.first_stage.fit(dataset.whole, final=True)

    ordering, ordering_notes = choose_ordering(measured, has_ranker=boosted is not None)
    left_out = left_out_of(dataset, snapshot)
    notes = [
        *choice.notes,
        *leak_notes(left_out),
        *rolling.notes,
        *_sparse_data_notes(state, boosted, measured),
        *ordering_notes,
    ]
    features = FeatureSet(dataset.spec)
    boosted = boosted or no_ranker(len(features.names))
    record = RankerRecord(
        features=list(features.features),
        importance=dict(zip(features.names, boosted.importance.tolist(), strict=True)),
        baseline=None if ordering == RANKER else ordering,
        quality=quality_of(measured, ordering),
    )
    manifest = Manifest(
        store_uuid=snapshot.head.store_uuid,
        revision=snapshot.head.revision,
        events=len(snapshot.log.events),
        deleted_events=snapshot.head.deleted_events,
        event_types=choice.event_types,
        task=choice.task,
        task_settled_at=choice.settled_at,
        settings=settings.model_dump(mode="json", include=METHOD),
        item_kinds=dict(snapshot.schema.item_kinds),
        user_kinds=dict(snapshot.schema.user_kinds),
        score_names=score_names(dataset.spec),
        sources=dataset.spec.sources,
        rankers={HORIZON: record},
        index=rolling.first_stage.index_report,
        notes=notes,
    )
    artifacts = ModelArtifacts(
        dataset.spec, state.encoder.log_time, state.content, state.first_stage, {HORIZON: boosted.ranker}
    )
    return Fitted(manifest, artifacts, dataset, state, rolling.held_out, left_out)


def _sparse_data_notes(state: ModelState, boosted: Boosted | None, measured: Measurement | None) -> Iterator[str]:
    """Yield a note for each stage that had too little data."""
    if not state.first_stage.embeddings.learned.any():
        yield "Too little data for LightFM: too few users share items. The other sources fill the lists."
    if boosted is None:
        yield (
            f"Too little data for the ranker, which needs {MIN_QUERIES} returning users over its windows. "
            "Lists are in the order of the sources' blend."
        )
    if measured is None or not len(measured.users):
        yield "Too little data to measure quality: no known user met the goal in the newest window."
