"""Fixtures for every test: a home folder, a store on each database, and the real data sets."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NoReturn

import pytest
from pydantic import SecretStr

from benchmarks.splits import SHARED_DATA, find_split
from shortlist.settings import Settings, load_settings
from shortlist.store import Store
from shortlist_trainer.training import train
from tests.support.logs import plant, quick
from tests.support.postgres import PostgresCluster, find_programs


def skip_unless_strict(reason: str) -> NoReturn:
    """Skip for want of a program, or fail under SHORTLIST_TEST_STRICT=1, so that CI cannot pass without it."""
    if os.environ.get("SHORTLIST_TEST_STRICT") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


def _clear_variables() -> None:
    for name in list(os.environ):
        if name.startswith("SHORTLIST_") and not name.startswith("SHORTLIST_TEST_"):
            del os.environ[name]


@pytest.fixture(autouse=True)
def _no_settings_from_the_environment() -> Iterator[None]:
    _clear_variables()
    yield
    _clear_variables()


def pytest_sessionstart() -> None:
    """Clear the settings early: fixtures of a wider scope come first, and must not reach a developer's own store."""
    _clear_variables()


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Put files with slow tests first, or one process would be left with them while the others idle."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture
def settings(tmp_path: Path) -> Settings:
    """A new home, on SQLite."""
    return load_settings(tmp_path / "home")


@pytest.fixture(scope="session")
def postgres_cluster() -> Iterator[PostgresCluster]:
    if find_programs() is None:
        skip_unless_strict("PostgreSQL is not installed: initdb is neither on the PATH nor in /usr/lib/postgresql.")
    with PostgresCluster() as cluster:
        yield cluster


@pytest.fixture
def postgres_url(postgres_cluster: PostgresCluster) -> Iterator[str]:
    """A new, empty database."""
    url = postgres_cluster.create_database()
    yield url
    postgres_cluster.drop_database(url)


@pytest.fixture(params=["sqlite", "postgres"])
def any_settings(request: pytest.FixtureRequest, settings: Settings) -> Settings:
    """A new home, on each database in turn."""
    if request.param == "sqlite":
        return settings
    return settings.model_copy(update={"database_url": SecretStr(request.getfixturevalue("postgres_url"))})


@pytest.fixture
def store(any_settings: Settings) -> Iterator[Store]:
    with Store.open(any_settings) as opened:
        yield opened


@pytest.fixture(scope="session")
def test_data() -> Path:
    """The folder of real data sets, which has `bench` and `samples` beside it.

    No clone has these, and no script can install them, so their absence skips a test even in a strict run.
    """
    for folder in SHARED_DATA, SHARED_DATA.parent / "bench", SHARED_DATA.parent / "samples":
        if not folder.is_dir():
            pytest.skip(f"This test needs {folder}, which is not part of the repository.")
    return SHARED_DATA


@pytest.fixture(scope="session")
def real_split() -> Callable[[str], Path]:
    """A function that returns the folder of a real split, or skips the test, even in a strict run."""

    def folder_of(name: str) -> Path:
        return find_split(name) or pytest.skip(f"There is no split `{name}`: see benchmarks/README.md.")

    return folder_of


@pytest.fixture(scope="session")
def _planted_home(tmp_path_factory: pytest.TempPathFactory) -> Path:
    settings = load_settings(tmp_path_factory.mktemp("planted") / "home")
    with Store.open(settings) as store:
        plant(store)
        train(store, quick(settings))
    return settings.home


@pytest.fixture
def planted(_planted_home: Path, settings: Settings) -> Settings:
    """A home with the planted log of `tests.support.logs`, and a model of it as version 1."""
    shutil.copytree(_planted_home, settings.home)
    return settings
