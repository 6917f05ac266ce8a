"""The model registry: the published versions, their item statistics, and which one is active."""

from collections.abc import Collection
from contextlib import AbstractContextManager

import numpy as np
from sqlalchemy import Connection, delete, func, insert, select

from shortlist.data.records import ModelRecord, Registry
from shortlist.data.times import wall_clock
from shortlist.errors import InvalidInputError, NotReadyError, ShortlistError
from shortlist.numeric.arrays import Floats
from shortlist.store import tables
from shortlist.store.database import Database
from shortlist.store.experiments import running_experiment
from shortlist.store.queries import among, blocks
from shortlist.store.writing import Counters, Write, writing

_ITEMS_PER_BLOCK = 16_384
"""About a megabyte of statistics."""
_FLOAT = np.dtype("<f4")

_models, _statistics = tables.models.c, tables.item_statistics.c


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database

    def registry(self) -> Registry:
        with self._database.reading() as connection:
            return read_registry(connection)

    def reserve(self) -> int:
        """Reserve and return a version number that has never been used."""
        with writing(self._database) as write:
            write.counters.next_version += 1
            return write.counters.next_version - 1

    def publish(self, version: int, manifest: str, statistics: Floats, activate: bool) -> bool:
        """Register a bundle that is whole on disk. Returns whether it became active: never while one is pinned."""
        with writing(self._database) as write:
            if version + 1 < write.counters.next_version:
                # The trainer that reserved a later one takes this bundle for abandoned, and may have removed it.
                raise ShortlistError(
                    f"Version {version} was dropped, since another trainer overtook it", "run only one."
                )
            row = {"version": version, "created_at": wall_clock(), "manifest": manifest}
            write.connection.execute(insert(tables.models), row)
            _save_statistics(write, version, statistics)
            write.counters.next_version = max(write.counters.next_version, version + 1)
            write.counters.registry_revision = write.revision
            if activate and not write.counters.pinned:
                _switch(write.counters, version)
            return write.counters.active_version == version

    def statistics(self, version: int) -> Floats:
        """Return a version's item statistics, with a row for each item by key."""
        of_version = _statistics.version == version
        with self._database.reading() as connection:
            shape = select(func.sum(_statistics.height), func.max(_statistics.width)).where(of_version)
            items, width = connection.execute(shape).one()
            if width is None:
                raise NotReadyError(f"There is no model version {version}", "see `shortlist models list`.")
            statistics = np.empty((items, width), np.float32)
            parts = select(_statistics.first_item, _statistics.height, _statistics.floats).where(of_version)
            for ((first, height, floats),) in blocks(connection, parts, 1):
                statistics[first : first + height] = np.frombuffer(floats, _FLOAT).reshape(height, width)
        return statistics

    def activate(self, version: int, replacing: int | None = None) -> None:
        """Choose a version by hand. It stays active until `unpin`. `replacing` is the one that was seen active."""
        with writing(self._database) as write:
            if write.counters.active_version != version:
                _check_active(write.counters, replacing)
            versions = _versions(write.connection)
            if version not in versions:
                hint = f"choose from {', '.join(map(str, versions))}" if versions else "run `shortlist train`"
                raise InvalidInputError(f"There is no model version {version}", f"{hint}.")
            _pin(write, version)

    def rollback(self) -> int:
        """Pin the version that was active before this one, and return it."""
        with writing(self._database) as write:
            previous = write.counters.previous_version
            if previous is None:
                raise NotReadyError("No other version has been active", "choose one with `shortlist models activate`.")
            _pin(write, previous)
            return previous

    def unpin(self, version: int | None = None) -> None:
        """Let the next training activate its version. `version` is the one that the caller saw pinned."""
        with writing(self._database) as write:
            _check_active(write.counters, version)
            if write.counters.pinned:
                write.counters.pinned = False
                write.counters.registry_revision = write.revision

    def prune(self, keep: int, spare: Collection[int] = ()) -> list[int]:
        """Forget all but the newest `keep` versions, those in use, and `spare`. Returns the rest."""
        with writing(self._database) as write:
            versions = _versions(write.connection)
            registry = read_registry(write.connection)
            in_use = {registry.active, registry.previous, *registry.tested(wall_clock()), *spare}
            removed = [version for version in versions[: max(len(versions) - keep, 0)] if version not in in_use]
            if removed:
                for table in tables.models, tables.item_statistics:
                    write.connection.execute(delete(table).where(among(table.c.version, removed)))
                write.counters.registry_revision = write.revision
            return removed

    def training_lock(self) -> AbstractContextManager[None]:
        """Take the lock that one trainer holds at a time. A second gets a `ShortlistError` at once."""
        return self._database.training_lock()


def read_registry(connection: Connection) -> Registry:
    counters = Counters.read(connection)
    records = [ModelRecord(*row) for row in connection.execute(select(tables.models).order_by(_models.version))]
    experiment = running_experiment(connection)
    return Registry(records, counters.active_version, counters.previous_version, counters.pinned, experiment)


def _versions(connection: Connection) -> list[int]:
    return list(connection.scalars(select(_models.version).order_by(_models.version)))


def _save_statistics(write: Write, version: int, statistics: Floats) -> None:
    # Even a catalogue of no items gets a block, which records the width.
    for first in range(0, max(len(statistics), 1), _ITEMS_PER_BLOCK):
        block = statistics[first : first + _ITEMS_PER_BLOCK].astype(_FLOAT)
        row = {"version": version, "first_item": first, "height": block.shape[0], "width": block.shape[1]}
        write.connection.execute(insert(tables.item_statistics), {**row, "floats": block.tobytes()})


def _check_active(counters: Counters, expected: int | None) -> None:
    """Refuse a change that was decided on an older state of the registry. 0 stands for no active version."""
    if expected is not None and expected != (counters.active_version or 0):
        raise NotReadyError(
            f"Version {counters.active_version} has become active meanwhile, so nothing was changed",
            "look at the versions again.",
        )


def _switch(counters: Counters, version: int) -> None:
    if version != counters.active_version:
        counters.active_version, counters.previous_version = version, counters.active_version


def _pin(write: Write, version: int) -> None:
    _switch(write.counters, version)
    write.counters.pinned = True
    write.counters.registry_revision = write.revision
