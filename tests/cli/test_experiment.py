import json
import shutil

import pyarrow.csv
import pyarrow.parquet
import pytest

from shortlist.data.queries import Recommendations
from shortlist.data.records import Event
from shortlist.data.times import DAY, wall_clock
from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.experiments.assignment import Assignment, arm_index
from shortlist.store import Store
from tests.support.commands import run
from tests.support.models import train_on


def experiment(settings, *arguments: object) -> str:
    return run("experiment", *arguments, "--home", settings.home)


def visit(settings, users: int) -> None:
    """Every second user buys from their list, and in the second arm one more item."""
    with Store.open(settings) as store:
        running, shown, events = store.models.registry().experiment, [], []
        for number in range(users):
            user, list_id = f"visitor-{number}", f"list-{number}"
            assigned = Assignment(running, arm_index(running, user), user, wall_clock(), 1)
            shown.append(assigned.impression(list_id, Recommendations(["tea", "jam"], [1, 0], 1, True)))
            bought = ["tea"] * (number % 2) + ["rye"] * assigned.arm_index
            events += [Event(user, item, "purchase", wall_clock(), recommendation_id=list_id) for item in bought]
        store.experiments.record(shown)
        store.record_events(events)


def test_an_experiment_is_started_watched_and_stopped(planted):
    assert "There has been none" in experiment(planted, "list")
    started = experiment(planted, "start", "trending", "1", "--name", "spring", "--split", "3,1", "--for", "7d")
    assert "trending (75%) against 1 (25%). Goal: " in started
    assert "too few users" in experiment(planted, "status")
    visit(planted, 400)

    running = json.loads(experiment(planted, "status", "--json"))
    stopped = experiment(planted, "stop")

    assert running["experiment"]["ends_at"] - running["experiment"]["started_at"] == 7 * DAY
    assert (running["running"], running["winner"], running["split_is_sound"]) == (True, None, True)
    assert running["arms"][1]["goal_events"]["difference"]["value"] == pytest.approx(1, abs=0.15)
    assert running["arms"][1]["conversion"]["mean"]["value"] == pytest.approx(0.5, abs=0.15)
    assert "Arm 1 wins" in stopped
    assert "stopped early" in stopped
    again = json.loads(experiment(planted, "start", "active", "active", "--goal", "Add To Cart", "--json"))
    assert ([arm["name"] for arm in again["arms"]], again["goal"]) == (["active", "active-2"], ["add_to_cart"])
    assert experiment(planted, "status", "spring") == stopped
    assert len(experiment(planted, "list").splitlines()) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("start active", "2 to 5 arms"),
        ("start active trendy", "'trendy' is not an arm.*trending"),
        ("start active 7", "no model version 7"),
        ("start active 1 --split 100", "does not fit the 2 arms"),
        ("start active 1 --split 1,0", "does not fit the 2 arms"),
        ("start active 1 --split 0.9,0.1", "as in 90,10"),
        ("start active 1 --goal purchace", "choose the goal from all, purchase"),
        ("start active 1 --for 91d", "at most 90d"),
        ("start active 1 --name a/b", "cannot name an experiment"),
        ("status", "There has been no experiment"),
        ("stop", "No experiment is running"),
    ],
)
def test_a_mistake_is_named_and_starts_nothing(planted, arguments, message):
    with pytest.raises((InvalidInputError, NotReadyError), match=message):
        experiment(planted, *arguments.split())

    assert experiment(planted, "list", "--json").strip() == "[]"


def test_a_damaged_version_cannot_be_an_arm(planted):
    shutil.rmtree(planted.bundles / "1")

    with pytest.raises(InvalidInputError, match="choose another version"):
        experiment(planted, "start", "trending", "1")


def test_a_visitors_dump_has_the_lists_that_they_were_shown(planted, tmp_path):
    experiment(planted, "start", "active", "trending", "--name", "spring", "--split", "1000,1")
    visit(planted, 2)

    for form in "parquet", "csv":
        run("dump", "--user", "visitor-0", "--out", tmp_path / "dump", "--format", form, "--home", planted.home)

    (row,) = pyarrow.parquet.read_table(tmp_path / "dump/impressions.parquet").to_pylist()
    assert (row["recommendation_id"], row["arm"], row["item_ids"]) == ("list-0", "active", ["tea", "jam"])
    assert "jam" in pyarrow.csv.read_csv(tmp_path / "dump/impressions.csv")["item_ids"][0].as_py()

    run("dump", "--user", "user-0-0", "--out", tmp_path / "dump", "--home", planted.home)
    assert not pyarrow.parquet.read_table(tmp_path / "dump/impressions.parquet").num_rows


def test_a_source_that_is_off_cannot_be_an_arm(planted):
    train_on(planted.changed("retrieval", quotas={"popular": 0}), force=True)

    with pytest.raises(InvalidInputError, match="popular off"):
        experiment(planted, "start", "active", "popular")
