"""An evaluation as one HTML page, which loads nothing and runs no script."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from shortlist.bundle.manifest import label_of
from shortlist.data.records import title_of
from shortlist.data.times import to_datetime
from shortlist.numeric.arrays import Array
from shortlist.numeric.kernels import EMPTY
from shortlist_trainer.dataset.leakage import leak_notes
from shortlist_trainer.evaluation.folds import Fold
from shortlist_trainer.evaluation.summary import Summary
from shortlist_trainer.metrics import METRIC_LABELS

_FEATURES_SHOWN = 20
_USERS_SHOWN = 6
_ITEMS_SHOWN = 10


@dataclass(frozen=True, slots=True)
class _Sample:
    """One user, without their id: the page is made to be passed around."""

    events: int
    history: list[str]
    recommended: list[tuple[str, bool]]
    taken: list[str]


def render_report(summary: Summary, newest: Fold) -> str:
    environment = Environment(
        loader=PackageLoader("shortlist_trainer", "evaluation"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"label": label_of, "day": lambda moment: f"{to_datetime(moment):%Y-%m-%d %H:%M}"}
    gains = sorted(newest.fitted.manifest.ranker.importance.items(), key=lambda entry: -entry[1])[:_FEATURES_SHOWN]
    return environment.get_template("report.html").render(
        summary=summary,
        metric_labels=METRIC_LABELS,
        notes=list(dict.fromkeys([*leak_notes(summary.left_out), *newest.fitted.manifest.notes[1:]])),
        importance={name: gain for name, gain in gains if gain},
        samples=list(_samples(newest, summary.served)),
    )


def _samples(fold: Fold, ordering: str) -> Iterator[_Sample]:
    """Drawn at random from the returning users, so that the page shows misses as often as they happen."""
    blocks = fold.fitted.dataset.snapshot.items
    rows = {
        key: row
        for block in blocks
        for key, row in zip(block.keys.tolist(), zip(block.ids, block.attributes, strict=True), strict=True)
    }

    def titles(keys: Array) -> list[str]:
        shown = [key for key in dict.fromkeys(keys.tolist()) if key != EMPTY][:_ITEMS_SHOWN]
        return [title_of(rows[key][1]) or rows[key][0] if key in rows else "(an item that came later)" for key in shown]

    measured = fold.measured
    for row in np.random.default_rng(0).permutation(np.flatnonzero(fold.earlier_events))[:_USERS_SHOWN].tolist():
        history = fold.window.past.log.of_user(measured.users[row])["item"][::-1]
        recommended = zip(titles(measured.lists[ordering][row]), measured.hits[ordering][row].tolist(), strict=False)
        taken = fold.ground_truth.codes[fold.answer_rows == row] & 0xFFFFFFFF
        yield _Sample(len(history), titles(history), list(recommended), titles(taken))
