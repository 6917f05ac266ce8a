"""A stored home for each bundle format still gives the lists that it gave when it was written.

`python -m tests.bundle.test_formats` stores the one for the present format.
"""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

from shortlist.bundle.manifest import FORMAT_VERSION
from shortlist.settings import load_settings
from shortlist.store import Store
from shortlist_trainer.training import train
from tests.support.logs import planted_events, planted_items, planted_users, quick, record
from tests.support.models import lists_for, overlap

FORMATS = Path(__file__).with_name("formats")
USERS = [f"user-{user % 4}-{user}" for user in range(20)]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_bundle_gives_the_lists_that_it_gave(settings, version):
    shutil.unpack_archive(FORMATS / f"{version}.tar.xz", settings.home, filter="data")
    stored = json.loads((settings.home / "lists.json").read_text())
    # Another processor may round a near tie the other way.
    assert overlap(stored, lists_for(settings, USERS)) > 0.98


def store_the_present_format(home):
    settings = quick(load_settings(home)).changed("lightfm", factors=4).changed("ranker", trees=5)
    with Store.open(settings) as store:
        store.upsert_items(planted_items())
        store.upsert_users(planted_users(120))
        record(store, planted_events(120, each=12))
        manifest = train(store, settings.changed("retrieval", neighbours=10)).manifest
    assert manifest.ranker.ordering == "ranker"
    (home / "lists.json").write_text(json.dumps(lists_for(settings, USERS)))
    shutil.make_archive(str(FORMATS / str(FORMAT_VERSION)), "xztar", home)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        store_the_present_format(Path(folder) / "home")
