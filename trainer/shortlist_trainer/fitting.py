"""From a snapshot to a model: the windows in order of time, the ranker, and the first stage on the whole log."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from shortlist.bundle.files import Contents
from shortlist.bundle.manifest import Manifest
from shortlist.errors import NotReadyError
from shortlist.features import FeatureSet
from shortlist.machine import usable_cores
from shortlist.records import Snapshot
from shortlist.retrieval.shortlisting import score_names
from shortlist.settings import Settings
from shortlist.settings.method import LightFMSettings
from shortlist.state import ModelState
from shortlist_trainer.choosing import choose_task
from shortlist_trainer.corpus import Corpus, Past, moments_of
from shortlist_trainer.first_stage.epochs import recall_by_epochs
from shortlist_trainer.first_stage.fitter import FirstStageFitter
from shortlist_trainer.measuring import Measurement
from shortlist_trainer.metrics import K
from shortlist_trainer.promotion import choose_ordering, quality_of
from shortlist_trainer.ranker.boosting import LEAST_QUERIES, Boosted, boost, no_ranker
from shortlist_trainer.ranker.rows import Rows
from shortlist_trainer.windows import Batch, Window, answers_in, cutoffs_of

Progress = Callable[[str], None]
"""Is told of each step as it starts."""

_METHOD = {"signals", "training", "lightfm", "retrieval", "ranker"}


@dataclass(frozen=True, slots=True)
class Fitted:
    manifest: Manifest
    contents: Contents
    past: Past
    state: ModelState


def threads_of(settings: Settings) -> int:
    return settings.training.threads or usable_cores()


def fit(
    snapshot: Snapshot, settings: Settings, latest: Manifest | None = None, progress: Progress = lambda _: None
) -> Fitted:
    """`latest` is the last model of the same store, whose choice of a task may still hold."""
    if not len(snapshot.log.events):
        raise NotReadyError("The store has no events: run `shortlist import --events FILE` first.")
    with threadpool_limits(threads_of(settings)):
        return _Fitting(snapshot, settings, latest, progress).run()


class _Fitting:
    def __init__(self, snapshot: Snapshot, settings: Settings, latest: Manifest | None, progress: Progress) -> None:
        progress("Preparing the log")
        moments = moments_of(snapshot.log)
        self._choice = choose_task(snapshot, moments, settings, latest)
        self._corpus = Corpus.of(snapshot, moments, self._choice.task, settings)
        if not self._corpus.whole.signals["weight"].any():
            raise NotReadyError(
                f"No event counts as a positive for the goal ({self._choice.task.goal_text}), by its type and value: "
                "import such events, or count every event with --goal all."
            )
        self._settings, self._progress, self._notes = settings, progress, list(self._choice.notes)
        self._seed, self._threads = settings.training.seed, threads_of(settings)
        self._cutoffs = cutoffs_of(self._corpus, settings.training.windows)
        self._first_stage = FirstStageFitter(self._corpus, self._epochs(), self._seed, self._threads)
        self._rows: list[Rows] = []

    def run(self) -> Fitted:
        measured = None
        for number, (cutoff, end) in enumerate(self._cutoffs, 1):
            self._progress(f"Window {number} of {len(self._cutoffs)}")
            measured = self._learn_from(cutoff, end, is_newest=number == len(self._cutoffs))
        boosted = self._boost("Fitting the ranker on all windows")
        self._rows.clear()
        self._progress("Fitting the first stage on the whole log")
        state = self._first_stage.fit(self._corpus.whole, final=True)
        self._note_thin_stages(state, boosted, measured)
        ordering, notes = choose_ordering(measured, has_ranker=boosted is not None)
        self._notes += notes
        boosted = boosted or no_ranker(len(FeatureSet(state.recipe).features))
        contents = Contents(state.recipe, state.interpreter.clock, state.content, state.first_stage, boosted.ranker)
        return Fitted(self._manifest(boosted, ordering, measured), contents, self._corpus.whole, state)

    def _learn_from(self, cutoff: int, end: int, is_newest: bool) -> Measurement | None:
        """Take a window's rows. The newest is first measured, with a ranker that has seen only the older ones."""
        past, ranker = self._corpus.until(cutoff), self._settings.ranker
        window = Window.of(past, self._first_stage.fit(past), cutoff, answers_in(self._corpus, cutoff, end))
        users = window.sample_users(ranker.users_per_window, self._seed)
        trial = self._boost("Fitting the ranker on the older windows") if is_newest and len(users) else None

        def use(batch: Batch) -> tuple[Rows, Sequence[Measurement]]:
            forest = trial.ranker.forest if trial else None
            measured = [Measurement.of(batch, self._corpus.recipe, forest, K)] if is_newest else []
            return Rows.of(batch, ranker.negative_share, self._seed), measured

        measurements: list[Measurement] = []
        for rows, measured in window.each_batch(users, use, self._threads):
            self._rows.append(rows)
            measurements += measured
        return Measurement.joined(measurements) if measurements else None

    def _boost(self, step: str) -> Boosted | None:
        self._progress(step)
        return boost(self._rows, self._settings.ranker, self._seed, self._threads)

    def _epochs(self) -> int:
        if (epochs := self._settings.lightfm.epochs) != "auto":
            return epochs
        self._progress("Choosing LightFM's epochs by recall")
        recalls = (
            recall_by_epochs(self._corpus, *self._cutoffs[-2], self._seed, self._threads)
            if len(self._cutoffs) > 1
            else {}
        )
        best = max(recalls, key=recalls.__getitem__, default=int(LightFMSettings().epochs))
        basis = f"which gave the best recall, {recalls[best]:.3f}" if recalls else "as the log is too short to choose"
        self._notes.append(f"LightFM runs {best} epochs, {basis}.")
        return best

    def _note_thin_stages(self, state: ModelState, boosted: Boosted | None, measured: Measurement | None) -> None:
        if not state.first_stage.embeddings.learned.any():
            self._notes.append(
                "Too little data for LightFM: too few users share items. The other sources fill the lists."
            )
        if boosted is None:
            self._notes.append(
                f"Too little data for the ranker, which needs {LEAST_QUERIES} returning users over its windows. "
                "Lists are in the order of the sources' blend."
            )
        if measured is None or not len(measured.users):
            self._notes.append("Too little data to measure quality: no known user met the goal in the newest window.")

    def _manifest(self, boosted: Boosted, ordering: str, measured: Measurement | None) -> Manifest:
        snapshot, recipe = self._corpus.snapshot, self._corpus.recipe
        features = FeatureSet(recipe)
        return Manifest(
            store_uuid=snapshot.head.store_uuid,
            revision=snapshot.head.revision,
            events=len(snapshot.log.events),
            deleted_events=snapshot.head.deleted_events,
            event_types=self._choice.event_types,
            task=recipe.task,
            task_settled_at=self._choice.settled_at,
            settings=self._settings.model_dump(mode="json", include=_METHOD),
            item_kinds=dict(snapshot.schema.item_kinds),
            user_kinds=dict(snapshot.schema.user_kinds),
            score_names=score_names(recipe),
            features=list(features.features),
            importance=dict(zip(features.names, boosted.importance.tolist(), strict=True)),
            ordering=ordering,
            index=self._first_stage.index_report,
            quality=quality_of(measured, ordering),
            notes=self._notes,
        )
