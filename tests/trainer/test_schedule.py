"""`shortlist train --every`, as a real process."""

import subprocess
import sys
from dataclasses import replace

import pytest

from shortlist.bundle.manifest import Manifest
from shortlist.data.records import Event
from shortlist.errors import ShortlistError
from shortlist.settings import SETTINGS_FILE
from shortlist.store import Store
from tests.support.logs import START, planted_events, record
from tests.support.models import train_on
from tests.support.servers import PATIENCE_SECONDS, environment_of, eventually


def test_it_waits_survives_a_failure_skips_follows_the_settings_and_never_undoes_a_rollback(settings, tmp_path):
    log, events = tmp_path / "log", planted_events(users=20)
    command = [sys.executable, "-m", "shortlist_cli", "train", "--every", "0.2s", "--threads", "1"]

    def until(condition):
        return eventually(condition, PATIENCE_SECONDS)

    with (
        Store.open(settings) as store,
        log.open("w") as output,
        subprocess.Popen(command, env=environment_of(settings), stdout=output, stderr=output) as trainer,
    ):
        try:
            until(lambda: "no events yet" in log.read_text())
            store.record_events([Event("user", "item", "dislike", START)])
            until(lambda: "This round failed" in log.read_text())
            assert "the types to predict with --goal" in log.read_text()
            record(store, events)
            until(lambda: "skipping this round" in log.read_text())
            assert [model.version for model in store.models.registry().models] == [1]

            store.record_events([replace(events[0], user_id="second")])
            until(lambda: store.models.registry().active == 2)
            store.models.rollback()
            store.record_events([replace(events[0], user_id="third")])
            until(lambda: len(store.models.registry().models) == 3)
            assert store.models.registry().active == 1

            def write_settings(text):
                (tmp_path / "draft").write_text(text)
                (tmp_path / "draft").replace(settings.home / SETTINGS_FILE)

            def factors():
                manifests = [Manifest.parse(model.manifest) for model in store.models.registry().models]
                return [manifest.settings["lightfm"]["factors"] for manifest in manifests[3:]]

            write_settings("[lightfm]\nfactors = 8\n")
            until(lambda: factors() == [8])
            write_settings("[lightfm")
            until(lambda: "not valid TOML" in log.read_text())
            store.record_events([replace(events[0], user_id="fourth")])
            until(lambda: factors() == [8, 8])
            assert log.read_text().count("not valid TOML") == 1
        finally:
            trainer.terminate()
    assert trainer.returncode == 0


def test_two_trainers_never_run_on_one_store_at_once(any_settings):
    with (
        Store.open(any_settings) as store,
        store.models.training_lock(),
        pytest.raises(ShortlistError, match=r"(?i)another"),
    ):
        train_on(any_settings, planted_events(users=20))
