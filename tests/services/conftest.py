"""The shop is trained once on each database, and tests serve copies of it."""

import secrets
import shutil
from collections.abc import Callable, Iterator
from unittest.mock import patch

import psycopg
import pytest
from pydantic import SecretStr

from shortlist.client import Client
from shortlist.settings import SETTINGS_FILE, Settings, load_settings
from shortlist.store import Store
from tests.services import shop
from tests.support.servers import Deployment

CopyShop = Callable[[str], Settings]


def always_the_ranker(*_: object, **__: object) -> tuple[str, list[str]]:
    return "ranker", []


@pytest.fixture(scope="session")
def copy_shop(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> CopyShop:
    """Gives a new copy, on `sqlite` or `postgres`, with versions 1 and 2 of which 2 is active."""
    originals: dict[str, Settings] = {}

    def home_with(url: str | None) -> Settings:
        home = tmp_path_factory.mktemp("shop")
        (home / SETTINGS_FILE).write_text(shop.QUICK_TRAINING)
        return load_settings(home).model_copy(update={"database_url": url and SecretStr(url)})

    def train_original(url: str | None) -> Settings:
        from shortlist_trainer.training import train

        settings = home_with(url)
        # On so small a log a baseline may win by chance, and then the ranking service would never be called.
        with Store.open(settings) as store, patch("shortlist_trainer.fitting.choose_ordering", always_the_ranker):
            shop.stock(store)
            for _ in range(2):
                train(store, settings, force=True)
            assert store.models.registry().active == 2
        return settings

    def copy(database: str) -> Settings:
        cluster = request.getfixturevalue("postgres_cluster") if database == "postgres" else None
        if database not in originals:
            originals[database] = train_original(cluster and cluster.create_database())
        original, name = originals[database], f"copy_{secrets.token_hex(6)}"
        if cluster:
            template = original.database_url.get_secret_value().rpartition("/")[2]
            with psycopg.connect(cluster.url(), autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        settings = home_with(cluster and cluster.url(name))
        shutil.copytree(original.home, settings.home, dirs_exist_ok=True)
        return settings

    return copy


@pytest.fixture
def trained(copy_shop: CopyShop) -> Settings:
    """A copy on SQLite for this test alone."""
    return copy_shop("sqlite")


@pytest.fixture(
    scope="module", params=["one process-sqlite", "four services-sqlite", "four services-postgres", "HTTP-sqlite"]
)
def deployment(request: pytest.FixtureRequest, copy_shop: CopyShop) -> Iterator[Deployment]:
    """Shared by a module, so its tests write under ids of their own, and undo what they hide."""
    way, _, database = request.param.partition("-")
    with Deployment(copy_shop(database), split=way == "four services", http=way == "HTTP") as running:
        yield running


@pytest.fixture
def client(deployment: Deployment) -> Client:
    return deployment.client


@pytest.fixture(params=[False, True], ids=["one process", "four services"])
def split(request: pytest.FixtureRequest) -> bool:
    return request.param
