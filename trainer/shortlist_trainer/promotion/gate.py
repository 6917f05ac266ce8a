"""The promotion gate: decides whether a new version may replace the active one.

The best evidence is a comparison of both on the same events. When trainings follow each other closely there are too
few events for that, and the gate goes by what is plainly amiss. Such a doubt lapses once the active version is stale.
"""

import math

import numpy as np
from threadpoolctl import threadpool_limits

from shortlist.bundle.files import Bundle
from shortlist.bundle.manifest import RANKER, Manifest
from shortlist.settings import Settings
from shortlist_trainer.dataset.dataset import Dataset
from shortlist_trainer.fitting import Fitted, has_method
from shortlist_trainer.metrics import Estimate
from shortlist_trainer.ordering import MIN_MEASURED_USERS
from shortlist_trainer.promotion.comparison import Comparison, compare
from shortlist_trainer.rolling import threads_of

MIN_EVENT_SHARE = 0.8
"""A log has suddenly shrunk when it has less than this share of the events that it should have."""

MIN_COMPARED_SHARE = 0.9
"""The share of the active version's MNAP that a new one must reach. Its proxy has a window less to learn from."""

MIN_RECORDED_SHARE = 0.8
"""The share of the active version's recorded figure that a new one must reach. Figures move between windows."""

MIN_STALE_SHARE = 0.5
"""A version is stale after a horizon, once the goal events since are this share of those in its own last horizon."""


def objection_to(new: Fitted, active: Bundle, settings: Settings) -> str | None:
    """Return why the new version should not replace the active one, if there is a reason."""
    snapshot, old = new.dataset.snapshot, active.manifest
    shrinkage, was_undone = _shrinkage(new.manifest, old), snapshot.head.undo_revision > old.revision
    if was_undone and np.count_nonzero(snapshot.log.events["time"] <= active.log_time().newest) < old.events:
        # The active version learned from an import since undone, so nothing speaks for keeping it.
        return None if _is_stale(active, new.dataset) else shrinkage
    defect = shrinkage or _lost_ranker(new.manifest, old, settings) or _unmeasured(new.manifest, old)

    comparison: Comparison | None = None
    is_comparable = _is_comparable(active, new)
    if is_comparable:
        with threadpool_limits(threads := threads_of(settings)):
            comparison = compare(new, active, settings.training.seed, threads)
    if comparison and comparison.is_below(1 if defect else MIN_COMPARED_SHARE):
        return (f"{defect}, and " if defect else "") + (
            f"its MNAP@20 is {comparison.new.mean():.4f}, clearly below the active version's "
            f"{comparison.active.mean():.4f} on the same recent events ({len(comparison.new):,} users)"
        )
    if _is_stale(active, new.dataset) or (comparison and comparison.is_above(1)):
        return None
    if defect or not is_comparable or was_undone or (comparison and comparison.is_above(MIN_RECORDED_SHARE)):
        return defect
    return _recorded_fall(new.manifest, old, settings)


def _is_comparable(active: Bundle, new: Fitted) -> bool:
    """Return whether the active version has the same task, and reads no attribute that leaks the labels."""
    vocabulary, old_task, task = active.spec().items, active.manifest.task, new.manifest.task
    attributes = {field.name for field in vocabulary.term_fields} | {field.name for field in vocabulary.number_fields}
    return (old_task.goal, old_task.repeats) == (task.goal, task.repeats) and attributes.isdisjoint(new.left_out)


def _is_stale(active: Bundle, dataset: Dataset) -> bool:
    """Return whether goal events have gone on for a horizon since the version was trained, as more than a trickle.

    Other events do not count: views that go on while the feed of purchases is broken give no better version.
    """
    log_time, times = active.log_time(), dataset.snapshot.log.events["time"][dataset.whole.signals["goal"]]
    since = np.count_nonzero(times > log_time.newest)
    before = np.count_nonzero(times > log_time.moment_before(active.manifest.task.horizon)) - since
    return bool((times >= log_time.newest + active.manifest.task.horizon).any() and since >= MIN_STALE_SHARE * before)


def _shrinkage(new: Manifest, active: Manifest) -> str | None:
    """Return an objection if the log has lost events that nobody deleted."""
    expected = active.events - (new.deleted_events - active.deleted_events)
    if new.events < MIN_EVENT_SHARE * expected:
        return f"the log has shrunk from {active.events:,} to {new.events:,} events with no deletion to account for it"
    return None


def _lost_ranker(new: Manifest, active: Manifest, settings: Settings) -> str | None:
    """Return an objection if the active version serves its ranker and the new one would not.

    Under the same settings a baseline that overtakes the ranker is news from the log, and no defect.
    """
    if active.ranker.ordering != RANKER or new.ranker.ordering == RANKER:
        return None
    if not any(new.ranker.importance.values()):
        return "it had too little data for a ranker, which the active version has"
    return (
        None if has_method(active, settings) else f"under its new settings the ranker fell behind {new.ranker.ordering}"
    )


def _unmeasured(new: Manifest, active: Manifest) -> str | None:
    """Return an objection if the new version was measured on too few users, and on far fewer than the active one.

    A young store has no ranker to lose, and a small one's count of users may waver about the minimum.
    """
    before, now = _measured_users(active), _measured_users(new)
    if active.ranker.ordering == RANKER and now < MIN_MEASURED_USERS <= before and now < before / 2:
        return f"its lists could be measured on {now} of the users, and the active version's on {before:,}"
    return None


def _measured_users(manifest: Manifest) -> int:
    return (
        manifest.ranker.quality.users
        if manifest.ranker.quality and manifest.ranker.ordering in manifest.ranker.quality.mnap
        else 0
    )


def _recorded_fall(new: Manifest, active: Manifest, settings: Settings) -> str | None:
    """Compare what each version measured on its own newest window. The two overlap, as the active one is not stale.

    A change in what users do can lower MNAP, or the lift over trending, though the model is as good. So under the same
    settings both must fall.
    """
    before, now = active.ranker.quality, new.ranker.quality
    if not before or not now or new.task != active.task:
        return None
    if min(_measured_users(active), _measured_users(new)) < MIN_MEASURED_USERS:
        return None
    old_mnap = Estimate(before.mnap[active.ranker.ordering], before.errors[active.ranker.ordering])
    new_mnap = Estimate(now.mnap[new.ranker.ordering], now.errors[new.ranker.ordering])
    old_lift, new_lift = (Estimate(one.lift or math.nan, one.lift_error or 0) for one in (before, now))
    if _has_fallen(old_mnap, new_mnap) and (_has_fallen(old_lift, new_lift) or not has_method(active, settings)):
        return (
            f"its MNAP@20 on the newest window is {new_mnap.mean:.4f}, clearly below the {old_mnap.mean:.4f} "
            "that the active version had when it was trained"
        )
    return None


def _has_fallen(old: Estimate, new: Estimate) -> bool:
    fall = Estimate(old.mean - new.mean, math.hypot(old.error, new.error))
    return fall.is_clearly_positive and new.mean < MIN_RECORDED_SHARE * old.mean
