"""The planted log as frames, and a model of it."""

import pytest

import shortlist
from tests.api.frames import QUICK, planted_frames


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """Tests must leave its home as it is."""
    events, items = planted_frames()
    home = tmp_path_factory.mktemp("api") / "shop"
    with shortlist.fit(events, items=items, home=home, goal="purchase", horizon="7d", settings=QUICK) as fitted:
        yield fitted
