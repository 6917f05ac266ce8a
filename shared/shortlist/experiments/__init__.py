"""Online experiments: users are split between arms by a hash, and a report compares what they then did."""

from shortlist.data.experiments import Arm, Experiment
from shortlist.experiments.figures import ArmReport, Figure, Interval, Report
from shortlist.experiments.lifecycle import ACTIVE, DEFAULT_DURATION, DEFAULT_KEEP, history, start, stop
from shortlist.experiments.reports import expire, report

__all__ = [
    "ACTIVE",
    "DEFAULT_DURATION",
    "DEFAULT_KEEP",
    "Arm",
    "ArmReport",
    "Experiment",
    "Figure",
    "Interval",
    "Report",
    "expire",
    "history",
    "report",
    "start",
    "stop",
]
