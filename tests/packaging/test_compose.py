import json
import os
import re
import shutil
import subprocess
import time

import pytest

from shortlist.client import Client, Event
from shortlist.datasets.simulation import simulate_cinema
from shortlist.errors import NotReadyError, UnavailableError
from shortlist.settings.serving import ServingSettings
from shortlist.statuses import UnauthenticatedError
from tests.conftest import skip_unless_strict
from tests.packaging.local_compose import COMPOSE_FILE, PATIENCE, ROOT, SERVICES, LocalCompose, read_services
from tests.support.http import HttpClient

SECRETS = {"DATABASE_PASSWORD": "password", "SERVICE_SECRET": "secret"}
START = ROOT / "deploy" / "start.sh"
LIST_KEYS, CREATE_KEY, DEMO = (found.split() for found in re.findall(r"-T trainer ([\w -]+)", START.read_text()))
STAND_IN_DOCKER = """#!/bin/sh
echo "$*" >>calls
case "$*" in *"keys list"*) grep -q "keys create" calls && echo '[{}]' || echo '[]';; esac
"""


@pytest.fixture
def compose(tmp_path, postgres_url):
    compose = LocalCompose(tmp_path, postgres_url)
    yield compose
    compose.down()
    print(compose.logs())


def eventually(compose, attempt):
    deadline = time.monotonic() + PATIENCE
    while not (result := attempt()):
        assert all(process.poll() is None for process in compose.processes.values()), "A container has exited."
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return result


def whole_list(client, user_id):
    """None until all four services have loaded a model."""
    try:
        answer = client.recommend(user_id)
    except (NotReadyError, UnavailableError):
        return None
    return None if answer.degraded else answer


def make_first_key(compose):
    assert compose.run("trainer", *LIST_KEYS) == "[]\n"
    return compose.run("trainer", *CREATE_KEY).strip()


def start_all(compose):
    for service in (*SERVICES, "trainer"):
        compose.up(service)
    for service in SERVICES:
        eventually(compose, lambda service=service: compose.is_healthy(service))


def test_the_containers_start_on_an_empty_store_and_recommend_once_files_are_imported(compose, tmp_path):
    simulation = simulate_cinema(events=6_000, users=300, items=150)
    simulation.write(tmp_path)
    user = simulation.events["user_id"][0].as_py()
    key = make_first_key(compose)
    assert not compose.is_healthy("gateway")
    start_all(compose)

    with Client(compose.address("gateway")) as stranger, pytest.raises(UnauthenticatedError):
        stranger.recommend(user)
    with Client(compose.address("gateway"), api_key=key) as client:
        with pytest.raises(NotReadyError):
            client.recommend(user)
        compose.run("trainer", "import", "--events", "events.parquet", "--items", "items.parquet")
        answer = eventually(compose, lambda: whole_list(client, user))
        assert (len(answer.items), answer.personalized) == (20, True)

        first = answer.items[0].item_id
        assert client.record_events([Event(user_id=user, item_id=first, event_type="rating", value=9)]).recorded
        assert first not in [item.item_id for item in client.recommend(user).items]

    with HttpClient(f"http://{compose.address('http')}", api_key=key) as client:
        assert client.recommend(user).personalized

    load = ["--mix", "recommend,related,rerank,record", "--calls", "60", "--duration", "1m", "--concurrency", "1"]
    report = json.loads(
        compose.run("trainer", "loadtest", compose.address("gateway"), "--api-key", key, *load, "--json")
    )
    assert report["total"]["answered"] == 60


@pytest.mark.slow
def test_the_containers_serve_the_demo(compose, monkeypatch):
    monkeypatch.setenv("SHORTLIST_TRAINING__WINDOWS", "2")
    monkeypatch.setenv("SHORTLIST_RANKER__TREES", "10")
    key = make_first_key(compose)
    compose.run("trainer", *DEMO)
    start_all(compose)
    with Client(compose.address("gateway"), api_key=key) as client:
        assert eventually(compose, lambda: whole_list(client, "user-1")).personalized


def test_only_the_gateway_is_published_and_only_on_loopback():
    published = {name: service["ports"] for name, service in read_services(SECRETS).items() if "ports" in service}
    assert published == {"gateway": [f"127.0.0.1:50051:{ServingSettings().port}", "127.0.0.1:8080:8080"]}


def test_roots_are_read_only_and_only_the_trainer_may_write_models():
    services = read_services(SECRETS)
    assert all(service["read_only"] for service in services.values())
    assert [name for name, service in services.items() if "home:/var/lib/shortlist" in service["volumes"]] == [
        "trainer"
    ]


def test_the_services_have_the_secret_that_listening_off_loopback_needs():
    services = read_services(SECRETS)
    assert {services[name]["environment"]["SHORTLIST_SERVING__SECRET"] for name in SERVICES} == {"secret"}
    assert "insecure" not in COMPOSE_FILE.read_text().lower()


def test_compose_itself_accepts_the_file_and_refuses_it_without_each_secret(tmp_path):
    if not shutil.which("docker-compose"):
        skip_unless_strict("docker-compose is not on the PATH.")

    def config(variables):
        command = ["docker-compose", "--file", COMPOSE_FILE, "--project-directory", tmp_path, "config", "--quiet"]
        return subprocess.run(command, env={"PATH": os.environ["PATH"], **variables}, capture_output=True, text=True)

    assert config(SECRETS).returncode == 0
    for name in SECRETS:
        refusal = config(SECRETS | {name: ""})
        assert refusal.returncode != 0
        assert name in refusal.stderr


def test_the_start_script_makes_private_secrets_and_a_key_only_once(tmp_path):
    (tmp_path / "deploy").mkdir()
    script = shutil.copy(START, tmp_path / "deploy")
    (tmp_path / "docker").write_text(STAND_IN_DOCKER)
    (tmp_path / "docker").chmod(0o755)

    def start(*options):
        subprocess.run([script, *options], env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}, check=True)
        return dict(line.split("=") for line in (tmp_path / ".env").read_text().split())

    written = start()
    assert start("--demo") == written
    assert written.keys() == SECRETS.keys()
    assert len({secret for secret in written.values() if re.fullmatch("[0-9a-f]{64}", secret)}) == 2
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600
    steps = re.findall(r"keys create|stop trainer|demo|compose up", (tmp_path / "calls").read_text())
    assert steps == ["keys create", "compose up", "stop trainer", "demo", "compose up"]
