"""The manifests' pods as processes that share only PostgreSQL and a bucket, with two replicas of each service."""

import json
import re
import secrets
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest

from shortlist.client import Client
from shortlist.settings import load_settings
from tests.scaling.manifests import HOSTS, SERVICES, container, on_loopback, variables
from tests.support.commands import run
from tests.support.models import lists_for
from tests.support.seaweed import free_ports
from tests.support.servers import PATIENCE_SECONDS, ServeCommand, eventually

pytestmark = pytest.mark.slow
USERS = [f"user-{user % 4}-{user}" for user in range(40)]
CALLERS = 4


def calls_answered(replica):
    with build_opener(ProxyHandler({})).open(replica.wait_for(r"Metrics at (\S+)\n")) as page:
        pattern = r'^shortlist_requests_total{code="OK",method="\w+".* (\S+)$'
        return sum(map(float, re.findall(pattern, page.read().decode(), re.MULTILINE)))


@pytest.fixture
def site(planted, bucket, postgres_url, tmp_path, monkeypatch):
    """The jobs have run. Gives the replicas by service, a client of both gateways, and the right lists."""
    run("dump", "--out", f"{bucket}/incoming", "--home", planted.home)
    secret = {
        "SHORTLIST_DATABASE_URL": postgres_url,
        "SHORTLIST_SERVING__SECRET": secrets.token_hex(),
        "SHORTLIST_SERVING__STAGE_TIMEOUT_SECONDS": "30",  # On a busy machine a stage may be slow without being hung.
        "SHORTLIST_TRAINING__WINDOWS": "3",
        "SHORTLIST_RANKER__TREES": "5",
        "SHORTLIST_BUNDLES_URL": variables("trainer")["SHORTLIST_BUNDLES_URL"].replace("s3://shortlist", bucket),
    }
    for name, value in secret.items():
        monkeypatch.setenv(name, value)
    for job in "importer", "trainer":
        run(*(word.replace("s3://shortlist", bucket) for word in container(job)["args"]), "--home", tmp_path / job)
    key = json.loads(run("keys", "create", "--scope", "read", "--json", "--home", tmp_path / "trainer"))["key"]

    ports = dict(zip(["50051", "50052", "50053", "50054", "8080"], free_ports(5), strict=True)) | {"9464": 0}
    with ExitStack() as stack:

        def start(service, host):
            written = {name: value for name, value in variables(service).items() if "SERVING" in name}
            own = {name: on_loopback(value, host, ports) for name, value in written.items()}
            arguments = [on_loopback(word, host, ports) for word in container(service)["args"][1:]]
            settings = load_settings(tmp_path / f"{service}-{host}")
            return stack.enter_context(
                ServeCommand(settings, *arguments, **own, SHORTLIST_SERVING__PORT=str(ports["50051"]))
            )

        replicas = {service: [start(service, host) for host in HOSTS] for service in SERVICES}
        assert len({replica.address for pair in replicas.values() for replica in pair}) == 8
        address = on_loopback("dns:///gateway:50051", "", ports)
        client = stack.enter_context(Client(address, api_key=key, timeout=PATIENCE_SECONDS))
        yield replicas, client, dict(zip(USERS, lists_for(load_settings(tmp_path / "trainer"), USERS), strict=True))


def test_two_replicas_of_each_service_share_the_load_and_killing_one_of_each_fails_no_read(site):
    replicas, client, expected = site

    def is_right(user):
        answer = client.recommend(user, count=10)
        return [item.item_id for item in answer.items] == expected[user] and not answer.degraded

    def counts():
        return np.array([[*map(calls_answered, pair)] for pair in replicas.values()])

    def smallest_share():
        before = counts()
        if not all(map(is_right, USERS)):
            return 0
        calls = counts() - before
        return (calls.min(axis=1) / calls.sum(axis=1)).min()

    eventually(lambda: smallest_share() >= 0.4)  # A gateway may have started before a replica.

    outcomes, done = [], threading.Event()

    def call():
        while not done.is_set():
            try:
                outcomes.append(is_right(USERS[len(outcomes) % len(USERS)]))
            except Exception as error:
                outcomes.append(repr(error))

    with ThreadPoolExecutor(CALLERS) as callers:
        try:
            for _ in range(CALLERS):
                callers.submit(call)
            for victim in None, *(pair[0].process for pair in replicas.values()):
                if victim:
                    victim.kill()
                    victim.wait()
                enough = len(outcomes) + len(USERS)
                eventually(lambda enough=enough: len(outcomes) >= enough)
        finally:
            done.set()
    assert Counter(outcomes).keys() == {True}
