"""Timing calls over loopback."""

import atexit
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from benchmarks.workbench import SCRATCH
from shortlist.client import Client
from shortlist.v1.recommender_pb2 import RecommendRequest

Call = Callable[[int], object]
"""A call to time. It is given a number that no earlier call had."""

_ROUNDS = 6
_USERS_LOADED = 12
_CALLS_PER_USER = 400


@cache
def empty_address() -> str:
    server = subprocess.Popen([sys.executable, "-m", "benchmarks.empty_server"], stdout=subprocess.PIPE, text=True)
    atexit.register(server.kill)
    return server.stdout.readline().strip()


def medians(calls: Mapping[str, Call], each: int) -> dict[str, float]:
    """Return the median latency in ms of each kind of call, and of an `empty` one.

    The kinds take turns, so that noise hits all alike. The first round is a warm-up.
    """
    with Client(empty_address()) as empty_client:
        calls = {"empty": lambda number: empty_client.recommend(f"user-{number}"), **calls}
        times: dict[str, list[float]] = {name: [] for name in calls}
        per_round = -(-each // (_ROUNDS - 1))
        for first in range(0, _ROUNDS * per_round, per_round):
            for name, call in calls.items():
                for number in range(first, first + (max(per_round, 200) if name == "empty" else per_round)):
                    started = time.perf_counter()
                    call(number)
                    if first > 0:
                        times[name].append(time.perf_counter() - started)
    return {name: 1_000 * statistics.median(seconds) for name, seconds in times.items()}


def h2load_command(address: str, user_id: str, options: Sequence[str]) -> list[str]:
    """Return a command that asks for this user's list again and again."""
    if not shutil.which("h2load"):
        sys.exit("h2load is missing: install Debian's nghttp2-client.")
    body, message = SCRATCH / "request", RecommendRequest(user_id=user_id).SerializeToString()
    body.write_bytes(b"\0" + len(message).to_bytes(4, "big") + message)
    headers = ["-H", "content-type:application/grpc", "-H", "te:trailers"]
    return ["h2load", *options, *headers, "-d", str(body), f"http://{address}/shortlist.v1.Recommender/Recommend"]


def throughput(address: str, user_ids: Sequence[str]) -> float:
    """Return the answers a second. h2load repeats one request, so it runs once for each of several users."""
    seconds = 0.0
    for user_id in user_ids[:_USERS_LOADED]:
        command = h2load_command(address, user_id, ["-c16", "-m2", f"-n{_CALLS_PER_USER}", "-N10"])
        printed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
        # A refusal is HTTP 200 too, but has no message, and so not even the five bytes that frame one.
        answered = int(re.search(r"\((\d+)\) data", printed)[1])
        if f" {_CALLS_PER_USER} succeeded" not in printed or answered % _CALLS_PER_USER or not answered:
            sys.exit(f"Not every call was answered:\n{printed}")
        seconds += _CALLS_PER_USER / float(re.search(r"([\d.]+) req/s", printed)[1])
    return _USERS_LOADED * _CALLS_PER_USER / seconds
