"""Goes through the windows in order of time, gathering the ranker's rows, and measures on the newest."""

from collections.abc import Callable
from dataclasses import dataclass

from shortlist.parallel.cluster import HERE, Cluster
from shortlist.ranking.forest import Forest
from shortlist.settings import Settings
from shortlist.settings.method import LightFMSettings
from shortlist.system.machine import usable_cores
from shortlist_trainer.dataset.dataset import Dataset
from shortlist_trainer.dataset.windows import LabelledBatch, cutoffs_of
from shortlist_trainer.measurement import Measurement
from shortlist_trainer.metrics import K
from shortlist_trainer.ranker.boosting import Boosted, boost
from shortlist_trainer.ranker.examples import RankerExamples
from shortlist_trainer.retrieval.epochs import recall_by_epochs
from shortlist_trainer.retrieval.fitter import FirstStageFitter
from shortlist_trainer.window_tasks import WindowContext, WindowTask

Progress = Callable[[str], None]
"""Is told of each step as it starts."""


def silently(_: str) -> None:
    """The progress that nobody watches."""


def threads_of(settings: Settings) -> int:
    return settings.training.threads or usable_cores()


@dataclass(frozen=True, slots=True)
class HeldOut:
    """The newest window, and what training had learned before it."""

    cutoff: int
    end: int
    first_stage: FirstStageFitter
    forest: Forest | None


class RollingWindows:
    def __init__(self, dataset: Dataset, settings: Settings, progress: Progress = silently) -> None:
        self.notes: list[str] = []
        self.held_out: HeldOut | None = None
        self._dataset, self._settings, self._progress = dataset, settings, progress
        self._seed, self._threads = settings.training.seed, threads_of(settings)
        self._cutoffs = cutoffs_of(dataset, settings.training.windows)
        self._context = WindowContext(dataset, settings, self._threads)
        self._rows: list[RankerExamples] = []
        self.first_stage = FirstStageFitter(dataset, self._epochs(), self._seed, self._threads)

    def learn(self, measured_windows: int = 1, cluster: Cluster = HERE) -> Measurement | None:
        """Each of the newest windows is measured with a ranker that has seen only those before it."""
        numbers = range(len(self._cutoffs))
        older = numbers[: max(len(numbers) - measured_windows, 0)]
        for rows in cluster.map(self._context.job(), map(self._window_task, older)):
            self._rows += rows
        measurements = [one for number in numbers[len(older) :] for one in self._measure(self._window_task(number))]
        return Measurement.joined(measurements) if measurements else None

    def finish(self) -> Boosted | None:
        """The ranker of all the windows."""
        self._progress("Fitting the ranker on all windows")
        rows, self._rows = self._rows, []
        return boost(rows, self._settings.ranker, self._seed, self._threads)

    def _window_task(self, number: int) -> WindowTask:
        self._progress(f"Window {number + 1} of {len(self._cutoffs)}")
        cutoff, end = self._cutoffs[number]
        past, pairs = self._context.until(cutoff)
        return WindowTask(cutoff, end, self.first_stage.embed(pairs), [(past, pairs)])

    def _measure(self, task: WindowTask) -> list[Measurement]:
        """Always in this process: it waits for all the windows before it, so nothing could run beside it."""
        window, users = self._context.window(task)
        ranker, forest = self._settings.ranker, None
        if len(users):
            self._progress("Fitting the ranker on the older windows, and measuring it")
            trial = boost(self._rows, ranker, self._seed, self._threads)
            forest = trial.ranker.forest if trial else None
        self.held_out = HeldOut(task.cutoff, task.end, self.first_stage.fork(), forest)

        def use(batch: LabelledBatch) -> tuple[RankerExamples, Measurement]:
            return self._context.rows_of(batch), Measurement.from_batch(batch, self._dataset.spec, forest, K)

        results = list(window.each_batch(users, use, self._threads))
        self._rows += [rows for rows, _ in results]
        return [measurement for _, measurement in results]

    def _epochs(self) -> int:
        if (epochs := self._settings.lightfm.epochs) != "auto":
            return epochs
        self._progress("Choosing LightFM's epochs by recall")
        recalls: dict[int, float] = {}
        if len(self._cutoffs) > 1:
            recalls = recall_by_epochs(self._dataset, *self._cutoffs[-2], self._seed, self._threads)
        best = max(recalls, key=recalls.__getitem__, default=int(LightFMSettings().epochs))
        basis = f"which gave the best recall, {recalls[best]:.3f}" if recalls else "as the log is too short to choose"
        self.notes.append(f"LightFM runs {best} epochs, {basis}.")
        return best
