"""An experiment's report: from its impressions while they are kept, and from the store's copy after that."""

from functools import partial

from pydantic import TypeAdapter

from shortlist.data.event_log import EventLog
from shortlist.data.experiments import Experiment
from shortlist.data.times import wall_clock
from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.experiments.figures import Report
from shortlist.model.signals.calibration import Calibration
from shortlist.numeric.arrays import Flags
from shortlist.store import Store
from shortlist.store.histories import Histories
from shortlist.store.outcomes import UserOutcome, read_outcomes


def report(store: Store, name: str | None = None) -> Report:
    """Return an experiment's report, by default the latest one's. It reads every impression, so it is slow."""
    from shortlist.experiments.analysis import analyse

    experiment = _named(store, name)
    outcomes = outcomes_of(store, experiment)
    # Asked second, because it is written before the first impression is removed.
    if final := store.experiments.final_report(experiment.name):
        return TypeAdapter(Report).validate_json(final)
    return analyse(experiment, outcomes, experiment.runs_at(wall_clock()))


def outcomes_of(store: Store, experiment: Experiment) -> list[UserOutcome]:
    """Return what each user of an experiment was shown, and then did."""
    with store.database.reading() as connection:
        return read_outcomes(connection, experiment, partial(_meeting_goal, store, experiment))


def expire(store: Store, now: int | None = None) -> None:
    """Replace by its report the impressions of each experiment that has kept them long enough."""
    for experiment in store.experiments.expired(now or wall_clock()):
        final = TypeAdapter(Report).dump_json(report(store, experiment.name))
        store.experiments.archive(experiment.name, final.decode())


def _named(store: Store, name: str | None) -> Experiment:
    experiments = store.experiments.all()
    if not experiments:
        raise NotReadyError("There has been no experiment", "begin one with `shortlist experiment start`.")
    for experiment in reversed(experiments):
        if name in (None, experiment.name):
            return experiment
    raise InvalidInputError(f"There is no experiment {name!r}", "see `shortlist experiment list`.")


def _meeting_goal(store: Store, experiment: Experiment, log: EventLog, histories: Histories) -> Flags:
    """Return which events meet the experiment's goal, by the rules that training goes by."""
    calibration = Calibration(log, histories.event_types(), histories.items, store.settings.signals)
    flags: Flags = calibration.signals(experiment.goal)["meets_goal"]
    return flags
