"""An experiment's report: from its impressions while they are kept, and from the store's copy after that."""

from pydantic import TypeAdapter

from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.experiment_records import Experiment
from shortlist.experiments.figures import Report
from shortlist.store import Store
from shortlist.store.outcomes import read_outcomes
from shortlist.times import wall_clock


def report(store: Store, name: str | None = None) -> Report:
    """Of the latest experiment, by default. It reads every impression, so keep it off the way of a request."""
    from shortlist.experiments.judging import judge

    experiment = _named(store, name)
    goal = _goal_types(store, experiment)
    with store.database.reading() as connection:
        outcomes = read_outcomes(connection, experiment, goal)
    # Asked second, because it is written before the first impression is removed.
    if final := store.experiments.final_report(experiment.name):
        return TypeAdapter(Report).validate_json(final)
    return judge(experiment, outcomes, experiment.runs_at(wall_clock()))


def expire(store: Store, now: int | None = None) -> None:
    """Replace by its report the impressions of each experiment that has kept them long enough."""
    for experiment in store.experiments.expired(now or wall_clock()):
        final = TypeAdapter(Report).dump_json(report(store, experiment.name))
        store.experiments.archive(experiment.name, final.decode())


def _named(store: Store, name: str | None) -> Experiment:
    experiments = store.experiments.all()
    if not experiments:
        raise NotReadyError("There has been no experiment: begin one with `shortlist experiment start`.")
    for experiment in reversed(experiments):
        if name in (None, experiment.name):
            return experiment
    raise InvalidInputError(f"There is no experiment {name!r}: see `shortlist experiment list`.")


def _goal_types(store: Store, experiment: Experiment) -> list[str]:
    if experiment.goal != "all":
        return list(experiment.goal)
    rejections = {name for name, meaning in store.settings.signals.types.items() if meaning.role == "rejection"}
    return [name for name in store.schema().event_types if name not in rejections]
