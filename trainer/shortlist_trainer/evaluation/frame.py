"""An evaluation's metrics as a tidy pandas frame."""

from typing import TYPE_CHECKING

from shortlist_trainer.evaluation.summary import Summary
from shortlist_trainer.metrics import Estimate

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ["system", "kind", "metric", "value", "low", "high", "difference", "difference_low", "difference_high"]


def to_frame(summary: Summary) -> "pd.DataFrame":
    """Return a row for each system and metric, with 95% intervals, the best system first.

    `difference` is the system's figure minus the served one's, paired by user. It is NaN for the served system, and
    for coverage and novelty.
    """
    import pandas as pd

    def cells(estimate: Estimate | None) -> tuple[float, ...]:
        return (estimate.mean, estimate.low, estimate.high) if estimate else (float("nan"),) * 3

    rows = [
        (name, summary.kinds[name], metric, *cells(estimate), *cells(summary.differences.get(name, {}).get(metric)))
        for name, figures in summary.metrics.items()
        for metric, estimate in figures.items()
    ]
    frame = pd.DataFrame(rows, columns=_COLUMNS)
    frame.attrs.update(cutoff=summary.cutoff_text, users=summary.users, count=summary.count, notes=summary.notes)
    return frame
