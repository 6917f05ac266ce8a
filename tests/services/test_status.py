"""`shortlist status`."""

from typer.testing import CliRunner

from shortlist_cli.main import app
from shortlist_services.runtime.listening import Listener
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
