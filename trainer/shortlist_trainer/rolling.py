"""Goes through the windows in order of time, gathering the ranker's rows, and measures on the newest."""

from collections.abc import Callable, Sequence

from shortlist.machine import usable_cores
from shortlist.settings import Settings
from shortlist.settings.method import LightFMSettings
from shortlist_trainer.corpus import Corpus
from shortlist_trainer.first_stage.epochs import recall_by_epochs
from shortlist_trainer.first_stage.fitter import FirstStageFitter
from shortlist_trainer.measuring import Measurement
from shortlist_trainer.metrics import K
from shortlist_trainer.ranker.boosting import Boosted, boost
from shortlist_trainer.ranker.rows import Rows
from shortlist_trainer.windows import Batch, Window, answers_in, cutoffs_of

Progress = Callable[[str], None]
"""Is told of each step as it starts."""


def silently(_: str) -> None:
    """The progress that nobody watches."""


def threads_of(settings: Settings) -> int:
    return settings.training.threads or usable_cores()


class Rolling:
    def __init__(self, corpus: Corpus, settings: Settings, progress: Progress = silently) -> None:
        self.notes: list[str] = []
        self._corpus, self._settings, self._progress = corpus, settings, progress
        self._seed, self._threads = settings.training.seed, threads_of(settings)
        self._cutoffs = cutoffs_of(corpus, settings.training.windows)
        self._rows: list[Rows] = []
        self.first_stage = FirstStageFitter(corpus, self._epochs(), self._seed, self._threads)

    def learn(self, measured_windows: int = 1) -> Measurement | None:
        """Each of the newest windows is measured with a ranker that has seen only those before it."""
        measurements: list[Measurement] = []
        for number, (cutoff, end) in enumerate(self._cutoffs, 1):
            self._progress(f"Window {number} of {len(self._cutoffs)}")
            measurements += self._learn_from(cutoff, end, number > len(self._cutoffs) - measured_windows)
        return Measurement.joined(measurements) if measurements else None

    def finish(self) -> Boosted | None:
        """The ranker of all the windows."""
        self._progress("Fitting the ranker on all windows")
        rows, self._rows = self._rows, []
        return boost(rows, self._settings.ranker, self._seed, self._threads)

    def _learn_from(self, cutoff: int, end: int, is_measured: bool) -> list[Measurement]:
        past, ranker, forest = self._corpus.until(cutoff), self._settings.ranker, None
        window = Window.of(past, self.first_stage.fit(past), cutoff, answers_in(self._corpus, cutoff, end))
        users = window.sample_users(ranker.users_per_window, self._seed)
        if is_measured and len(users):
            self._progress("Fitting the ranker on the older windows, and measuring it")
            trial = boost(self._rows, ranker, self._seed, self._threads)
            forest = trial.ranker.forest if trial else None

        def use(batch: Batch) -> tuple[Rows, Sequence[Measurement]]:
            measured = [Measurement.of(batch, self._corpus.recipe, forest, K)] if is_measured else []
            return Rows.of(batch, ranker.negative_share, self._seed), measured

        results = list(window.each_batch(users, use, self._threads))
        self._rows += [rows for rows, _ in results]
        return [measurement for _, measured in results for measurement in measured]

    def _epochs(self) -> int:
        if (epochs := self._settings.lightfm.epochs) != "auto":
            return epochs
        self._progress("Choosing LightFM's epochs by recall")
        recalls: dict[int, float] = {}
        if len(self._cutoffs) > 1:
            recalls = recall_by_epochs(self._corpus, *self._cutoffs[-2], self._seed, self._threads)
        best = max(recalls, key=recalls.__getitem__, default=int(LightFMSettings().epochs))
        basis = f"which gave the best recall, {recalls[best]:.3f}" if recalls else "as the log is too short to choose"
        self.notes.append(f"LightFM runs {best} epochs, {basis}.")
        return best
