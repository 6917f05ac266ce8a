"""API keys, the shared secret and TLS."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from pydantic import SecretStr, ValidationError

from shortlist.client import Client, Item, User
from shortlist.errors import InvalidInputError, NotReadyError, UnavailableError
from shortlist.internal.v1 import features_pb2
from shortlist.settings.serving import ServingSettings, TlsSettings
from shortlist.statuses import PermissionDeniedError, UnauthenticatedError
from shortlist.store import Store
from shortlist.store.keys import Scope
from shortlist_cli import probe
from shortlist_cli.commands.serve import check_can_listen
from shortlist_services.launcher.launch import plan_for
from shortlist_services.launcher.worker import Worker
from shortlist_services.listening import Listener
from shortlist_services.plan import STAGE_ROLES, WorkerPlan
from shortlist_services.runtime import access
from shortlist_services.runtime.secret import SECRET_FILE, shared_secret
from shortlist_services.runtime.upstream import is_serving
from tests.services.shop import buying
from tests.support.servers import PATIENCE_SECONDS, Deployment, eventually, self_signed

READS = {"recommend": (), "related_items": (["a"],), "rerank": ("u", ["a"])}
WRITES = {
    "record_events": (buying("u", ["a"]),),
    "upsert_items": ([Item(item_id="a")],),
    "upsert_users": ([User(user_id="u")],),
    "merge_users": ("v", "u"),
}
CALLS = READS | WRITES | {"delete_user": ("u",)}


class Exposed(Listener):
    """On loopback, but treated as if other machines could reach it."""

    exposed = True


@pytest.fixture
def keys(settings):
    with Store.open(settings) as store:
        yield store.keys


def allowed(deployment, key):
    """The calls that get past the guard."""
    names = set()
    with deployment.client_with(key) as client:
        for name, arguments in CALLS.items():
            try:
                getattr(client, name)(*arguments)
            except (UnauthenticatedError, PermissionDeniedError):
                continue
            except NotReadyError:
                pass
            names.add(name)
    return names


def services_at(channel, metadata=()):
    requests = iter([reflection_pb2.ServerReflectionRequest(list_services="")])
    (answer,) = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(requests, metadata=metadata)
    return {service.name for service in answer.list_services_response.service}


@pytest.mark.parametrize("way", [{}, {"split": True}, {"http": True}], ids=["one process", "four services", "HTTP"])
def test_each_scope_allows_its_methods_and_no_others(settings, keys, way):
    made = {scope: keys.create(scope)[1] for scope in Scope}
    with Deployment(settings, **way) as deployment:
        assert allowed(deployment, made[Scope.READ]) == {*READS}
        assert allowed(deployment, made[Scope.WRITE]) == {*READS, *WRITES}
        assert allowed(deployment, made[Scope.ADMIN]) == {*CALLS}
        assert not allowed(deployment, None)
        assert not allowed(deployment, made[Scope.ADMIN][:-1])
        with (
            deployment.client_with(made[Scope.READ]) as client,
            pytest.raises(PermissionDeniedError, match="--scope admin"),
        ):
            client.delete_user("u")


def test_the_first_key_closes_a_running_server_and_revoking_the_last_does_not_open_it(settings, keys):
    with Deployment(settings) as deployment:
        assert allowed(deployment, None) == {*CALLS}
        record, key = keys.create(Scope.ADMIN)
        eventually(lambda: not allowed(deployment, None))
        assert allowed(deployment, key) == {*CALLS}
        keys.revoke(record.id)
        eventually(lambda: not allowed(deployment, key))
    with Deployment(settings) as restarted:
        assert not allowed(restarted, None)


def test_health_needs_no_key_and_reflection_does(settings, keys):
    keys.create(Scope.READ)
    with Deployment(settings) as deployment, grpc.insecure_channel(deployment.address) as channel:
        assert is_serving(channel, "", PATIENCE_SECONDS)
        with pytest.raises(grpc.RpcError) as raised:
            services_at(channel)
        assert raised.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_every_service_has_reflection_and_is_healthy_on_an_empty_store(settings):
    with Deployment(settings, split=True) as deployment:
        bearer = [("authorization", f"Bearer {(settings.home / SECRET_FILE).read_text()}")]
        for worker in deployment.workers.values():
            with grpc.insecure_channel(worker.address) as channel:
                name = worker.endpoint.service.name
                assert {name, "grpc.health.v1.Health"} <= services_at(channel, bearer)
                assert is_serving(channel, "", PATIENCE_SECONDS)
                assert is_serving(channel, name, PATIENCE_SECONDS)


def test_keys_that_could_not_be_read_for_long_admit_nobody(settings, monkeypatch):
    with Store.open(settings) as store:
        headers = {"authorization": f"bearer {store.keys.create(Scope.READ)[1]}"}
        guard = access.KeyGuard(store, exposed=True)
    guard.check(headers, Scope.READ)
    monkeypatch.setattr(access, "STALE_KEYS_SECONDS", -1)
    with pytest.raises(UnavailableError):
        guard.check(headers, Scope.READ)


@pytest.mark.parametrize(
    ("host", "exposed"), [("127.0.0.1", False), ("localhost", False), ("::1", False), ("0.0.0.0", True), ("::", True)]
)
def test_only_loopback_counts_as_private(host, exposed):
    assert Listener.at(host, 0).exposed == exposed


def test_every_listener_is_on_loopback_by_default(settings):
    assert not plan_for("all", settings, 0).listener.exposed
    assert not Listener.at(settings.serving.metrics_host, 0).exposed


def test_an_exposed_gateway_needs_a_key_or_leave_to_be_insecure(settings, keys):
    def start(settings):
        Worker(WorkerPlan("all", settings, Exposed("127.0.0.1", 0))).close()

    with pytest.raises(InvalidInputError, match=r"shortlist keys create.*--insecure"):
        start(settings)
    start(settings.changed("serving", insecure=True))
    keys.create(Scope.READ)
    start(settings)


def test_the_want_of_a_key_is_found_before_anything_is_trained(settings, monkeypatch):
    monkeypatch.setattr(Listener, "exposed", True)
    with pytest.raises(InvalidInputError, match="shortlist keys create"):
        check_can_listen(settings, "127.0.0.1", 0)


@pytest.mark.parametrize("role", STAGE_ROLES)
def test_an_exposed_internal_service_needs_the_secret_even_if_insecure(settings, role):
    settings.make_home()
    with pytest.raises(InvalidInputError, match="SHORTLIST_SERVING__SECRET"):
        Worker(WorkerPlan(role, settings.changed("serving", insecure=True), Exposed("127.0.0.1", 0)))


def test_on_loopback_too_the_feature_service_answers_only_those_who_can_read_the_secret(settings):
    with Deployment(settings, split=True) as deployment:
        assert deployment.client.record_events(buying("u", ["a"])).recorded == 1
        service = features_pb2.DESCRIPTOR.services_by_name["Features"]
        with grpc.insecure_channel(deployment.workers["features"].address) as channel:
            calls = [
                channel.unary_unary(f"/{service.full_name}/{name}").future(b"") for name in service.methods_by_name
            ]
            assert {call.code() for call in calls} == {grpc.StatusCode.UNAUTHENTICATED}
    assert (settings.home / SECRET_FILE).stat().st_mode & 0o077 == 0


def test_services_that_start_together_agree_on_one_secret(settings):
    with ThreadPoolExecutor(8) as pool:
        (secret,) = set(pool.map(lambda _: shared_secret(settings, exposed=False).get_secret_value(), range(8)))
    assert len(secret) == 64


def test_a_home_that_cannot_hold_the_secret_is_one_sentence(settings):
    (settings.home / SECRET_FILE).mkdir(parents=True)
    with pytest.raises(InvalidInputError, match="SHORTLIST_SERVING__SECRET"):
        shared_secret(settings, exposed=False)


@pytest.mark.parametrize("target", ["ranking", "dns:ranking", "dns:///ranking", "dns://127.0.0.1:53/ranking"])
def test_the_probe_expects_the_services_name_in_the_certificate_and_calls_its_host(settings, tmp_path, target):
    settings.make_home()
    settings = settings.changed("serving", host="127.0.0.2", internal_tls=self_signed(tmp_path, "ranking"))
    with Worker(WorkerPlan("ranking", settings, Listener("127.0.0.2", 0))) as worker:
        address = f"{target}:{worker.address.rpartition(':')[2]}"
        assert probe.is_healthy("ranking", settings.changed("serving", ranking_address=address))


def test_a_short_secret_is_refused():
    with pytest.raises(ValidationError, match="openssl rand"):
        ServingSettings(secret="guessable")


def test_tls_holds_at_the_gateway_and_between_the_services(trained, tmp_path):
    outer, inner = self_signed(tmp_path, "outer.test"), self_signed(tmp_path, "inner.test")
    inner = inner.model_copy(update={"name": "inner.test"})
    with Deployment(trained, True, tls=outer, internal_tls=inner, secret=SecretStr("s" * 16)) as deployment:
        with Client(deployment.address, tls=outer.certificate, timeout=PATIENCE_SECONDS) as client:
            assert not client.recommend("toys-fan-1").degraded
        for tls in (False, inner.certificate):
            with Client(deployment.address, tls=tls) as client, pytest.raises(UnavailableError):
                client.recommend()
        with grpc.insecure_channel(deployment.workers["ranking"].address) as plain, pytest.raises(grpc.RpcError):
            is_serving(plain, "", PATIENCE_SECONDS)


def test_a_key_of_another_certificate_is_one_sentence(settings, tmp_path):
    tls = TlsSettings(certificate=self_signed(tmp_path, "a").certificate, key=self_signed(tmp_path, "b").key)
    with pytest.raises(InvalidInputError, match="is the key of"):
        Deployment(settings, tls=tls)
