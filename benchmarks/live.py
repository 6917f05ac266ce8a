"""What live events are worth: a replay of the last horizon, and users who were withheld from training."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from benchmarks.rows import HEADER, Row
from benchmarks.workbench import facts, new_home, shortlist, split, task_options, test_users, trained
from shortlist.data.queries import ListQuery, Recommendations
from shortlist.data.records import Event
from shortlist.live import Replica
from shortlist.live.in_process import open_recommender
from shortlist.model.signals.visits import VISIT_PAUSE
from shortlist.settings import Settings
from shortlist.store import Store
from shortlist_trainer.metrics import K, normalised_average_precision
from tests.support.logs import record

_WITHHELD_SHARE = 0.25


def replay(name: str) -> Row:
    """Replay the last horizon, and score a list before each visit against its items that are new to the user."""
    events = _events(name)
    start = pd.Timestamp(facts(name)["cutoff"], tz="UTC") - pd.Timedelta(days=facts(name)["horizon_days"])
    settings, later = _train_on(name, events[events["timestamp"] < start]), events[events["timestamp"] >= start]
    pause = later.groupby("user_id")["timestamp"].diff() > pd.Timedelta(microseconds=VISIT_PAUSE)
    is_new = ~events.duplicated(["user_id", "item_id"])
    visits = [visit for _, visit in later.groupby(["user_id", pause.groupby(later["user_id"]).cumsum()], sort=False)]
    ground_truth = [{*visit["item_id"][is_new[visit.index]]} for visit in visits]
    frozen, live = _lists(settings, [visit["user_id"].iloc[0] for visit in visits]), []
    with Store.open(settings) as store, Replica(store, settings) as replica:
        recommender = replica.recommender()
        for visit in visits:
            replica.sync()
            live.append(recommender.recommend(ListQuery(visit["user_id"].iloc[0])))
            record(store, _records(visit))
    what = f"MNAP@20 over {sum(map(bool, ground_truth)):,} visits, `{name}`"
    return Row(what, _mnap(live, ground_truth), _mnap(frozen, ground_truth), "", "no events recorded")


def withheld(name: str) -> Row:
    events, users = _events(name), test_users(name)
    users = users[: int(_WITHHELD_SHARE * len(users))]
    is_withheld = events["user_id"].isin(users)
    settings = _train_on(name, events[~is_withheld])
    with Store.open(settings) as store:
        record(store, _records(events[is_withheld]))
    ground_truth = (
        pd.read_parquet(split(name) / "future.parquet").groupby("user_id")["item_id"].agg(set)[users].tolist()
    )
    live, known = (_mnap(_lists(home, users), ground_truth) for home in (settings, trained(name).settings))
    return Row(f"MNAP@20 of {len(users):,} withheld users, `{name}`", live, known, "", "trained on")


def _events(name: str) -> pd.DataFrame:
    return pd.read_parquet(split(name) / "events.parquet").sort_values("timestamp", kind="stable")


def _records(events: pd.DataFrame) -> Iterator[Event]:
    for row in events.itertuples():
        yield Event(row.user_id, row.item_id, row.event_type, row.timestamp.value // 1_000, row.value)


def _train_on(name: str, events: pd.DataFrame) -> Settings:
    settings = new_home()
    events.to_parquet(settings.home / "events.parquet", index=False)
    shortlist(
        settings, "import", "--events", settings.home / "events.parquet", "--items", split(name) / "items.parquet"
    )
    shortlist(settings, "train", *task_options(name))
    return settings


def _lists(settings: Settings, users: Sequence[str]) -> list[Recommendations]:
    with open_recommender(settings) as (_, recommender):
        batches = (users[first : first + 100] for first in range(0, len(users), 100))
        return [answer for batch in batches for answer in recommender.recommend_many(batch, ListQuery())]


def _mnap(answers: Sequence[Recommendations], ground_truth: Sequence[set[str]]) -> float:
    scored = [(answer.item_ids, relevant) for answer, relevant in zip(answers, ground_truth, strict=True) if relevant]
    hits = np.array([[item in relevant for item in items[:K]] for items, relevant in scored])
    return float(normalised_average_precision(hits, np.array([len(relevant) for _, relevant in scored])).mean())


def main() -> None:
    print(HEADER)
    for measure in replay, withheld:
        for name in "films", "retail-new":
            print(measure(name), flush=True)


if __name__ == "__main__":
    main()
