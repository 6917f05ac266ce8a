"""Evaluates the settings on the newest windows of the log."""

from shortlist.bundle.manifest import Manifest
from shortlist.data.records import Snapshot
from shortlist.errors import NotReadyError, option
from shortlist.settings import Settings
from shortlist_trainer.dataset.windows import cutoffs_of
from shortlist_trainer.evaluation.folds import Fold, run_fold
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
) -> list[Fold]:
    """A fold for each of the newest windows, the oldest first."""
    dataset, choice = prepare(snapshot, settings, latest)
    windows, settings = cutoffs_of(dataset, folds), for_task(settings, choice.task)
    if len(windows) < folds:
        cure = (
            f"ask for fewer {option('folds')}, or a shorter {option('horizon')}"
            if windows
            else "import events that span some time"
        )
        raise NotReadyError(f"The log has room for {len(windows)} held-out windows, not {folds}", f"{cure}.")

    def progress_of(number: int) -> Progress:
        return lambda step: progress(f"Fold {number} of {folds}: {step}")

    left_out = left_out_of(dataset, snapshot)
    return [
        run_fold(dataset, left_out, *window, settings, count, progress_of(number))
        for number, window in enumerate(windows, 1)
    ]
