"""Lanes, draining and hops, on the real ranking service round a stage that the test can hold up."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from pydantic import SecretStr

from shortlist.bundle.manifest import HORIZON
from shortlist.errors import UnavailableError, VersionNotLoadedError
from shortlist.internal.v1.ranking_pb2 import ScoresRequest
from shortlist.internal.v1.ranking_pb2_grpc import RankingStub
from shortlist.settings.serving import ServingSettings
from shortlist.statuses import DeadlineExceededError, error_of
from shortlist_services.listening import Listener
from shortlist_services.ranking.client import RemoteRanking
from shortlist_services.ranking.service import ranking_service
from shortlist_services.runtime import endpoint as endpoint_module
from shortlist_services.runtime import executors, server
from shortlist_services.runtime.access import SecretGuard
from shortlist_services.runtime.batches import pack_array
from shortlist_services.runtime.endpoint import Endpoint
from shortlist_services.runtime.server import INTERNAL_OPTIONS, GrpcServer
from shortlist_services.runtime.upstream import Upstream, is_serving
from shortlist_services.telemetry.calls import Call, current_call
from shortlist_services.telemetry.telemetry import Telemetry
from tests.support.servers import PATIENCE_SECONDS, eventually

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)
REQUEST = ScoresRequest(version=1, ranker=HORIZON, matrix=pack_array(MATRIX))
SCORES = "/shortlist.internal.v1.Ranking/Scores"
SECRET = SecretStr("sixteen-letters-or-more")
BEARER = [("authorization", f"Bearer {SECRET.get_secret_value()}")]


class Sums:
    def __init__(self):
        self.calls = []
        self.failure = None
        self.go_on = threading.Event()
        self.go_on.set()

    def scores(self, version, ranker, matrix):
        self.calls.append(current_call.get())
        self.go_on.wait(PATIENCE_SECONDS)
        if self.failure:
            raise self.failure
        return matrix.sum(axis=0)


class Bench:
    def __init__(self, stack, **serving):
        self._stack = stack
        self.stage = Sums()
        self.settings = settings = ServingSettings(secret=SECRET, **serving)
        guard, self._telemetry = SecretGuard(SECRET), Telemetry("ranking", settings)
        endpoint = Endpoint(ranking_service(self.stage, lambda *_: len(MATRIX)), guard, self._telemetry, settings)
        self.server = GrpcServer(endpoint, Listener("127.0.0.1", 0), settings.internal_tls, INTERNAL_OPTIONS)
        stack.callback(endpoint.close)
        stack.callback(self.server.drain, 0)
        stack.callback(self.stage.go_on.set)
        self.channel = stack.enter_context(grpc.insecure_channel(f"127.0.0.1:{self.server.port}"))
        self._scores = RankingStub(self.channel).Scores

    def scores(self, request, timeout=None, metadata=()):
        """Begin a call."""
        return self._scores.future(request, timeout, [*metadata, *BEARER])

    def stall(self, path):
        """Begin a call whose message never comes."""
        never = threading.Event()
        self._stack.callback(never.set)
        return self.channel.stream_unary(path).future(iter(never.wait, True), metadata=BEARER)

    def remote(self, **serving):
        settings = ServingSettings(**{"stage_timeout_seconds": PATIENCE_SECONDS, "secret": SECRET, **serving})
        self.upstream = Upstream("ranking", f"127.0.0.1:{self.server.port}", settings, self._telemetry)
        self._stack.callback(self.upstream.close)
        return RemoteRanking(self.upstream)


@pytest.fixture
def start():
    token = current_call.set(Call.arriving({"x-request-id": "from-the-app"}))
    with ExitStack() as stack:
        yield lambda **serving: Bench(stack, **serving)
    current_call.reset(token)


def test_calls_past_the_queue_are_shed_while_health_still_answers(start, monkeypatch):
    monkeypatch.setattr(executors, "STALLED_SECONDS", PATIENCE_SECONDS)
    bench = start(read_threads=2, queue=3)
    bench.stage.go_on.clear()
    calls = [bench.scores(REQUEST, metadata=[("x-request-id", "abc")]) for _ in range(12)]
    eventually(lambda: sum(call.done() for call in calls) == 7 and len(bench.stage.calls) == 2)
    assert is_serving(bench.channel, "", PATIENCE_SECONDS)
    bench.stage.go_on.set()
    assert sorted(call.code().name for call in calls) == ["OK"] * 5 + ["RESOURCE_EXHAUSTED"] * 7
    shed = next(call for call in calls if call.exception())
    assert "too many reads" in shed.details()
    assert ("x-request-id", "abc") in shed.trailing_metadata()
    eventually(lambda: bench.scores(REQUEST).code() == grpc.StatusCode.OK)


def test_calls_whose_message_never_comes_hold_up_no_other_and_are_cancelled_in_the_end(start, monkeypatch):
    bench = start(read_threads=2)
    stalled = [bench.stall(SCORES) for _ in range(8)]
    for _ in range(3):
        assert bench.scores(REQUEST, timeout=PATIENCE_SECONDS).code() == grpc.StatusCode.OK
    assert not any(call.done() for call in stalled)
    monkeypatch.setattr(endpoint_module, "MAX_MESSAGE_SECONDS", 0)
    assert {type(error_of(call.exception(PATIENCE_SECONDS))) for call in stalled} == {UnavailableError}


def test_beside_stalled_calls_no_more_run_at_once_than_there_are_threads(start):
    bench = start(read_threads=2)
    stalled = [bench.stall(SCORES) for _ in range(3)]
    bench.stage.go_on.clear()
    calls = [bench.scores(REQUEST) for _ in range(6)]
    eventually(lambda: len(bench.stage.calls) >= 2)
    assert bench.scores(REQUEST, timeout=0.2).code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert len(bench.stage.calls) == 2
    bench.stage.go_on.set()
    assert {call.code() for call in calls} == {grpc.StatusCode.OK}
    assert not any(call.done() for call in stalled)


@pytest.mark.parametrize(
    "path",
    [
        SCORES,
        "/grpc.health.v1.Health/Check",
        "/grpc.health.v1.Health/Watch",
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
    ],
    ids=lambda path: path.rpartition("/")[2],
)
def test_stalled_calls_that_fill_a_lane_give_way_to_new_ones(start, monkeypatch, path):
    monkeypatch.setattr(executors, "STALLED_SECONDS", 0.05)
    monkeypatch.setattr(server, "_SIDE_SLOTS", 3)
    bench = start(read_threads=1, queue=2)
    stalled = [bench.stall(path) for _ in range(4)]
    eventually(lambda: any(call.done() for call in stalled))
    eventually(lambda: bench.scores(REQUEST).code() == grpc.StatusCode.OK)
    check = health_pb2_grpc.HealthStub(bench.channel).Check
    eventually(lambda: check.future(health_pb2.HealthCheckRequest()).code() == grpc.StatusCode.OK)


def test_watches_of_health_hold_no_place_and_see_changes(start, monkeypatch):
    monkeypatch.setattr(server, "_SIDE_SLOTS", 3)
    bench = start()
    watches = []
    for _ in range(5):
        watches.append(health_pb2_grpc.HealthStub(bench.channel).Watch(health_pb2.HealthCheckRequest()))
        assert next(watches[-1]).status == health_pb2.HealthCheckResponse.SERVING
    bench.server.report("", False)
    assert {next(watch).status for watch in watches} == {health_pb2.HealthCheckResponse.NOT_SERVING}


def test_watches_that_end_while_health_changes_do_not_hang_the_server(start):
    bench = start()
    for turn in range(10):
        watches = [health_pb2_grpc.HealthStub(bench.channel).Watch(health_pb2.HealthCheckRequest()) for _ in range(20)]
        for watch in watches:
            next(watch)
        reporting = threading.Thread(target=bench.server.report, args=["", turn % 2 == 1], daemon=True)
        reporting.start()
        for watch in watches:
            watch.cancel()
        assert bench.scores(REQUEST, PATIENCE_SECONDS).code() == grpc.StatusCode.OK
        reporting.join()


def test_a_call_that_expired_in_the_queue_is_not_worked_on(start):
    bench = start(read_threads=1)
    bench.stage.go_on.clear()
    first = bench.scores(REQUEST)
    eventually(lambda: bench.stage.calls)
    assert bench.scores(REQUEST, timeout=0.05).code() == grpc.StatusCode.DEADLINE_EXCEEDED
    assert is_serving(bench.channel, "", PATIENCE_SECONDS)
    bench.stage.go_on.set()
    first.result()
    bench.scores(REQUEST).result()
    assert len(bench.stage.calls) == 2


def test_draining_ends_calls_in_progress_and_takes_no_new_ones(start):
    bench = start()
    bench.stage.go_on.clear()
    call = bench.scores(REQUEST)
    eventually(lambda: bench.stage.calls)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(bench.server.drain, PATIENCE_SECONDS)
        eventually(lambda: bench.scores(REQUEST, timeout=0.2).code() == grpc.StatusCode.UNAVAILABLE)
        bench.stage.go_on.set()
    assert call.code() == grpc.StatusCode.OK


def test_an_unforeseen_error_stays_in_the_log_and_the_caller_gets_its_request_id(start, caplog):
    bench = start()
    bench.stage.failure = KeyError("private")
    call = bench.scores(REQUEST, metadata=[("x-request-id", "abc")])
    assert call.code() == grpc.StatusCode.INTERNAL
    assert "private" not in call.details()
    assert ("x-request-id", "abc") in call.trailing_metadata()
    assert "private" in caplog.text


def test_a_hop_carries_arrays_the_request_id_and_the_deadline(start):
    bench = start()
    deadline = current_call.get().deadline = time.monotonic() + 60
    scores = bench.remote().scores(1, HORIZON, np.asfortranarray(MATRIX))
    assert (scores.tolist(), scores.dtype, scores.flags.writeable) == ([3, 5, 7], np.float32, True)
    assert bench.stage.calls[0].request_id == "from-the-app"
    assert bench.stage.calls[0].deadline < deadline


def test_a_matrix_or_scores_of_the_wrong_shape_go_no_further(start):
    bench = start()
    remote = bench.remote()
    for matrix in (MATRIX[:1], MATRIX.astype(np.float64), MATRIX[:, :, None]):
        with pytest.raises(UnavailableError, match="one release"):
            remote.scores(1, HORIZON, matrix)
    assert not bench.stage.calls
    bench.stage.scores = lambda _version, _ranker, matrix: matrix[0, 1:]
    with pytest.raises(UnavailableError, match="one release"):
        remote.scores(1, HORIZON, MATRIX)


def test_a_version_that_is_not_loaded_is_still_that_after_the_hop(start):
    bench = start()
    bench.stage.failure = VersionNotLoadedError("Not yet.")
    with pytest.raises(VersionNotLoadedError, match="Not yet"):
        bench.remote().scores(1, HORIZON, MATRIX)


def test_a_hung_service_costs_one_timeout_and_is_used_again_when_it_is_well(start):
    bench = start()
    bench.stage.go_on.clear()
    bench.server.report("", False)
    remote = bench.remote(stage_timeout_seconds=0.5)
    for _ in range(10):
        with pytest.raises(UnavailableError, match="does not answer"):
            remote.scores(1, HORIZON, MATRIX)
    assert len(bench.stage.calls) <= 1
    bench.stage.go_on.set()
    bench.server.report("", True)
    eventually(lambda: remote.scores(1, HORIZON, MATRIX).size)


def test_one_callers_short_deadline_does_not_cut_the_service_off_for_others(start):
    bench = start()
    bench.stage.go_on.clear()
    bench.server.report("", False)
    remote = bench.remote()
    current_call.get().deadline = time.monotonic() + 0.1
    with pytest.raises(DeadlineExceededError):
        remote.scores(1, HORIZON, MATRIX)
    bench.stage.go_on.set()
    current_call.set(Call.arriving({}))
    assert remote.scores(1, HORIZON, MATRIX).size == 3


@pytest.mark.parametrize("wrong", [None, SecretStr("another-secret-altogether")])
def test_a_wrong_secret_is_an_outage_and_not_the_callers_fault(start, wrong, caplog):
    bench = start()
    assert bench.remote(secret=SECRET).scores(1, HORIZON, MATRIX).size == 3
    with pytest.raises(UnavailableError, match="SHORTLIST_SERVING__SECRET") as raised:
        bench.remote(secret=wrong).scores(1, HORIZON, MATRIX)
    assert not bench.upstream.healthy
    assert SECRET.get_secret_value() not in str(raised.value) + caplog.text
