"""`shortlist status`."""

import shutil

import grpc
from pydantic import SecretStr
from typer.testing import CliRunner

from shortlist.client import Item
from shortlist.data.records import ItemChange
from shortlist.store import Store
from shortlist_cli.main import app
from shortlist_services.health.checks import check_store
from shortlist_services.listening import Listener
from shortlist_services.plan import READINESS
from shortlist_services.runtime.upstream import is_serving
from tests.support.bundles import republish
from tests.support.http import session
from tests.support.servers import Deployment, eventually


def status(settings, address):
    """The exit code, and the line of each part."""
    result = CliRunner().invoke(app, ["status", "--home", str(settings.home), "--address", address])
    return result.exit_code, {line.split()[1]: line for line in result.stdout.splitlines()}


def wrong(lines):
    return {part for part, line in lines.items() if line.startswith("WRONG")}


def test_a_sound_deployment_shows_its_model_and_quality(trained, split):
    with Deployment(trained, split) as deployment:
        code, lines = status(trained, deployment.address)
    assert code == 0
    assert list(lines) == ["store", "keys", "model", "gateway", "candidates", "features", "ranking"]
    assert "400 users" in lines["store"]
    assert "Version 2" in lines["model"]
    assert "MNAP@20" in lines["model"]


def test_a_wrong_home_is_reported_and_not_created(settings):
    with Listener("127.0.0.1", 0).held() as closed:
        code, lines = status(settings, closed.address)
    assert (code, wrong(lines)) == (1, {"store", "gateway"})
    assert "shortlist serve" in lines["gateway"]
    assert not settings.home.exists()


def test_an_empty_store_says_to_import_and_train(settings):
    with Deployment(settings) as deployment:
        code, lines = status(settings, deployment.address)
    assert (code, wrong(lines)) == (1, {"store", "model"})
    assert "shortlist import" in lines["store"]
    assert "shortlist train" in lines["model"]


def test_a_stopped_service_is_named(trained):
    with Deployment(trained, split=True) as deployment:
        deployment.stop("candidates")
        eventually(lambda: wrong(status(trained, deployment.address)[1]) == {"candidates"})


def test_a_damaged_bundle_is_named_while_the_previous_version_serves(trained, split):
    for path in (trained.bundles / "2").glob("*.npy"):
        path.write_bytes(b"damaged")
    with Deployment(trained, split) as deployment:
        assert deployment.client.recommend("toys-fan-1").model_version == "1"
        code, lines = status(trained, deployment.address)
    assert (code, wrong(lines)) == (1, {"model"})
    assert "checksum" in lines["model"]


def test_a_version_that_was_held_back_is_wrong_and_is_a_metric_until_it_is_overruled(trained):
    with Store.open(trained) as store, Deployment(trained, metrics_port=0) as deployment:

        def gauge():
            registry = deployment.gateway.telemetry.metrics.registry
            return registry.get_sample_value("shortlist_model_held_back_version", {"service": "gateway"})

        republish(store, activate=False, held_back="it lost its ranker")
        code, lines = status(trained, deployment.address)
        assert (code, wrong(lines)) == (1, {"gate"})
        assert "Version 3 was held back: it lost its ranker" in lines["gate"]
        eventually(lambda: gauge() == 3)
        store.models.activate(3)
        assert status(trained, deployment.address)[0] == 0
        eventually(lambda: gauge() == 0)


def test_a_full_disk_and_hidden_items_fail_health_but_the_way_stays_open_for_an_upsert(trained, monkeypatch):
    with Store.open(trained) as store, Deployment(trained, http=True) as deployment, session(deployment.url) as web:
        with monkeypatch.context() as patch:
            full = shutil.disk_usage(trained.home)._replace(free=0)
            patch.setattr(shutil, "disk_usage", lambda _: full)
            assert [web.get(path).status_code for path in ("/healthz", "/readyz")] == [503, 503]
            eventually(lambda: wrong(status(trained, deployment.address)[1]) == {"disk", "gateway"})

        store.upsert_items([ItemChange(item_id, hidden=True) for rows in store.items() for item_id in rows.ids])
        eventually(lambda: wrong(status(trained, deployment.address)[1]) == {"items"})
        assert "No item can be recommended" in web.get("/").text
        assert not deployment.client.recommend("toys-fan-1").items
        metrics = deployment.gateway.telemetry.metrics.registry
        assert metrics.get_sample_value("shortlist_empty_lists_total", {"service": "gateway"}) == 1
        assert [web.get(path).status_code for path in ("/healthz", "/readyz")] == [503, 200]
        assert "No item can be recommended" in web.get("/healthz").text
        with grpc.insecure_channel(deployment.address) as channel:
            eventually(lambda: [is_serving(channel, name, 5) for name in ("", READINESS)] == [False, True])
        deployment.client.upsert_items([Item(item_id="toys-0", hidden=False)])
        eventually(lambda: web.get("/healthz").status_code == 200)


def test_a_postgres_that_takes_no_writes_is_named(settings, postgres_url):
    Store.open(settings.model_copy(update={"database_url": SecretStr(postgres_url)})).close()
    read_only = SecretStr(f"{postgres_url}?options=-c%20default_transaction_read_only%3Don")
    assert "is read-only" in next(check_store(settings.model_copy(update={"database_url": read_only}))).finding
