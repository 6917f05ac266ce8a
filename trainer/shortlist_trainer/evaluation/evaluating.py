"""Runs the folds of an evaluation on a snapshot."""

from collections.abc import Mapping

import numpy as np

from shortlist.bundle.manifest import Manifest
from shortlist.data.records import Snapshot
from shortlist.data.times import to_datetime
from shortlist.errors import InvalidInputError, NotReadyError, option
from shortlist.settings import Settings
from shortlist_trainer.dataset.dataset import Dataset
from shortlist_trainer.dataset.windows import cutoffs_of, window_length
from shortlist_trainer.evaluation.folds import Fold, measure_variant, run_fold, served_ordering
from shortlist_trainer.evaluation.splitting import for_task
from shortlist_trainer.fitting import left_out_of, prepare
from shortlist_trainer.metrics import K
from shortlist_trainer.rolling import Progress, silently


def evaluate(
    snapshot: Snapshot,
    settings: Settings,
    folds: int = 1,
    count: int = K,
    latest: Manifest | None = None,
    progress: Progress = silently,
    cutoff: int | None = None,
    variants: Mapping[str, Settings] | None = None,
) -> list[Fold]:
    """Return a fold for each of the newest windows, the oldest first, with the lists that each variant would serve.

    `cutoff` is the last moment that the newest fold trains on. By default it lies one horizon before the log's end.
    """
    dataset, choice = prepare(snapshot, settings, latest)
    windows = cutoffs_of(dataset, folds) if cutoff is None else _windows_up_to(dataset, cutoff, folds)
    if len(windows) < folds:
        hint = (
            f"ask for fewer {option('folds')}, or a shorter {option('horizon')}"
            if windows
            else "import events that span some time"
        )
        raise NotReadyError(f"The log has room for {len(windows)} held-out windows, not {folds}", f"{hint}.")

    def progress_of(number: int, variant: str = "") -> Progress:
        prefix = f"Fold {number} of {folds}, {variant}" if variant else f"Fold {number} of {folds}"
        return lambda step: progress(f"{prefix}: {step}")

    left_out, settings = left_out_of(dataset, snapshot), for_task(settings, choice.task)
    results = [
        run_fold(dataset, left_out, *window, settings, count, progress_of(number))
        for number, window in enumerate(windows, 1)
    ]
    for name, variant in (variants or {}).items():
        runs = [
            measure_variant(fold, dataset, for_task(variant, choice.task), count, progress_of(number, name))
            for number, fold in enumerate(results, 1)
        ]
        ordering = served_ordering(runs[-1][0], [measured for _, measured in runs])
        results = [
            fold.with_lists(name, "settings", measured.lists_of(fold.measured.users, ordering))
            for fold, (_, measured) in zip(results, runs, strict=True)
        ]
    return results


def _windows_up_to(dataset: Dataset, cutoff: int, count: int) -> list[tuple[int, int]]:
    """Return the window after a chosen cutoff, with up to `count - 1` windows before it, the oldest first."""
    log_time, length = dataset.whole.encoder.log_time, window_length(dataset)
    if not log_time.oldest <= cutoff < log_time.newest:
        first, last = (f"{to_datetime(moment):%Y-%m-%d %H:%M}" for moment in (log_time.oldest, log_time.newest))
        raise InvalidInputError(
            f"{option('cutoff')} leaves no events on one side", f"choose a time between {first} and {last} UTC."
        )
    age = log_time.now - int(log_time.at(np.array([cutoff]))[0])
    ages = [age + step * length for step in range(count - 1, 0, -1)]
    cutoffs = [*(log_time.moment_before(older) for older in ages if older < log_time.span), cutoff]
    return list(zip(cutoffs, [*cutoffs[1:], log_time.moment_before(max(age - length, 0))], strict=True))
