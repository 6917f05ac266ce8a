"""Decides which ordering a bundle serves, and records how the orderings did."""

from shortlist.bundle.manifest import RANKER, Quality
from shortlist.retrieval.layout import BLEND
from shortlist_trainer.measurement import BASELINES, Measurement
from shortlist_trainer.metrics import Estimate

MIN_MEASURED_USERS = 30
"""A measurement on fewer decides nothing."""

_SERVABLE = [name for name in BASELINES if name != "lightfm"]
"""The baselines that may be served. LightFM alone can rank items that it never learned first, unseen by any window."""


def choose_ordering(measured: Measurement | None, has_ranker: bool) -> tuple[str, list[str]]:
    """Return the ordering to serve, and a note if it is not the usual one.

    That is the ranker or, without one, the blend, unless a baseline was ahead of it by more than the noise.
    """
    usual = RANKER if has_ranker else BLEND
    if measured is None or len(measured.users) < MIN_MEASURED_USERS or usual not in measured.hits:
        return usual, []
    best = max(_SERVABLE, key=lambda name: measured.mnap(name).mean())
    lead = Estimate.from_values(measured.mnap(best) - measured.mnap(usual))
    if not lead.is_clearly_positive:
        return usual, []
    return best, [
        f"The {usual} was behind {best} by {lead.mean:.4f} ± {lead.margin:.4f} on the newest window, "
        f"so this version orders by {best}."
    ]


def quality_of(measured: Measurement | None, ordering: str) -> Quality | None:
    """Return the manifest's record of a measurement, or None if nobody was measured."""
    if measured is None or not len(measured.users):
        return None
    estimates = {name: Estimate.from_values(measured.mnap(name)) for name in measured.hits}
    comparable = len(measured.users) >= MIN_MEASURED_USERS and ordering in estimates and estimates["trending"].mean > 0
    lift = Estimate.from_ratio(measured.mnap(ordering), measured.mnap("trending")) if comparable else None
    return Quality(
        users=len(measured.users),
        mnap={name: estimate.mean for name, estimate in estimates.items()},
        errors={name: estimate.error for name, estimate in estimates.items()},
        lift=lift.mean if lift else None,
        lift_error=lift.error if lift else None,
    )
