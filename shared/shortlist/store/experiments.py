"""The experiments' rows. The one that runs is part of the registry, so services follow it as they follow versions."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, update

from shortlist.data.experiments import Arm, Experiment, Impression
from shortlist.data.times import wall_clock
from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.store import impressions, tables
from shortlist.store.database import Database
from shortlist.store.queries import BLOCK_ROWS
from shortlist.store.tombstones import without_deleted
from shortlist.store.writing import writing

_experiments, _impressions = tables.experiments.c, tables.impressions.c


class Experiments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Experiment]:
        """Return the experiments, oldest first."""
        with self._database.reading() as connection:
            return _read(connection)

    def add(self, experiment: Experiment) -> None:
        with writing(self._database) as write:
            if running := running_experiment(write.connection):
                raise InvalidInputError(
                    f"The experiment {running.name!r} is running, and only one can",
                    "end it with `shortlist experiment stop`.",
                )
            if _read(write.connection, _experiments.name == experiment.name):
                raise InvalidInputError(f"There has been an experiment {experiment.name!r}", "choose another name.")
            # Under the write's lock, since a trainer may be pruning.
            if gone := set(experiment.versions) - set(write.connection.scalars(select(tables.models.c.version))):
                raise InvalidInputError(f"There is no model version {min(gone)}", "see `shortlist models list`.")
            row = asdict(experiment)
            row |= {"arms": json.dumps(row["arms"]), "goal": json.dumps(row["goal"]), "revision": write.revision}
            write.connection.execute(insert(tables.experiments), row)
            write.counters.registry_revision = write.revision

    def stop(self) -> Experiment:
        with writing(self._database) as write:
            now, running = wall_clock(), running_experiment(write.connection)
            if running is None:
                raise NotReadyError("No experiment is running", "`shortlist experiment list` shows the past ones.")
            write.connection.execute(
                update(tables.experiments).where(_experiments.name == running.name).values(stopped_at=now)
            )
            write.counters.registry_revision = write.revision
            return replace(running, stopped_at=now)

    def record(self, shown: Sequence[Impression]) -> None:
        """Store impressions.

        Safe to repeat. It takes no revision, so neither followers nor the trainer take it for news.
        """
        with writing(self._database) as write:
            known = {experiment.name for experiment in _read(write.connection, _experiments.final_report.is_(None))}
            impressions.add(write, without_deleted(write, [one for one in shown if one.experiment in known]))

    def impressions_of(self, user_id: str) -> list[Impression]:
        """Return the impressions under any of the user's ids, oldest first."""
        with self._database.reading() as connection:
            return impressions.of_user(connection, user_id)

    def final_report(self, name: str) -> str | None:
        with self._database.reading() as connection:
            report: str | None = connection.scalar(select(_experiments.final_report).where(_experiments.name == name))
        return report

    def expired(self, now: int) -> list[Experiment]:
        """Return those whose impressions are due to be removed."""
        with self._database.reading() as connection:
            holding = _read(connection, exists().where(_impressions.experiment == _experiments.name))
        return [experiment for experiment in holding if experiment.end + experiment.keep <= now]

    def archive(self, name: str, report: str) -> None:
        """Put a report in the place of the impressions. The first stays, as a later one may have missed some."""
        unreported = (_experiments.name == name) & _experiments.final_report.is_(None)
        with self._database.writing() as connection:
            connection.execute(update(tables.experiments).where(unreported).values(final_report=report))
        some = select(_impressions.recommendation_id).where(_impressions.experiment == name).limit(BLOCK_ROWS)
        removal, removed = delete(tables.impressions).where(_impressions.recommendation_id.in_(some)), BLOCK_ROWS
        while removed == BLOCK_ROWS:
            # A block at a time, so that events do not wait for all of it.
            with self._database.writing() as connection:
                removed = connection.execute(removal).rowcount
        self._database.after_removal()


def running_experiment(connection: Connection) -> Experiment | None:
    return next(iter(_read(connection, _experiments.stopped_at.is_(None), _experiments.ends_at > wall_clock())), None)


def _read(connection: Connection, *where: ColumnElement[bool]) -> list[Experiment]:
    columns = _experiments["name", "arms", "goal", "started_at", "ends_at", "keep", "stopped_at"]
    experiments = []
    for name, arms, goal, *times in connection.execute(select(*columns).where(*where).order_by(_experiments.revision)):
        types = json.loads(goal)
        own_arms = tuple(Arm(**arm) for arm in json.loads(arms))
        experiments.append(Experiment(name, own_arms, "all" if types == "all" else tuple(types), *times))
    return experiments
