"""One window's share of a training, which can be done on another machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from shortlist.data.records import Snapshot
from shortlist.model.embeddings import Embeddings
from shortlist.model.spec import Task
from shortlist.numeric.arrays import Keys
from shortlist.parallel.cluster import Job
from shortlist.settings import Settings
from shortlist_trainer.dataset.dataset import Dataset, DatasetAsOf, sorted_timestamps
from shortlist_trainer.dataset.windows import LabelledBatch, Window, ground_truth_in
from shortlist_trainer.ranker.examples import RankerExamples
from shortlist_trainer.retrieval.fitter import fit_sources
from shortlist_trainer.retrieval.pairs import Pairs


@dataclass(frozen=True)
class WindowTask:
    """One window, as it is sent to a worker."""

    cutoff: int
    end: int
    embeddings: Embeddings
    """The trainer fits these itself, each from the one before, so that a cluster does not change the model."""
    cached_data: list[tuple[DatasetAsOf, Pairs]] = field(default_factory=list)
    """The embeddings' training data, until its first use. It is large, so it is not pickled: a worker rebuilds it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return WindowTask, (self.cutoff, self.end, self.embeddings)


@dataclass(frozen=True, slots=True)
class WindowContext:
    """What all the windows of a training have in common."""

    dataset: Dataset
    settings: Settings
    threads: int

    def job(self) -> Job["WindowContext", WindowTask, list[RankerExamples]]:
        dataset = self.dataset
        return Job(
            WindowContext.examples,
            self,
            partial(_worker_context, dataset.snapshot, dataset.spec.task, self.settings.for_workers()),
        )

    def examples(self, task: WindowTask) -> list[RankerExamples]:
        """Return a window's training examples, by batch."""
        with threadpool_limits(self.threads):
            window, users = self.window(task)
            return list(window.each_batch(users, self.examples_of, self.threads))

    def examples_of(self, batch: LabelledBatch) -> RankerExamples:
        return RankerExamples.from_batch(batch, self.settings.ranker.negative_share, self.settings.training.seed)

    def window(self, task: WindowTask) -> tuple[Window, Keys]:
        """Return the task's window, and the users whom the ranker learns from."""
        train_set, pairs = task.cached_data.pop() if task.cached_data else self.until(task.cutoff)
        seed = self.settings.training.seed
        state, _ = fit_sources(task.embeddings, train_set, pairs, seed, self.threads)
        window = Window.at_cutoff(train_set, state, task.cutoff, ground_truth_in(self.dataset, task.cutoff, task.end))
        return window, window.sample_users(self.settings.ranker.users_per_window, seed)

    def until(self, cutoff: int) -> tuple[DatasetAsOf, Pairs]:
        train_set = self.dataset.until(cutoff)
        return train_set, Pairs.from_dataset(train_set)


@contextmanager
def _worker_context(snapshot: Snapshot, task: Task, settings: Settings) -> Iterator[WindowContext]:
    dataset = Dataset.from_snapshot(snapshot, sorted_timestamps(snapshot.log), task, settings)
    yield WindowContext(dataset, settings, settings.training.threads or 1)
