"""`shortlist serve` and `shortlist status` as real processes."""

import json
import os
import signal
import socket
import subprocess
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr

from shortlist.client import Client
from shortlist.errors import InvalidInputError
from shortlist_cli.commands.serve import check_can_listen
from shortlist_services.listening import Listener
from tests.services.shop import buying
from tests.support.servers import PATIENCE_SECONDS, ServeCommand, eventually, run_command

FAN = "books-fan-1"


def running(pid):
    """An orphan that has ended stays in the table as a zombie where nothing reaps it."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state) and not state.startswith("Z")


def answered(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        samples = [s for family in text_string_to_metric_families(response.read().decode()) for s in family.samples]
    return sum(s.value for s in samples if s.name == "shortlist_requests_total" and s.labels["code"] == "OK")


def one_sentence(result):
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


def test_a_taken_port_is_an_error_even_if_its_owner_would_share_it(settings):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as owner:
        port = owner.getsockname()[1]
        with pytest.raises(InvalidInputError, match="the port is taken"):
            check_can_listen(settings, None, port)
        assert "the port is taken" in one_sentence(run_command(settings, "serve", "--port", port, "--workers", 2))


@pytest.mark.parametrize("way", [[], ["--workers", 2]], ids=["alone", "supervised"])
def test_an_unreachable_database_is_one_sentence_without_its_password(settings, way):
    with Listener("127.0.0.1", 0).held() as silent:
        url = SecretStr(f"postgresql://me:hunter2@{silent.address}/shop")
        result = run_command(settings.model_copy(update={"database_url": url}), "serve", "--port", 0, *way)
    assert "check the database" in one_sentence(result)
    assert "hunter2" not in result.stderr


def test_a_single_service_waits_for_the_database_and_ends_cleanly(settings, postgres_url, postgres_cluster):
    settings = settings.model_copy(update={"database_url": SecretStr(postgres_url)})
    postgres_cluster.stop()
    with ServeCommand(settings, "ranking", "--port", 0) as command:
        try:
            command.wait_for("(Waiting to start)")
        finally:
            postgres_cluster.start()
        assert command.address.startswith("127.0.0.1:")
        command.process.terminate()
        assert command.process.wait(PATIENCE_SECONDS) == 0


def test_a_service_that_is_still_waiting_can_be_stopped(settings):
    with Listener("127.0.0.1", 0).held() as silent:
        settings = settings.model_copy(update={"database_url": SecretStr(f"postgresql://me@{silent.address}/shop")})
        with ServeCommand(settings, "gateway", "--port", 0) as command:
            command.wait_for("(Waiting to start)")
            command.process.terminate()
            assert command.process.wait(PATIENCE_SECONDS) == 0


def test_workers_share_a_port_and_their_metrics_are_replaced_and_die_with_their_parent(settings, tmp_path):
    def record(address):
        with Client(address) as client:
            return client.record_events(buying("u", ["a"]))

    with ServeCommand(settings, "--port", 0, "--workers", 2, "--metrics-port", 0, TMPDIR=str(tmp_path)) as command:
        address, metrics = command.address, command.wait_for(r"Metrics at (\S+)")
        for _ in range(20):
            record(address)
        assert answered(metrics) == 20
        for pid in command.worker_pids():
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: len(command.worker_pids()) == 4 and record(address), PATIENCE_SECONDS)
        assert answered(metrics) == 21
        command.process.kill()
        eventually(lambda: not any(map(running, command.worker_pids())))


def test_four_services_outlast_a_paused_one_log_one_request_id_and_stop_together(trained):
    def status():
        result = run_command(trained, "status", "--address", command.address, "--json")
        return result.returncode, [check["part"] for check in json.loads(result.stdout)["checks"] if not check["ok"]]

    def lines():
        return [json.loads(line) for line in command.output.splitlines() if '"request_id"' in line]

    command = ServeCommand(trained, "--split", "--port", 0, SHORTLIST_SERVING__LOG_REQUESTS="true")
    with command, Client(command.address, timeout=PATIENCE_SECONDS) as client:
        eventually(lambda: not client.recommend(FAN).degraded)
        services = {line["service"] for line in lines() if line["request_id"] == lines()[-1]["request_id"]}
        assert services == {"gateway", "features", "candidates", "ranking"}
        (ranking,) = command.worker_pids("ranking")
        os.kill(ranking, signal.SIGSTOP)
        try:
            assert client.recommend(FAN).degraded
            eventually(lambda: status() == (1, ["ranking"]))
        finally:
            os.kill(ranking, signal.SIGCONT)
        eventually(lambda: not client.recommend(FAN).degraded)
        eventually(lambda: status() == (0, []))
        command.process.terminate()
        assert command.process.wait(PATIENCE_SECONDS) == 0
        assert not any(map(running, command.worker_pids()))
