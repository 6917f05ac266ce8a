"""Good answers at three times capacity, and memory over many requests. Nothing else should be running."""

import argparse
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.calling import h2load_command
from benchmarks.rows import HEADER, Row
from benchmarks.workbench import test_users, trained
from shortlist.client import Client
from tests.support.servers import ServeCommand

_ROUNDS = 3
_SECONDS = 3
_CONNECTIONS = 16
_IN_FLIGHT = (2, 8, 32)
"""The peak is the best of these."""
_MAX_IN_FLIGHT = 1_024
"""Far more than the queue holds, so that h2load keeps to its rate whatever the server does."""
_CALLS_PER_USER = 1_000


class Rates(NamedTuple):
    """Calls a second."""

    good: float
    offered: float


def shedding(address: str, user_id: str) -> Iterator[Row]:
    """Yield the rates under overload. Peak and overload take turns, so that noise hits both alike."""
    with Client(address) as client:
        answer_bytes = 5 + client.recommend(user_id).ByteSize()

    def rates(*options: str) -> Rates:
        printed = _h2load(address, user_id, f"-D{_SECONDS}", "--warm-up-time=500ms", *options)
        # A refusal has no message, and every answer to one user has the same length.
        good = int(re.search(r"\((\d+)\) data", printed)[1]) / answer_bytes
        return Rates(good / _SECONDS, int(re.search(r"(\d+) done", printed)[1]) / _SECONDS)

    peak = good = offered = 0.0
    for _ in range(_ROUNDS):
        best = max(rates(f"-c{calls}").good for calls in _IN_FLIGHT)
        flood = rates(f"-c{_CONNECTIONS}", f"-m{_MAX_IN_FLIGHT // _CONNECTIONS}", f"--rps={3 * best / _CONNECTIONS}")
        peak, good, offered = peak + best / _ROUNDS, good + flood.good / _ROUNDS, offered + flood.offered / _ROUNDS
    yield Row("calls answered or refused, at three times capacity", offered, peak, "/s", "the peak")
    yield Row("good answers at three times capacity", good, peak, "/s", "the peak")


def memory(address: str, pid: int, user_ids: Sequence[str], requests: int) -> Iterator[Row]:
    sizes = []
    for turn in range(max(requests // _CALLS_PER_USER, 1)):
        printed = _h2load(address, user_ids[turn % len(user_ids)], "-c16", f"-n{_CALLS_PER_USER}")
        if f" {_CALLS_PER_USER} succeeded" not in printed or "(0) data" in printed:
            raise SystemExit(f"Not every call was answered:\n{printed}")
        sizes.append(_resident_mib(pid))
    what = f"memory (RSS) after {len(sizes) * _CALLS_PER_USER:,} requests"
    yield Row(what, sizes[-1], sizes[len(sizes) // 10], "MiB", "after a tenth of them")


def _h2load(address: str, user_id: str, *options: str) -> str:
    command = h2load_command(address, user_id, options)
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


def _resident_mib(pid: int) -> float:
    return int(re.search(r"^VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=1_000_000, metavar="N", help="for the row on memory")
    options = parser.parse_args()
    users = test_users("retail")
    with ServeCommand(trained("retail").settings, "--port", 0) as server:
        print(HEADER, *shedding(server.address, users[0]), sep="\n", flush=True)
        print(*memory(server.address, server.process.pid, users, options.requests), sep="\n")


if __name__ == "__main__":
    main()
