"""What HTTP and JSON cost, beside gRPC on the same server."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from http.client import HTTPConnection

from benchmarks.calling import medians
from benchmarks.rows import Row
from benchmarks.workbench import test_users, trained
from shortlist.client import Client
from shortlist.settings import Settings
from tests.support.servers import ServeCommand

_CALLS = 1_500


def over_http(name: str) -> Iterator[Row]:
    times = both_ways(trained(name).settings, test_users(name))
    yield Row(f"`Recommend` p50 over HTTP, {name}", times["http"], times["grpc"], "ms", "gRPC")


def both_ways(settings: Settings, users: Sequence[str]) -> dict[str, float]:
    """Return the median latencies. Each client keeps one connection, asks for the same users, and decodes answers."""

    def by_grpc(number: int) -> None:
        answer = client.recommend(users[number % len(users)])
        _check(len(answer.items), answer.personalized)

    def by_http(number: int) -> None:
        body = json.dumps({"user_id": users[number % len(users)]}).encode()
        connection.request("POST", "/v1/recommend", body, {"content-type": "application/json"})
        answer = json.load(connection.getresponse())
        _check(len(answer["items"]), answer["personalized"])

    with (
        ServeCommand(settings, "--port", 0, "--http-port", 0) as server,
        Client(server.address) as client,
        closing(HTTPConnection(server.wait_for(r"console at http://(\S+)\n"))) as connection,
    ):
        return medians({"grpc": by_grpc, "http": by_http}, _CALLS)


def _check(items: int, personalized: bool) -> None:
    if items != 20 or not personalized:
        sys.exit("An answer was not a full, personal list.")
