"""The figures of docs/scaling.md: what a request costs each service, and what a second Dask worker gains."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import psutil

from benchmarks.rows import HEADER, Row
from benchmarks.workbench import KEPT, SCRATCH, task_options, test_users, trained
from shortlist.client import Client
from shortlist.settings import Settings
from tests.support.commands import run
from tests.support.postgres import PostgresCluster
from tests.support.servers import ServeCommand, environment_of
from tests.support.workers import DaskProcesses

LOAD = "tenth"
_ROLES = ("gateway", "candidates", "features", "ranking")
_CALLS = 2_000
_CALLERS = 4


def request_costs(settings: Settings, database: psutil.Process) -> Iterator[Row]:
    """In CPU time, which a busy machine changes less than it does latency."""
    with ServeCommand(settings, "--port", 0) as server:
        alone = _cpu_ms(server.address, {"all": psutil.Process(server.process.pid)})["all"]
    with ServeCommand(settings, "--split", "--port", 0) as server:
        address = server.address
        parts = {role: psutil.Process(server.worker_pids(role)[0]) for role in _ROLES} | {"PostgreSQL": database}
        costs = _cpu_ms(address, parts)
    for name, cost in (costs | {"all five": sum(costs.values())}).items():
        yield Row(f"CPU time of a `Recommend`, {name}, {LOAD}", cost, alone, "ms", "one process")


def second_worker(settings: Settings) -> Iterator[Row]:
    """The commands run in this process, so that the time of importing libraries is left out."""
    os.environ.update(environment_of(settings))
    commands = {
        "export": ["export", "--out", SCRATCH / "lists.parquet"],
        "train": ["train", *task_options(LOAD), "--threads", 1],
    }
    seconds = {}
    with DaskProcesses() as dask:
        for workers in 1, 2:
            dask.grow_to(workers)
            run(*commands["export"], "--scheduler", dask.address)  # A new worker loads its libraries.
            for name, command in commands.items():
                seconds[name, workers] = _timed(run, *command, "--scheduler", dask.address)
    for name, command in commands.items():
        what, alone = f"`{name}`, {LOAD}", "no cluster, one thread" if name == "train" else "no cluster, every core"
        yield Row(f"{what}, two one-thread workers", seconds[name, 2], seconds[name, 1], "s", "one worker")
        yield Row(f"{what}, two one-thread workers", seconds[name, 2], _timed(run, *command), "s", alone)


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
    """With that of its children, living or not, since PostgreSQL has one for each connection."""
    return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children(recursive=True)))


def _timed(function: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def main() -> None:
    KEPT.mkdir(parents=True, exist_ok=True)
    with PostgresCluster() as cluster:
        settings = trained(LOAD, cluster.create_database()).settings
        database = psutil.Process(int((cluster.folder / "data" / "postmaster.pid").read_text().split()[0]))
        print(HEADER, flush=True)
        for rows in request_costs(settings, database), second_worker(settings):
            for row in rows:
                print(row, flush=True)


if __name__ == "__main__":
    main()
