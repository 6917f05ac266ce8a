"""Goes through the windows in order of time, gathering the ranker's examples, and measures on the newest."""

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
"""A callback that is given the name of each step as it starts."""


def silently(_: str) -> None:
    """Report no progress."""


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
    """Trains the ranker on consecutive windows, each labelled by the events after its own cutoff."""

    def __init__(self, dataset: Dataset, settings: Settings, progress: Progress = silently) -> None:
        self.notes: list[str] = []
        self.held_out: HeldOut | None = None
        self._dataset, self._settings, self._progress = dataset, settings, progress
        self._seed, self._threads = settings.training.seed, threads_of(settings)
        self._cutoffs = cutoffs_of(dataset, settings.training.windows)
        self._context = WindowContext(dataset, settings, self._threads)
        self._examples: list[RankerExamples] = []
        self.first_stage = FirstStageFitter(dataset, self._epochs(), self._seed, self._threads)

    def learn(self, measured_windows: int = 1, cluster: Cluster = HERE) -> Measurement | None:
        """Gather every window's examples, and measure each of the newest with a ranker fitted on those before it."""
        indices = range(len(self._cutoffs))
        older = indices[: max(len(indices) - measured_windows, 0)]
        for examples in cluster.map(self._context.job(), map(self._window_task, older)):
            self._examples += examples
        measurements = [one for index in indices[len(older) :] for one in self._measure(self._window_task(index))]
        return Measurement.joined(measurements) if measurements else None

    def finish(self) -> Boosted | None:
        """Return the ranker fitted on all the windows, or None if they have too few users."""
        self._progress("Fitting the ranker on all windows")
        examples, self._examples = self._examples, []
        return boost(examples, self._settings.ranker, self._seed, self._threads)

    def _window_task(self, index: int) -> WindowTask:
        self._progress(f"Window {index + 1} of {len(self._cutoffs)}")
        cutoff, end = self._cutoffs[index]
        train_set, pairs = self._context.until(cutoff)
        return WindowTask(cutoff, end, self.first_stage.embed(pairs), [(train_set, pairs)])

    def _measure(self, task: WindowTask) -> list[Measurement]:
        """Measure a window and gather its examples. It needs all the windows before it, so no cluster would help."""
        window, users = self._context.window(task)
        ranker, forest = self._settings.ranker, None
        if len(users):
            self._progress("Fitting the ranker on the older windows, and measuring it")
            trial = boost(self._examples, ranker, self._seed, self._threads)
            forest = trial.ranker.forest if trial else None
        self.held_out = HeldOut(task.cutoff, task.end, self.first_stage.fork(), forest)

        def use(batch: LabelledBatch) -> tuple[RankerExamples, Measurement]:
            return self._context.examples_of(batch), Measurement.from_batch(batch, self._dataset.spec, forest, K)

        results = list(window.each_batch(users, use, self._threads))
        self._examples += [examples for examples, _ in results]
        return [measurement for _, measurement in results]

    def _epochs(self) -> int:
        """Return LightFM's epochs: the setting, or the number with the best recall on the second newest window."""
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
