"""The generator against a real gRPC server on loopback whose answers are scripted, so that its figures are known."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import grpc
import pytest

from shortlist.data.records import Event, ItemChange
from shortlist.errors import InvalidInputError, UnavailableError
from shortlist.store import Store
from shortlist.v1 import recommender_pb2 as api
from shortlist.v1.recommender_pb2_grpc import RecommenderServicer, add_RecommenderServicer_to_server
from shortlist_cli.load import LoadMethod, Plan, check_gateway, parse_mix, run_load
from shortlist_cli.load.ids import choose_ids
from shortlist_cli.load.report import summarise
from shortlist_cli.load.schedule import Schedule
from shortlist_cli.load.tally import LoadCounts

USERS = ["007", "ann", "bo"]
ITEMS = ["heat", "ran"]
PATIENCE = 60
"""Seconds. Runs end by their count of calls long before."""


class ScriptedGateway(RecommenderServicer):
    """Keeps what it is sent. It sheds the user `shed`, and gives `stranger` a degraded list that is not personal."""

    def __init__(self):
        self.requests = defaultdict(list)
        self.peers, self.keys = set(), set()
        self.loaded = threading.Event()
        self.server = grpc.server(ThreadPoolExecutor(4))
        add_RecommenderServicer_to_server(self, self.server)

    def _keep(self, method, request, context):
        self.requests[method].append(request)
        self.peers.add(context.peer())
        self.keys.add(dict(context.invocation_metadata()).get("authorization"))
        if len(self.requests[method]) > 20:
            self.loaded.set()

    def Recommend(self, request, context):
        self._keep("recommend", request, context)
        if request.user_id == "shed" and len(self.requests["recommend"]) > 1:
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "The queue is full.")
        return api.ItemList(personalized=request.user_id != "stranger", degraded=request.user_id == "stranger")

    def RelatedItems(self, request, context):
        self._keep("related", request, context)
        return api.ItemList()

    def Rerank(self, request, context):
        self._keep("rerank", request, context)
        return api.ItemList()

    def RecordEvents(self, request, context):
        self._keep("record", request, context)
        return api.RecordEventsResponse()


@pytest.fixture
def gateway():
    gateway = ScriptedGateway()
    gateway.address = f"127.0.0.1:{gateway.server.add_insecure_port('127.0.0.1:0')}"
    gateway.server.start()
    yield gateway
    gateway.server.stop(None).wait()


def plan_for(address="127.0.0.1:1", **changes):
    usual = {"user_ids": USERS, "item_ids": ITEMS, "seconds": PATIENCE, "warmup_seconds": 0, "timeout": PATIENCE}
    return Plan(address, **usual | changes)


def tally_of(seconds, **counts):
    tally = LoadCounts(**counts)
    tally.latencies[LoadMethod.RECOMMEND].extend(seconds)
    return tally


def loadtest_command(folder, *arguments, users=USERS):
    (folder / "users.csv").write_text("\n".join(["user_id", *users]) + "\n")
    shortlist = [sys.executable, "-m", "shortlist_cli", "--home", folder / "home"]
    return [*shortlist, "loadtest", "--users", folder / "users.csv", "--warmup", "0", "--duration", "1m", *arguments]


def test_processes_share_the_calls_and_connections_and_write_nothing(gateway):
    report = run_load(plan_for(gateway.address, calls=301, processes=2, concurrency=3, count=7))
    assert (report.total.answered, report.total.failed, report.generator.processes) == (301, 0, 2)
    assert {method: len(requests) for method, requests in gateway.requests.items()} == {"recommend": 301}
    assert {(request.user_id, request.count) for request in gateway.requests["recommend"]} == {(u, 7) for u in USERS}
    assert 2 <= len(gateway.peers) <= 3


def test_a_mix_follows_its_weights_and_writes_for_no_real_user(gateway):
    mix = parse_mix("recommend=7, related, rerank, record")
    report = run_load(plan_for(gateway.address, mix=mix, calls=400, rate=2000, batch=3))
    sent = {method: len(requests) for method, requests in gateway.requests.items()}
    assert {method: row.answered for method, row in report.methods.items()} == sent
    assert 230 < sent["recommend"] < 330
    events = [event for request in gateway.requests["record"] for event in request.events]
    assert len({event.event_id for event in events}) == 3 * sent["record"]
    assert all(event.user_id.startswith("loadtest-") and event.item_id in ITEMS for event in events)


def test_failures_and_degraded_answers_are_counted_apart(gateway):
    gateway.requests["recommend"].append(api.RecommendRequest())
    report = run_load(plan_for(gateway.address, user_ids=["shed", "stranger"], calls=60))
    shed = sum(request.user_id == "shed" for request in gateway.requests["recommend"])
    assert (report.total.failed, report.total.answered, report.degraded) == (shed, 60 - shed, 60 - shed)
    assert vars(report.errors["RESOURCE_EXHAUSTED"]) == {"calls": shed, "example": "The queue is full."}
    assert any("unknown to the gateway" in warning for warning in report.warnings)


def test_a_rate_beyond_reach_ends_on_time_and_counts_the_wait_as_latency(gateway):
    report = run_load(plan_for(gateway.address, rate=5e5, seconds=1, concurrency=1))
    assert report.total.answered + report.unsent == pytest.approx(500_000, abs=1)
    assert any("rate was not held" in warning for warning in report.warnings)
    # One connection makes one call at a time, so latencies from the moment of sending could not add up to more.
    assert report.total.latency_ms["mean"] * report.total.answered > 1000 * report.seconds


def test_the_check_of_a_gateway_stores_nothing(gateway):
    check_gateway(plan_for(gateway.address, mix=parse_mix("record")))
    assert [len(request.events) for request in gateway.requests["record"]] == [0]


def test_a_gateway_that_is_not_there_is_named():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(UnavailableError, match=f"No gateway answers at {address}"):
            check_gateway(plan_for(address))


def test_an_open_schedule_keeps_its_times_through_a_stall():
    schedule = Schedule(plan_for(rate=4, seconds=2, warmup_seconds=0.5), start=100)
    slots = [schedule.take(now) for now in (100, 100, 101.5, 101.5, 101.5)]
    assert slots == [(100, False), (100.25, False), (100.5, True), (100.75, True), (101, True)]
    assert schedule.take(102.5) is None
    assert schedule.unsent(103) == 5


def test_a_closed_schedule_counts_calls_from_the_end_of_the_warmup():
    schedule = Schedule(plan_for(calls=2, warmup_seconds=1), start=0)
    assert [schedule.take(now) for now in (0.5, 1, 7, 8)] == [(0.5, False), (1, True), (7, True), None]


def test_poisson_arrivals_keep_the_rate_but_not_the_spacing():
    schedule = Schedule(plan_for(rate=100, seconds=50, poisson=True), start=0)
    times = [slot.due for slot in iter(lambda: schedule.take(0), None)]
    assert len(times) == pytest.approx(5000, rel=0.05)
    assert max(later - earlier for earlier, later in pairwise(times)) > 0.05


def test_percentiles_are_exact():
    report = summarise(plan_for(), tally_of(number / 1000 for number in range(1, 2000)), 4, [0.1])
    assert report.total.latency_ms == {"mean": 1000, "p50": 1000, "p90": 1800, "p99": 1980, "p99.9": 1998, "max": 1999}
    assert (report.total.per_second, report.warnings, report.generator.bottleneck) == (499.8, [], False)


def test_a_slow_schedule_is_not_reported_as_faster_than_its_rate():
    assert summarise(plan_for(rate=2, seconds=1), tally_of([0.001] * 2), 0.501, [0]).total.per_second == 2


@pytest.mark.parametrize(
    ("cpu_seconds", "overslept_seconds", "cure"), [([0.1, 0.9], 0, "--processes"), ([0.1], 0.2, "idle cores")]
)
def test_a_busy_or_late_generator_says_that_it_is_the_bottleneck(cpu_seconds, overslept_seconds, cure):
    report = summarise(plan_for(rate=100), tally_of([0.004] * 100, overslept_seconds=overslept_seconds), 1, cpu_seconds)
    assert report.generator.bottleneck
    assert [cure in warning for warning in report.warnings] == [True]


@pytest.mark.parametrize("text", ["", "delete", "recommend=", "recommend=0", "recommend=2,record=-1", "related=nan"])
def test_a_wrong_mix_is_refused(text):
    with pytest.raises(InvalidInputError, match="is not a mix"):
        parse_mix(text)


@pytest.mark.parametrize(
    ("changes", "cure"),
    [
        ({"seconds": 3601}, "at most an hour"),
        ({"rate": 0}, "above 0"),
        ({"poisson": True}, "add --rate"),
        ({"processes": 3, "concurrency": 2}, "raise --concurrency"),
        ({"user_ids": []}, "--users"),
        ({"item_ids": [], "mix": {LoadMethod.RELATED: 1}}, "--items"),
    ],
)
def test_an_impossible_plan_is_refused(changes, cure):
    with pytest.raises(InvalidInputError, match=cure):
        plan_for(**changes)


def test_ids_come_from_the_store_without_hidden_items_or_earlier_load(settings):
    assert choose_ids(settings, parse_mix("rerank"), None, None, seed=0) == ([], [])
    assert not settings.home.exists()
    with Store.open(settings) as store:
        store.record_events([Event(user, item, event_id="1") for user in ("ann", "loadtest-1") for item in ITEMS])
        store.upsert_items([ItemChange("ran", hidden=True)])
    assert choose_ids(settings, parse_mix("rerank"), None, None, seed=0) == (["ann"], ["heat"])


def test_the_command_prints_a_table_and_fails_if_a_call_did(gateway, tmp_path):
    command = loadtest_command(tmp_path, gateway.address, "--calls", "30", users=["shed"])
    done = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE)
    assert done.returncode == 1
    assert "p99.9" in done.stdout
    assert "30 calls failed with RESOURCE_EXHAUSTED" in done.stdout


def test_the_command_sends_its_key_over_tls_and_never_prints_it(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    gateway = ScriptedGateway()
    credentials = grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    address = f"127.0.0.1:{gateway.server.add_secure_port('127.0.0.1:0', credentials)}"
    command = loadtest_command(tmp_path, address, "--calls", "30", "--ca", certificate, "--json")
    gateway.server.start()
    try:
        environment = os.environ | {"SHORTLIST_API_KEY": "sesame"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=2 * PATIENCE)
    finally:
        gateway.server.stop(None).wait()
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["methods"]["recommend"]["answered"] == 30
    assert {request.user_id for request in gateway.requests["recommend"]} == set(USERS)
    assert gateway.keys == {"Bearer sesame"}
    assert "sesame" not in done.stdout + done.stderr


def test_ctrl_c_reports_the_part_that_ran(gateway, tmp_path):
    command = loadtest_command(tmp_path, gateway.address, "--rate", "50", "--json")
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert gateway.loaded.wait(PATIENCE)
        os.killpg(process.pid, signal.SIGINT)
        report = json.loads(process.communicate(timeout=2 * PATIENCE)[0])
    assert report["total"]["answered"] == len(gateway.requests["recommend"]) - 1 < 50 * 60
