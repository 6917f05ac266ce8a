"""What is peculiar to HTTP. The tests of reads, writes, limits and keys run over it as they do over gRPC."""

import json
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from shortlist import limits
from shortlist.client import Client
from shortlist.errors import InvalidInputError
from shortlist.settings.serving import TlsSettings
from shortlist.statuses import OverloadedError
from shortlist.store import Store
from shortlist.store.keys import Scope
from shortlist_services.http import connections
from shortlist_services.launcher.launch import plan_for
from shortlist_services.runtime import endpoint, executors
from tests.services.shop import buying, ids
from tests.support.http import session
from tests.support.servers import PATIENCE_SECONDS, Deployment, ServeCommand, eventually, self_signed

JSON = {"content-type": "application/json"}
EVENTS = {"events": [{"user_id": "u", "item_id": "a", "event_id": "e"}]}


@pytest.fixture(scope="module")
def served(copy_shop):
    with Deployment(copy_shop("sqlite"), http=True, http_hosts=("Shop.example",)) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def web(served):
    with session(served.url) as opened:
        yield opened


def connect(url):
    return socket.create_connection(("127.0.0.1", httpx.URL(url).port), PATIENCE_SECONDS)


@contextmanager
def upload_in_progress(url):
    """A write that has been let in. Gives the connection's answer, and a function that sends the body."""
    body = json.dumps(EVENTS).encode()
    head = "POST /v1/record-events HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
    with connect(url) as connection, connection.makefile("rb") as answer:
        connection.sendall(f"{head}expect: 100-continue\r\ncontent-length: {len(body)}\r\n\r\n".encode())
        assert answer.readline() + answer.readline() == b"HTTP/1.1 100 Continue\r\n\r\n"
        yield answer, lambda: connection.sendall(body)


def test_an_answer_is_that_of_grpc_with_the_protos_names_and_its_defaults_spelt_out(served, web):
    response = web.post("/v1/recommend", json={"user_id": "toys-fan-1"}, headers={"x-request-id": "abc"})
    with Client(served.address, timeout=PATIENCE_SECONDS) as client:
        assert [item["item_id"] for item in response.json()["items"]] == ids(client.recommend("toys-fan-1"))
    assert response.json()["degraded"] is False
    assert response.headers["x-request-id"] == "abc"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not JSON"),
        (b'{"user_id": "\xff"}', "UTF-8"),
        (b"[" * 100_000, "not JSON"),
        (b"[]", "not a JSON object"),
        (b'{"count": 1, "count": 2}', "twice"),
        (b'{"user": "u"}', 'no field named "user".*user_id, count, session_item_ids'),
        (b'{"user_id": 7}', "user_id.*quotes"),
        (b'{"user_id": "\\ud800"}', "user_id.*surrogate"),
        (b'{"count": 1e99}', "count"),
        (b'{"repeats": "only"}', "repeats"),
        (b'{"filters": [7]}', "filters"),
        (b'{"filters": [{"after": "yesterday"}]}', r"filters\[0\].after"),
        (b'{"filters": [' + b"{}," * 10_000 + b"7]}", "10,001 entries"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_body_that_is_not_the_request_is_refused_with_the_cause(web, body, cause):
    response = web.post("/v1/recommend", content=body, headers=JSON)
    assert (response.status_code, response.json()["code"]) == (400, "INVALID_ARGUMENT")
    assert re.search(cause, response.json()["message"])


def test_a_wrong_path_or_verb_is_told_the_right_one(web):
    unknown, fetched = web.post("/v1/RelatedItems", json={}), web.get("/v1/recommend")
    assert (unknown.status_code, fetched.status_code, fetched.headers["allow"]) == (404, 405, "POST")
    assert "/v1/related-items" in unknown.json()["message"]
    assert web.post("/related-items", json={}).json() == unknown.json()


def test_a_body_of_undeclared_length_is_cut_off_at_the_limit(web):
    megabytes = (b" " * 2**20 for _ in range(limits.MESSAGE_BYTES // 2**20 + 1))
    assert web.post("/v1/recommend", content=megabytes, headers=JSON).status_code == 413


def test_headers_without_end_are_cut_off(served):
    with connect(served.url) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nx: " + b"x" * 2**16)
        assert connection.recv(12) == b"HTTP/1.1 400"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"content-type": "Application/JSON; charset=utf-8"}, 200),
        ({"content-type": "text/plain"}, 415),
        ({"content-type": "application/x-www-form-urlencoded"}, 415),
        ({"content-encoding": "gzip"}, 415),
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "localhost:1", "origin": "http://localhost:2"}, 403),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"origin": "https://proxy.example", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "other.example", "origin": "http://other.example", "sec-fetch-site": "same-origin"}, 403),
        ({"host": "127.0.0.1.other.example"}, 403),
        ({"host": "[::1]:8080"}, 200),
        ({"host": "shop.example:8080"}, 200),
    ],
    ids=str,
)
def test_a_keyless_server_takes_programs_and_its_own_pages_only(web, headers, status):
    response = web.post("/v1/recommend", content=b"{}", headers=JSON | headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers


def test_with_keys_any_host_will_do_and_only_health_needs_none(settings):
    with Store.open(settings) as store:
        headers = {"authorization": f"Bearer {store.keys.create(Scope.READ)[1]}", "host": "any.example"}
    with Deployment(settings, http=True) as deployment, session(deployment.url) as web:
        assert web.get("/healthz").json() == {"status": "SERVING"}
        assert web.get("/openapi.json").headers["www-authenticate"] == "Bearer"
        assert web.get("/openapi.json", headers=headers).status_code == 200
        assert web.post("/v1/recommend", json={}, headers=headers).json()["code"] == "FAILED_PRECONDITION"


def test_both_ways_share_one_queue_and_one_count_and_a_call_in_progress_outlasts_the_stop(settings, monkeypatch):
    monkeypatch.setattr(executors, "STALLED_SECONDS", PATIENCE_SECONDS)
    with Deployment(settings, http=True, write_threads=1, queue=0) as deployment, session(deployment.url) as web:
        with upload_in_progress(deployment.url) as (answer, send_body), ThreadPoolExecutor(1) as pool:
            shed = web.post("/v1/record-events", json=EVENTS)
            assert (shed.status_code, shed.headers["retry-after"]) == (429, "1")
            with Client(deployment.address) as client, pytest.raises(OverloadedError):
                client.record_events(buying("u", ["a"]))
            pool.submit(deployment.stop, "all")
            eventually(lambda: refuses_connections(deployment.url))
            send_body()
            assert b'"recorded":1' in answer.read()
        labels = {"service": "gateway", "method": "RecordEvents", "code": "RESOURCE_EXHAUSTED"}
        assert deployment.gateway.telemetry.metrics.registry.get_sample_value("shortlist_requests_total", labels) == 2


def refuses_connections(url):
    try:
        connect(url).close()
    except ConnectionError:
        return True
    return False


def test_a_sender_that_stalls_loses_its_place(served, monkeypatch):
    monkeypatch.setattr(endpoint, "MAX_MESSAGE_SECONDS", 0.05)
    with upload_in_progress(served.url) as (answer, _):
        assert answer.readline().startswith(b"HTTP/1.1 504")


def test_a_stalled_body_in_a_full_lane_gives_way_to_a_new_write(settings, monkeypatch):
    monkeypatch.setattr(executors, "STALLED_SECONDS", 0)
    deployment = Deployment(settings, http=True, write_threads=1, queue=0)
    with deployment, upload_in_progress(deployment.url) as (answer, _):
        assert deployment.client.record_events(buying("u", ["a"])).recorded == 1
        assert answer.readline().startswith(b"HTTP/1.1 504")


def wait_until_closed(connection):
    with suppress(ConnectionError):
        b"".join(iter(lambda: connection.recv(4096), b""))
    return True


def test_silent_and_slow_connections_are_closed_but_not_one_whose_call_is_being_worked_on(served, monkeypatch):
    head = b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n"
    refused = b"POST /v1/nothing HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n{"
    with Store.open(served.settings) as store, upload_in_progress(served.url) as (answer, send_body):
        with store.database.writing(), ExitStack() as stack:
            send_body()
            quiet = [stack.enter_context(connect(served.url)) for _ in range(4)]
            for connection, sent in zip(quiet, [b"", head, head + b"\r\n", refused], strict=True):
                connection.sendall(sent)
            assert quiet[-1].recv(12) == b"HTTP/1.1 404"
            monkeypatch.setattr(connections, "MAX_WAIT_SECONDS", 0)
            assert all(map(wait_until_closed, quiet))
        assert answer.readline().startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "before the TLS handshake"])
def test_past_the_limit_the_longest_silent_connection_makes_room(settings, tmp_path, monkeypatch, secure):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 5)
    monkeypatch.setattr(connections, "MAX_WAIT_SECONDS", 2 * PATIENCE_SECONDS)
    tls = self_signed(tmp_path) if secure else TlsSettings()
    with Deployment(settings, http=True, tls=tls) as deployment, ExitStack() as stack:
        silent = [stack.enter_context(connect(deployment.url)) for _ in range(20)]
        assert all(map(wait_until_closed, silent[:15]))
        with session(deployment.url, tls.certificate) as web:
            assert web.post("/v1/record-events", json=EVENTS).json()["recorded"] == 1


@pytest.mark.parametrize("framing", [[], ["-H", "transfer-encoding: chunked"], ["-H", "expect: 100-continue"]], ids=str)
def test_an_offer_to_upgrade_to_http2_is_ignored_and_the_body_is_read(served, framing):
    options = ["-s", "--http2", "--noproxy", "*", "-H", "content-type: application/json", "-w", " %{num_connects}\n"]
    twice = [f"{served.url}/v1/recommend"] * 2
    printed = subprocess.check_output(["curl", *options, *framing, "-d", '{"count": 3}', *twice], text=True)
    answers = [line.rpartition(" ") for line in printed.splitlines()]
    assert [(len(json.loads(body)["items"]), connects) for body, _, connects in answers] == [(3, "1"), (3, "0")]


def test_a_request_for_a_tunnel_is_refused(served):
    with connect(served.url) as connection:
        connection.sendall(b"CONNECT / HTTP/1.1\r\nhost: localhost\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_four_services_serve_https_and_stop_cleanly(settings, tmp_path):
    tls = self_signed(tmp_path)
    variables = {
        "SHORTLIST_SERVING__TLS__CERTIFICATE": str(tls.certificate),
        "SHORTLIST_SERVING__TLS__KEY": str(tls.key),
    }
    with ServeCommand(settings, "--split", "--port", 0, "--http-port", 0, **variables) as command:
        with session(command.wait_for(r"console at (https://\S+)\n"), tls.certificate) as web:
            assert web.post("/v1/record-events", json=EVENTS).json()["recorded"] == 1
            assert "RecordEvents" in web.get("/").text
        command.process.terminate()
        assert command.process.wait(PATIENCE_SECONDS) == 0


def test_a_port_or_certificate_that_cannot_be_used_is_one_sentence(served, settings, tmp_path):
    with pytest.raises(InvalidInputError, match=r"the port is taken.*--http-port"):
        plan_for("all", settings.changed("serving", http_port=httpx.URL(served.url).port), 0)
    assert plan_for("ranking", settings.changed("serving", http_port=httpx.URL(served.url).port), 0).http is None
    tls = TlsSettings(certificate=self_signed(tmp_path, "a").certificate, key=self_signed(tmp_path, "b").key)
    with pytest.raises(InvalidInputError, match=r"HTTPS.*is the key of"):
        Deployment(settings, http=True, tls=tls)


def test_a_server_without_the_port_does_not_import_the_http_stack(settings):
    settings.make_home()
    script = f"""
import sys, pathlib
from shortlist.settings import load_settings
from shortlist_services.launcher.launch import plan_for
from shortlist_services.launcher.worker import Worker
Worker(plan_for("all", load_settings(pathlib.Path({str(settings.home)!r})), 0)).close()
print(*sorted({{"starlette", "uvicorn", "jinja2", "prometheus_client"}} & sys.modules.keys()))"""
    assert subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout == b"\n"


def test_the_curl_examples_run_and_every_path_is_in_the_docs(served, web):
    page = (Path(__file__).parents[2] / "docs" / "http.md").read_text()
    commands = re.findall(r"```sh\n(curl .*?)```", page.replace("http://127.0.0.1:8080", served.url), re.DOTALL)
    printed = [subprocess.check_output(f"no_proxy=127.0.0.1 {command}", shell=True) for command in commands]
    listed, recorded, filtered = map(json.loads, printed)
    assert (len(listed["items"]), recorded["recorded"], len(filtered["items"])) == (2, 1, 20)
    assert [path for path in web.get("/openapi.json").json()["paths"] if f"`{path}`" not in page] == []


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Bool value")
def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_document(trained, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = f"--checks {checks} --phases coverage,fuzzing --max-examples 25 --seed 1".split()
    with Deployment(trained, http=True) as deployment:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{deployment.url}/openapi.json", *options]
        done = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Tested: 8" in done.stdout


def test_a_list_past_every_limit_is_refused_however_deep_it_lies(web):
    answer = web.post("/v1/recommend", json={"filters": [{"attribute": "brand", "any_of": ["x"] * 10_001}]})
    assert (answer.status_code, "no list may pass" in answer.text) == (400, True)
