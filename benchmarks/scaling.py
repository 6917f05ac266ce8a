"""The figures of docs/scaling.md: what a request costs each service, and what a second Dask worker gains."""

import os
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from typing import NamedTuple

import psutil

import shortlist_trainer  # noqa: F401 (as in `train`, it must set how OpenMP waits before faiss loads that)
from benchmarks.rows import HEADER, Row
from benchmarks.workbench import KEPT, SCRATCH, import_split, new_home, test_users
from shortlist.client import Client
from shortlist.settings import Settings
from tests.support.commands import run
from tests.support.logs import planted_events, planted_items
from tests.support.models import lists_for, train_on
from tests.support.postgres import PostgresCluster
from tests.support.servers import ServeCommand, environment_of
from tests.support.workers import DaskProcesses

LOAD = "tenth"
_ROLES = ("gateway", "candidates", "features", "ranking")
_CALLS = 1_500
_CALLERS = 4
_USERS_PER_WINDOW = 1_500
"""Half the default, to keep three trainings short."""
_COMMANDS = {
    "train": ["train", "--goal", "all", "--horizon", "14d", "--no-repeats", "--threads", 1],
    "export": ["export", "--out", SCRATCH / "lists.parquet"],
}


class CommandTime(NamedTuple):
    seconds: float
    own_cpu: float
    """The CPU time of the command's own process: the part that no further worker shortens."""


def request_costs(settings: Settings, database: psutil.Process) -> Iterator[Row]:
    """Yield each service's cost in CPU time, which a busy machine changes less than it does latency."""
    with ServeCommand(settings, "--port", 0) as server:
        alone = _cpu_ms(server.address, {"all": psutil.Process(server.process.pid)})["all"]
    with ServeCommand(settings, "--split", "--port", 0) as server:
        address = server.address
        parts = {role: psutil.Process(server.worker_pids(role)[0]) for role in _ROLES} | {"PostgreSQL": database}
        costs = _cpu_ms(address, parts)
    for name, cost in (costs | {"all five": sum(costs.values())}).items():
        yield Row(f"CPU time of a `Recommend`, {name}, {LOAD}", cost, alone, "ms", "one process")


def second_worker(alone: Mapping[str, CommandTime]) -> Iterator[Row]:
    """Yield the times of each command on two Dask workers. `alone` is what each command took without a cluster."""
    took, few = {}, SCRATCH / "few.csv"
    few.write_text("\n".join(["user_id", *test_users(LOAD)[:2_048]]))
    with DaskProcesses() as dask:
        for workers in 1, 2:
            dask.grow_to(workers)
            _timed("export", "--scheduler", dask.address, "--users", str(few))  # A new worker loads its libraries.
            took |= {(name, workers): _timed(name, "--scheduler", dask.address) for name in _COMMANDS}
    for name in _COMMANDS:
        what, two = f"`{name}`, {LOAD}", took[name, 2]
        yield Row(f"{what}, two one-thread workers", two.seconds, took[name, 1].seconds, "s", "one worker")
        yield Row(f"{what}, two one-thread workers", two.seconds, alone[name].seconds, "s", "no cluster")
        yield Row(f"{what}, CPU time left in the command", two.own_cpu, alone[name].own_cpu, "s", "no cluster")


def _cpu_ms(address: str, parts: Mapping[str, psutil.Process]) -> dict[str, float]:
    def recommend(user: str) -> None:
        answer = client.recommend(user)
        if len(answer.items) != 20 or answer.degraded or not answer.personalized:
            sys.exit(f"This is no full, personal answer:\n{answer}")

    users = test_users(LOAD)
    with Client(address) as client, ThreadPoolExecutor(_CALLERS) as callers:
        list(callers.map(recommend, users[:200]))
        before = {name: _cpu_seconds(process) for name, process in parts.items()}
        list(callers.map(recommend, islice(cycle(users), _CALLS)))
        return {name: 1_000 * (_cpu_seconds(process) - before[name]) / _CALLS for name, process in parts.items()}


def _cpu_seconds(process: psutil.Process) -> float:
    """Return the CPU time of a process and its children, living or not: PostgreSQL has one for each connection."""
    return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children(recursive=True)))


def _timed(name: str, *options: str) -> CommandTime:
    """Time a command in this process, so that the time of importing libraries is left out."""
    started, own_cpu = time.perf_counter(), time.process_time()
    run(*_COMMANDS[name], *options)
    return CommandTime(time.perf_counter() - started, time.process_time() - own_cpu)


def _warm_up() -> None:
    """Load the libraries, and compile the kernels if this is their first use."""
    settings = new_home()
    train_on(settings, planted_events(), planted_items())
    lists_for(settings, ["user-0-0"])


def main() -> None:
    KEPT.mkdir(parents=True, exist_ok=True)
    _warm_up()
    with PostgresCluster() as cluster:
        settings = new_home(cluster.create_database())
        import_split(settings, LOAD)
        os.environ.update(environment_of(settings, SHORTLIST_RANKER__USERS_PER_WINDOW=str(_USERS_PER_WINDOW)))
        alone = {name: _timed(name) for name in _COMMANDS}
        database = psutil.Process(int((cluster.folder / "data" / "postmaster.pid").read_text().split()[0]))
        print(HEADER, flush=True)
        for rows in request_costs(settings, database), second_worker(alone):
            for row in rows:
                print(row, flush=True)


if __name__ == "__main__":
    main()
