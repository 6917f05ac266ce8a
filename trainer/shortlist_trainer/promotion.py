"""Decides which ordering a bundle serves, and whether the bundle goes live."""

import math

from shortlist.bundle.manifest import RANKER, Manifest, Quality
from shortlist.records import Head
from shortlist.retrieval.shortlisting import BLEND
from shortlist_trainer.measuring import BASELINES, Measurement
from shortlist_trainer.metrics import Estimate

_LEAST_USERS = 30
"""A measurement on fewer decides nothing."""

_SHRUNK_TO = 0.8
"""A log has suddenly shrunk when it has less than this share of the events that it should have."""

_TOLERATED_FALL = 0.8
"""The lift also moves from window to window. Blocking every real but small fall would keep a stale model for good."""


def choose_ordering(measured: Measurement | None, has_ranker: bool) -> tuple[str, list[str]]:
    """The ranker (or, without one, the blend) unless a baseline was ahead of it by more than the noise."""
    usual = RANKER if has_ranker else BLEND
    if measured is None or len(measured.users) < _LEAST_USERS or usual not in measured.hits:
        return usual, []
    best = max(BASELINES, key=lambda name: measured.mnap(name).mean())
    lead = Estimate.of(measured.mnap(best) - measured.mnap(usual))
    if not lead.is_clearly_positive:
        return usual, []
    return best, [
        f"The {usual} was behind {best} by {lead.mean:.4f} ± {lead.margin:.4f} on the newest window, "
        f"so this version orders by {best}."
    ]


def quality_of(measured: Measurement | None, ordering: str) -> Quality | None:
    if measured is None or not len(measured.users):
        return None
    estimates = {name: Estimate.of(measured.mnap(name)) for name in measured.hits}
    comparable = len(measured.users) >= _LEAST_USERS and ordering in estimates and estimates["trending"].mean > 0
    lift = Estimate.of_ratio(measured.mnap(ordering), measured.mnap("trending")) if comparable else None
    return Quality(
        users=len(measured.users),
        mnap={name: estimate.mean for name, estimate in estimates.items()},
        errors={name: estimate.error for name, estimate in estimates.items()},
        lift=lift.mean if lift else None,
        lift_error=lift.error if lift else None,
    )


def objection_to(new: Manifest, active: Manifest | None, head: Head) -> str | None:
    """Why the new version should not replace the active one, if there is a reason."""
    if active is None:
        return None
    expected = active.events - (new.deleted_events - active.deleted_events)
    if new.events < _SHRUNK_TO * expected:
        return f"the log has shrunk from {active.events:,} to {new.events:,} events, and no deletion accounts for it"
    # The lift of a model that learned from an import since undone, or that has another task, is no yardstick.
    if head.undo_revision > active.revision or new.task != active.task:
        return None
    old_lift, new_lift = _lift(active), _lift(new)
    if old_lift and new_lift:
        fall = Estimate(old_lift.mean - new_lift.mean, math.hypot(old_lift.error, new_lift.error))
        if fall.is_clearly_positive and new_lift.mean < _TOLERATED_FALL * old_lift.mean:
            return (
                f"its lift over trending is {new_lift.mean:.2f}, clearly below the active version's {old_lift.mean:.2f}"
            )
    return None


def _lift(manifest: Manifest) -> Estimate | None:
    quality = manifest.quality
    return Estimate(quality.lift, quality.lift_error or 0) if quality and quality.lift is not None else None
