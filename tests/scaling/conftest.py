"""One S3 server for all these tests."""

import secrets
import shutil
from collections.abc import Iterator

import pytest

from tests.conftest import skip_unless_strict
from tests.support.seaweed import BUCKET, Seaweed


@pytest.fixture(scope="session")
def seaweed() -> Iterator[Seaweed]:
    if not shutil.which("weed"):
        skip_unless_strict("SeaweedFS is not installed: get seaweedfs from conda-forge.")
    server = Seaweed()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.variables.items():
            if not name.startswith("SHORTLIST_"):
                patch.setenv(name, value)
        with server:
            yield server


@pytest.fixture
def bucket(seaweed: Seaweed, monkeypatch: pytest.MonkeyPatch) -> str:
    """The address of an empty folder. Settings that are loaded from now on have its server's keys."""
    for name, value in seaweed.variables.items():
        monkeypatch.setenv(name, value)
    return f"s3://{BUCKET}/{secrets.token_hex(4)}"
