"""An experiment from end to end, on real servers."""

import shutil

import pytest

from shortlist import experiments
from shortlist.client import Client, Event
from shortlist.data.times import DAY, wall_clock
from shortlist.experiments.assignment import arm_index
from shortlist.store import Store
from shortlist_cli.load.plan import Plan
from shortlist_trainer.training import has_news
from tests.services.shop import ids, share_of
from tests.support.models import lists_for
from tests.support.servers import Deployment, ServeCommand, eventually

FANS = [f"books-fan-{number}" for number in range(30)]


def fans_in(experiment: experiments.Experiment, place: int) -> list[str]:
    return [fan for fan in FANS if arm_index(experiment, fan) == place]


@pytest.mark.parametrize(("split", "database"), [(False, "sqlite"), (True, "postgres")])
def test_each_arm_answers_its_users_and_their_events_join_their_lists(copy_shop, split, database):
    settings = copy_shop(database)
    with Store.open(settings) as store, Deployment(settings, split) as deployment:
        client = deployment.client
        assert client.recommend(FANS[0]).arm == ""
        experiment = experiments.start(store, ["active", "1", "trending"], name="trial")
        control, older, baseline = (fans_in(experiment, place)[0] for place in range(3))
        # Under an id that is then deleted, since the first lists may come while version 1 is loading.
        eventually(lambda: client.recommend(fans_in(experiment, 1)[1]).model_version == "1")
        client.delete_user(fans_in(experiment, 1)[1])

        lists = [client.recommend(user) for user in (control, older, baseline)]
        others = client.rerank(older, ["toys-0", "books-90"]), client.related_items(["toys-0"], user_id=older)

        assert [(one.experiment, one.arm, one.model_version, one.personalized) for one in lists] == [
            ("trial", "active", "2", True),
            ("trial", "1", "1", True),
            ("trial", "trending", "2", False),
        ]
        assert share_of("books", lists[2]) < 0.6 < share_of("books", lists[0])
        assert [(one.arm, one.model_version) for one in others] == [("1", "1")] * 2
        assert client.recommend().arm == ""
        with Plan(deployment.address, FANS).connect() as loadtest:
            assert (loadtest.recommend(older).arm, loadtest.rerank(older, ["toys-0"]).model_version) == ("", "2")
        bought = {"item_id": ids(lists[1])[0], "recommendation_id": lists[1].recommendation_id}
        client.record_events([Event(user_id=older, event_type="purchase", **bought)])
        eventually(lambda: len(store.experiments.impressions_of(older)) == 3)
        with store.database.reading() as connection:
            assert connection.exec_driver_sql("SELECT count(*) FROM impressions").scalar() == 5

        client.recommend(fans_in(experiment, 1)[2])
        experiments.stop(store)
        eventually(lambda: client.recommend(baseline).personalized)
        deployment.stop("gateway" if split else "all")

        arms = experiments.report(store).arms
        assert [(one.users, one.lists, one.fell_back) for one in arms] == [(1, 1, 0), (2, 4, 0), (1, 1, 0)]
        assert arms[1].conversion.mean.value == arms[1].goal_events.mean.value == 0.5


def test_a_list_that_fell_back_or_was_degraded_counts_for_the_assigned_arm(trained):
    with Store.open(trained) as store:
        experiment = experiments.start(store, ["2", "1"], name="trial")
        shutil.rmtree(trained.bundles / "1")
        with Deployment(trained, split=True) as deployment:
            fell_back = deployment.client.recommend(fans_in(experiment, 1)[0])
            deployment.stop("ranking")
            degraded = deployment.client.recommend(fans_in(experiment, 0)[0])
        report = experiments.report(store)

    assert (fell_back.arm, fell_back.model_version, degraded.arm, degraded.degraded) == ("1", "2", "2", True)
    assert [(one.users, one.fell_back, one.degraded) for one in report.arms] == [(1, 0, 1), (1, 1, 0)]
    assert "100% of the lists of arm 1 came from another version" in " ".join(report.warnings)


def test_a_tested_version_stays_loaded_when_it_is_neither_active_nor_previous(trained):
    with Store.open(trained) as store:
        shutil.copytree(trained.bundles / "2", trained.bundles / "3")
        manifest = store.models.registry().models[-1].manifest
        store.models.publish(store.models.reserve(), manifest, store.models.statistics(2), activate=True)
        experiment = experiments.start(store, ["active", "1"], name="trial")

    with Deployment(trained) as deployment:
        assert [deployment.client.recommend(fans_in(experiment, place)[0]).model_version for place in (0, 1)] == [
            "3",
            "1",
        ]


def test_an_export_takes_no_part(trained):
    usual = lists_for(trained, FANS)
    with Store.open(trained) as store:
        experiments.start(store, ["popular", "trending"])

        assert lists_for(trained, FANS) == usual
        assert [one.lists for one in experiments.report(store).arms] == [0, 0]


def test_a_server_removes_expired_impressions_by_itself(trained, monkeypatch):
    monkeypatch.setattr("shortlist_services.launcher.worker.EXPIRY_SECONDS", 0.05)
    with Store.open(trained) as store, Deployment(trained) as deployment:
        experiments.start(store, ["active", "trending"], keep=DAY)
        eventually(lambda: deployment.client.recommend(FANS[0]).arm and store.experiments.impressions_of(FANS[0]))

        monkeypatch.setattr("shortlist.experiments.reports.wall_clock", lambda: wall_clock() + 16 * DAY)

        eventually(lambda: not store.experiments.impressions_of(FANS[0]))
        assert sum(one.users for one in experiments.report(store).arms) == 1


def test_sigterm_stores_the_last_impressions_which_give_the_trainer_nothing_to_do(trained):
    with Store.open(trained) as store:
        experiments.start(store, ["active", "trending"])
        with ServeCommand(trained, "--port", 0) as serve, Client(serve.address, timeout=60) as client:
            last = client.recommend("a stranger")

        assert [one.recommendation_id for one in store.experiments.impressions_of("a stranger")] == [
            last.recommendation_id
        ]
        assert not has_news(store)
