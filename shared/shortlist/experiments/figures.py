"""What a report holds. `dataclasses.asdict` gives its JSON.

A report is stored when its impressions expire, so a new field needs a default.
"""

from dataclasses import dataclass

from shortlist.data.experiments import Arm, Experiment


@dataclass(frozen=True, slots=True)
class Interval:
    """An estimate, and its 95% confidence interval over users."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Figure:
    """A mean over one arm's users."""

    mean: Interval
    difference: Interval | None = None
    """The difference from the control, for a treatment. With several treatments it has Bonferroni's correction."""
    lift: float | None = None
    """The difference as a share of the control's mean, if that is above 0."""


@dataclass(frozen=True, slots=True)
class ArmReport:
    """One arm's results. The figures are None while the arm has fewer than two users."""

    arm: Arm
    planned_share: float
    users: int
    lists: int
    fell_back: int
    """Lists that another version answered. They count for this arm all the same, as do the degraded ones."""
    degraded: int
    conversion: Figure | None
    """The share of users with a goal event on an item of one of their lists."""
    on_recommended: Figure | None
    """Such events for each user."""
    goal_events: Figure | None
    """All goal events for each user, from their first list on. The verdict goes by this."""


@dataclass(frozen=True, slots=True)
class Report:
    experiment: Experiment
    running: bool
    arms: tuple[ArmReport, ...]
    """The first is the control."""
    split_p_value: float | None
    """The p-value of the test for a sample ratio mismatch. None while there are too few users to tell."""
    split_is_sound: bool
    winner: str | None
    """An arm's name. Never one while the experiment runs, or if the split is not sound."""
    verdict: str
    """A sentence for a person, as is each warning."""
    warnings: tuple[str, ...]
