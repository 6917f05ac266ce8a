"""The faults, one after another in a shuffled order, and how long each took to mend."""

import os
import random
import signal
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

from benchmarks.drill.site import Site
from shortlist_services.plan import STAGE_ROLES
from tests.support.postgres import PostgresCluster
from tests.support.servers import PATIENCE_SECONDS, eventually

_POLL_SECONDS = 0.1
_MAX_GAP_SECONDS = 0.4
"""Seconds between faults. They vary, so that a kill finds its victim at a different point each time."""


class Form(NamedTuple):
    kills: int
    pauses: int
    database_restarts: int
    switches: int
    stage_timeout_seconds: float


FULL = Form(kills=50, pauses=3, database_restarts=3, switches=20, stage_timeout_seconds=1.0)
SHORT = Form(kills=5, pauses=1, database_restarts=1, switches=4, stage_timeout_seconds=3.0)
"""The short form runs beside other tests, where a stage may be slow without being hung."""


class Faults:
    def __init__(self, site: Site, cluster: PostgresCluster | None, form: Form, seed: int) -> None:
        self.done: Counter[str] = Counter()
        self.recoveries: dict[str, list[float]] = defaultdict(list)
        """Seconds until all was well again, by what was harmed."""
        self.outages: list[tuple[float, float]] = []
        """When calls were allowed to fail. Neither a switch nor the trainer's death is such a time."""
        self._site = site
        self._cluster = cluster
        self._form = form
        self._random = random.Random(seed)

    def inflict(self) -> None:
        for name, fault in self._schedule():
            time.sleep(self._random.uniform(0, _MAX_GAP_SECONDS))
            fault()
            self.done[name] += 1
        self._await_a_new_model()

    def _schedule(self) -> list[tuple[str, Callable[[], None]]]:
        form = self._form
        kills = [*(partial(self._kill, role) for role in ("gateway", *STAGE_ROLES)), self._kill_trainer]
        restarts = [partial(self._restart_database, mode) for mode in ("immediate", "fast")]
        kinds = [
            ("kills", kills, form.kills),
            ("pauses", [partial(self._pause, role) for role in STAGE_ROLES], form.pauses),
            ("database restarts", restarts, form.database_restarts if self._cluster else 0),
            ("model switches", [self._roll_back, self._activate_another], form.switches),
        ]
        schedule = [(name, fault) for name, ways, count in kinds for fault in islice(cycle(ways), count)]
        self._random.shuffle(schedule)
        return schedule

    def _kill(self, role: str) -> None:
        pid = self._site.pid_of(role)
        with self._outage():
            os.kill(pid, signal.SIGKILL)
            self._recover(role, lambda: self._site.has_replaced(role, pid) and self._site.is_whole())

    def _kill_trainer(self) -> None:
        trainer = self._site.trainer
        trainer.kill()
        trainer.start()
        self._recover("trainer", trainer.is_training)

    def _pause(self, role: str) -> None:
        pid = self._site.pid_of(role)
        with self._outage():
            os.kill(pid, signal.SIGSTOP)
            try:
                time.sleep(self._form.stage_timeout_seconds + 1)
            finally:
                os.kill(pid, signal.SIGCONT)
            self._recover("a paused service", self._site.is_whole)

    def _restart_database(self, mode: str) -> None:
        with self._outage():
            self._cluster.restart(mode)
            self._recover("all, after the database", self._site.is_whole)

    def _roll_back(self) -> None:
        self._await_version(self._site.store.models.rollback())

    def _activate_another(self) -> None:
        """Activate another version: if there is one, a version that no service has loaded."""
        registry = self._site.store.models.registry()
        versions = [model.version for model in registry.models if model.version != registry.active]
        version = max(set(versions) - {registry.previous} or versions)
        self._site.store.models.activate(version)
        self._await_version(version)

    def _await_version(self, version: int) -> None:
        """Wait until a version is served, and unpin it, so that the trainer switches in the middle of other faults."""
        _until(lambda: self._site.served_version() == version)
        self._site.store.models.unpin()

    def _await_a_new_model(self) -> None:
        newest = self._site.store.models.registry().models[-1].version
        _until(lambda: self._site.served_version() > newest)

    def _recover(self, victim: str, is_well: Callable[[], bool]) -> None:
        started = time.monotonic()
        _until(is_well)
        self.recoveries[victim].append(time.monotonic() - started)

    @contextmanager
    def _outage(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.outages.append((started, time.monotonic()))


def _until(condition: Callable[[], bool]) -> None:
    eventually(condition, PATIENCE_SECONDS, pause=_POLL_SECONDS)
