"""A few users of a fold, with their histories and lists, for the report."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shortlist.data.records import title_of
from shortlist.numeric.arrays import Array
from shortlist.numeric.kernels import EMPTY
from shortlist_trainer.evaluation.folds import Fold

_USERS_SHOWN = 6
_ITEMS_SHOWN = 10


@dataclass(frozen=True, slots=True)
class SampleUser:
    """One user's items by title. The user's id is left out, since the report is made to be passed around."""

    events: int
    history: list[str]
    recommended: list[tuple[str, bool]]
    """Each item of the list, and whether it was a hit."""
    ground_truth: list[str]


def sample_users(fold: Fold, ordering: str) -> Iterator[SampleUser]:
    """Yield returning users drawn at random, so that the report shows misses as often as they happen."""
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
        history = fold.window.train_set.log.of_user(measured.users[row])["item"][::-1]
        recommended = zip(titles(measured.lists[ordering][row]), measured.hits[ordering][row].tolist(), strict=False)
        ground_truth = fold.ground_truth.items[fold.ground_truth_rows == row]
        yield SampleUser(len(history), titles(history), list(recommended), titles(ground_truth))
