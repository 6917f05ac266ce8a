"""Latency, throughput, memory and start-up of the services."""

import json
import re
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib.pyplot as plt

from benchmarks.calling import empty_address, medians, throughput
from benchmarks.peers import beside_peer
from benchmarks.rows import Row
from benchmarks.workbench import KEPT, SIMULATED, copy_of, measure, shortlist, split, test_users, trained
from shortlist.client import Client
from shortlist.settings import Settings
from tests.support.postgres import PostgresCluster
from tests.support.servers import ServeCommand

_CALLS = 1_500
_LOADS = (0.1, 0.25, 0.5, 0.75)
"""Shares of the throughput, for the plot."""


def recommend_times(address: str, users: Sequence[str]) -> dict[str, float]:
    def recommend(number: int) -> None:
        answer = client.recommend(users[number % len(users)])
        if len(answer.items) != 20 or answer.degraded or not answer.personalized:
            sys.exit(f"This is no full, personal answer:\n{answer}")

    with Client(address) as client:
        return medians({"recommend": recommend}, _CALLS)


def one_process(name: str) -> Iterator[Row]:
    with ServeCommand(trained(name).settings, "--port", 0) as server:
        times = recommend_times(server.address, test_users(name))
    what = f"`Recommend` p50, one process, {name}"
    yield Row(what, times["recommend"], times["empty"], "ms", "empty call")
    if name in ("retail", "medium"):
        yield beside_peer(what, times["recommend"], "ms", name, "one_user_ms")


def four_services(name: str) -> Iterator[Row]:
    with PostgresCluster(durable=True) as cluster:
        settings = trained(name, cluster.create_database()).settings
        with ServeCommand(settings, "--split", "--port", 0) as server:
            times = recommend_times(server.address, test_users(name))
    what = f"`Recommend` p50, four services on PostgreSQL, {name}"
    yield Row(what, times["recommend"], times["empty"], "ms", "empty call")


def under_load(name: str) -> Iterator[Row]:
    settings, users = copy_of(trained(name).settings), test_users(name)
    with ServeCommand(settings, "--port", 0, "--workers", 2) as server:
        recommend_times(server.address, users)
        of_two = throughput(server.address, users)
    with ServeCommand(settings, "--port", 0) as server:
        idle = recommend_times(server.address, users)["recommend"]
        of_one, of_empty = throughput(server.address, users), throughput(empty_address(), users)
        curve = {share * of_one: _open_loop(settings, server.address, name, share * of_one) for share in _LOADS}
    yield Row(f"throughput of one worker, {name}", of_one, of_empty, "/s", "empty server")
    yield Row(f"throughput of two workers, {name}", of_two, of_one, "/s", "one worker")
    what = f"p99 at half the throughput, with 2% writes, {name}"
    yield Row(what, curve[0.5 * of_one]["p99"], idle, "ms", "idle p50")
    _plot(curve, name)


def start_up(name: str) -> Iterator[Row]:
    settings, user = trained(name).settings, test_users(name)[0]
    ours, bare = [], []
    for _ in range(3):
        bare.append(measure([sys.executable, "-c", "import grpc, faiss, numba, sqlalchemy"]).seconds)
        started = time.perf_counter()
        with ServeCommand(settings, "--port", 0) as server, Client(server.address) as client:
            client.recommend(user)
            ours.append(time.perf_counter() - started)
    what = f"`serve`, start to first answer, {name}"
    yield Row(what, statistics.median(ours), statistics.median(bare), "s", "bare imports")
    help_seconds = statistics.median(shortlist(settings, "--help").seconds for _ in range(3))
    yield Row("`--help`", help_seconds, statistics.median(bare), "s", "bare imports")


def worker_memory(name: str) -> Iterator[Row]:
    totals = []
    for workers in 1, 2:
        with ServeCommand(trained(name).settings, "--port", 0, "--workers", workers) as server:
            throughput(server.address, test_users(name))
            totals.append(sum(map(_proportional_mib, {server.process.pid, *server.worker_pids()})))
    yield Row(f"memory (PSS) of a further worker, {name}", totals[1] - totals[0], totals[0], "MiB", "one worker")


def _proportional_mib(pid: int) -> float:
    return int(re.search(r"^Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)[1]) / 1024


def _open_loop(settings: Settings, address: str, name: str, rate: float) -> dict[str, float]:
    options = f"--duration 8s --rate {rate} --mix recommend=98,record=2 --event-type view --json".split()
    report = json.loads(
        shortlist(settings, "loadtest", address, *options, "--users", split(name) / "future.parquet").output
    )
    if report["errors"]:
        sys.exit(f"Calls failed at {rate:.0f} a second: {report['errors']}")
    return report["methods"]["recommend"]["latency_ms"]


def _plot(curve: dict[float, dict[str, float]], name: str) -> None:
    plt.rcParams |= {"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False}
    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for percentile in "p99", "p90", "p50":
        axes.plot(list(curve), [latency[percentile] for latency in curve.values()], marker="o", label=percentile)
    axes.set(xlabel="calls a second", ylabel="ms from the scheduled time", yscale="log", xlim=0)
    load = f"{name}, simulated" if name in SIMULATED else name
    axes.set_title(f"Recommend from one worker, with 2% writes ({load})")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3, which="both", axis="y")
    axes.legend(frameon=False)
    figure.savefig(KEPT / f"latency-{name}.svg", metadata={"Date": None, "Creator": None})
