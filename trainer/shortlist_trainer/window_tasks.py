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
from shortlist_trainer.dataset.dataset import Dataset, DatasetAsOf, moments_of
from shortlist_trainer.dataset.windows import LabelledBatch, Window, ground_truth_in
from shortlist_trainer.ranker.examples import RankerExamples
from shortlist_trainer.retrieval.fitter import completed
from shortlist_trainer.retrieval.pairs import Pairs


@dataclass(frozen=True)
class WindowTask:
    cutoff: int
    end: int
    embeddings: Embeddings
    """Fitted by the trainer itself, each from the one before. So a cluster makes the very model that it would alone."""
    at_hand: list[tuple[DatasetAsOf, Pairs]] = field(default_factory=list)
    """What they were fitted on, to be taken once. It is large, so a worker is left to work it out again."""

    def __reduce__(self) -> tuple[Any, ...]:
        return WindowTask, (self.cutoff, self.end, self.embeddings)


@dataclass(frozen=True, slots=True)
class WindowContext:
    """What all the lessons of a training have in common."""

    dataset: Dataset
    settings: Settings
    threads: int

    def job(self) -> Job["WindowContext", WindowTask, list[RankerExamples]]:
        dataset = self.dataset
        return Job(
            WindowContext.rows,
            self,
            partial(_context, dataset.snapshot, dataset.spec.task, self.settings.for_workers()),
        )

    def rows(self, task: WindowTask) -> list[RankerExamples]:
        with threadpool_limits(self.threads):
            window, users = self.window(task)
            return list(window.each_batch(users, self.rows_of, self.threads))

    def rows_of(self, batch: LabelledBatch) -> RankerExamples:
        return RankerExamples.from_batch(batch, self.settings.ranker.negative_share, self.settings.training.seed)

    def window(self, task: WindowTask) -> tuple[Window, Keys]:
        """With the users whom the ranker learns from."""
        past, pairs = task.at_hand.pop() if task.at_hand else self.until(task.cutoff)
        seed = self.settings.training.seed
        state, _ = completed(task.embeddings, past, pairs, seed, self.threads)
        window = Window.at_cutoff(past, state, task.cutoff, ground_truth_in(self.dataset, task.cutoff, task.end))
        return window, window.sample_users(self.settings.ranker.users_per_window, seed)

    def until(self, cutoff: int) -> tuple[DatasetAsOf, Pairs]:
        past = self.dataset.until(cutoff)
        return past, Pairs.from_dataset(past)


@contextmanager
def _context(snapshot: Snapshot, task: Task, settings: Settings) -> Iterator[WindowContext]:
    dataset = Dataset.from_snapshot(snapshot, moments_of(snapshot.log), task, settings)
    yield WindowContext(dataset, settings, settings.training.threads or 1)
