"""Searches for better settings with Optuna.

The newest window is the test window of `shortlist evaluate`, and is cut off first. The best of many trials flatters
itself, so the search runs on older windows still, and its winner must then win again on the window in between.
"""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from threadpoolctl import threadpool_limits

from shortlist.bundle.manifest import RANKER, Manifest
from shortlist.data.records import Snapshot
from shortlist.errors import NotReadyError, option
from shortlist.numeric.arrays import Array
from shortlist.parallel.cluster import HERE, Cluster, Job
from shortlist.retrieval.layout import BLEND
from shortlist.settings import Settings
from shortlist_trainer.dataset.windows import cutoffs_of
from shortlist_trainer.evaluation.splitting import as_of, for_task
from shortlist_trainer.fitting import left_out_of, prepare
from shortlist_trainer.metrics import Estimate
from shortlist_trainer.rolling import Progress, RollingWindows, silently, threads_of

SPACE: dict[str, BaseDistribution] = {
    "lightfm.factors": CategoricalDistribution([32, 64, 128]),
    "lightfm.epochs": IntDistribution(5, 30, step=5),
    "lightfm.half_life": CategoricalDistribution([1.0, 2.0, 4.0, 8.0, 16.0]),
    "lightfm.item_features": CategoricalDistribution([True, False]),
    "ranker.objective": CategoricalDistribution(["lambdarank", "binary", "map"]),
    "ranker.trees": IntDistribution(50, 300, step=50),
    "ranker.leaves": CategoricalDistribution([7, 13, 19, 31]),
    "ranker.learning_rate": FloatDistribution(0.02, 0.2, step=0.01),
    "ranker.rows_per_leaf": CategoricalDistribution([50, 200, 800]),
    "ranker.feature_share": CategoricalDistribution([0.2, 0.3, 0.5, 0.8]),
}
_SEARCH_WINDOWS = 2
_RANDOM_TRIALS = 4
"""How many trials are random before the sampler starts to learn. A trial is a whole training, so there are few."""


@dataclass(frozen=True, slots=True)
class Tuning:
    """The outcome of a search."""

    trials: int
    values: dict[str, Any]
    """The best trial's settings, by dotted name."""
    searched: tuple[float, float]
    """MNAP@20 on the search windows, of the present settings and of the best trial."""
    gain: Estimate | None
    """The best trial's paired gain in MNAP@20 on the confirming window. None if no trial was ahead in the search."""
    left_out: list[str]
    """The item attributes that were made from later events."""

    @property
    def is_better(self) -> bool:
        return self.gain is not None and self.gain.is_clearly_positive


def tune(
    snapshot: Snapshot,
    settings: Settings,
    seconds: float,
    latest: Manifest | None = None,
    progress: Progress = silently,
    cluster: Cluster = HERE,
) -> Tuning:
    """Search for about this many seconds, and confirm the best trial on a later window.

    At least one trial runs. No further one starts if it would leave no time for the confirmation.
    """
    started = time.monotonic()
    dataset, choice = prepare(snapshot, settings, latest)
    windows, settings = cutoffs_of(dataset, 2), for_task(settings, choice.task)
    if len(windows) < 2:
        raise NotReadyError(
            "The log is too short to tune on, which takes several horizons", f"try a shorter {option('horizon')}."
        )
    for_search, for_confirming = (as_of(dataset.snapshot, cutoff) for cutoff, _ in windows)

    progress("Measuring the present settings")
    present = float(_validate(for_search, settings, _SEARCH_WINDOWS).mean())
    trial_seconds = time.monotonic() - started
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(
        seed=settings.training.seed, n_startup_trials=_RANDOM_TRIALS, constant_liar=True
    )
    study = optuna.create_study(direction="maximize", sampler=sampler)
    running = deque[optuna.Trial]()

    def trials() -> Iterator[dict[str, Any]]:
        while not study.trials or time.monotonic() - started + 3 * trial_seconds < seconds:
            best = f"; the best so far has {study.best_value:.4f}" if len(study.trials) > len(running) else ""
            progress(f"Trial {len(study.trials) + 1}: the present settings have {present:.4f}{best}")
            running.append(study.ask(SPACE))
            yield running[-1].params

    for scores in cluster.map(_trial_job(for_search, settings, _SEARCH_WINDOWS), trials()):
        study.tell(running.popleft(), float(scores.mean()))

    gain = None
    if study.best_value > present:
        progress("Confirming the best trial on a later window")
        tuned, untuned = cluster.map(_trial_job(for_confirming, settings, 1), [study.best_params, {}])
        gain = Estimate.from_values(tuned - untuned)
    return Tuning(
        len(study.trials), study.best_params, (present, study.best_value), gain, left_out_of(dataset, snapshot)
    )


def with_values(settings: Settings, values: dict[str, Any]) -> Settings:
    """Return the settings with these values, which are given by dotted name."""
    for path, value in values.items():
        section, name = path.split(".")
        settings = settings.changed(section, **{name: value})
    return settings


_TrialContext = tuple[Snapshot, Settings, int]


def _trial_job(snapshot: Snapshot, settings: Settings, windows: int) -> Job[_TrialContext, dict[str, Any], Array]:
    for_workers = snapshot, settings.for_workers(), windows
    return Job(_run_trial, (snapshot, settings, windows), partial(_worker_context, for_workers))


def _worker_context(context: _TrialContext) -> nullcontext[_TrialContext]:
    return nullcontext(context)


def _run_trial(context: _TrialContext, values: dict[str, Any]) -> Array:
    snapshot, settings, windows = context
    return _validate(snapshot, with_values(settings, values), windows)


def _validate(snapshot: Snapshot, settings: Settings, windows: int) -> Array:
    """Return MNAP@20 for each user of the newest windows. They are the same users for any settings in `SPACE`."""
    with threadpool_limits(threads_of(settings)):
        measured = RollingWindows(prepare(snapshot, settings)[0], settings).learn(windows)
    if measured is None or not len(measured.users):
        raise NotReadyError("No returning user met the goal in the validation windows: there is too little to tune on.")
    return measured.mnap(RANKER if RANKER in measured.hits else BLEND)
