"""Import, training and export, as whole commands."""

import json
import sys
from collections.abc import Iterator

import pandas as pd

from benchmarks.peers import beside_peer
from benchmarks.rows import Row
from benchmarks.workbench import (
    SCRATCH,
    exported_scores,
    measure,
    new_home,
    shortlist,
    split,
    task_options,
    test_users,
    trained,
)
from tests.support.postgres import PostgresCluster

_PANDAS = "import sys, pandas, sqlalchemy; "
_PANDAS += "pandas.read_csv(sys.argv[1]).to_sql('events', sqlalchemy.create_engine(sys.argv[2]), index=False)"


def importing(name: str) -> Iterator[Row]:
    path = SCRATCH / f"{name}.csv"
    pd.read_parquet(split(name) / "events.parquet").to_csv(path, index=False)
    ours = shortlist(new_home(), "import", "--events", path)
    theirs = measure([sys.executable, "-c", _PANDAS, path, f"sqlite:///{SCRATCH}/{name}.db"])
    yield Row(f"`import` of a CSV file into SQLite, {name}", ours.seconds, theirs.seconds, "s", "pandas")
    with PostgresCluster(durable=True) as cluster:
        ours = shortlist(new_home(cluster.create_database()), "import", "--events", path)
        url = "postgresql+psycopg://" + cluster.create_database().partition("://")[2]
        theirs = measure([sys.executable, "-c", _PANDAS, path, url])
    yield Row(f"`import` of a CSV file into PostgreSQL, {name}", ours.seconds, theirs.seconds, "s", "pandas")


def against_rectools(name: str) -> Iterator[Row]:
    settings, *steps = trained(name)
    what = f"`import` and `train`, {name}"
    yield beside_peer(what, sum(step.seconds for step in steps), "s", name, "fit_s")
    yield beside_peer(what, max(step.peak_mib for step in steps), "MiB", name, "peak_mib")
    yield beside_peer(f"MNAP@20, {name}", exported_scores(settings, name).mnap, "", name, "mnap")


def exporting(name: str) -> Iterator[Row]:
    settings, out = trained(name).settings, SCRATCH / "lists.parquet"
    few = shortlist(settings, "export", "--out", out, "--users", split(name) / "future.parquet")
    everyone = shortlist(settings, "export", "--out", out, "--json")
    users = json.loads(everyone.output)["users"]
    what = f"`export` of {users:,} users, {name}"
    yield beside_peer(f"{what}, start-up included", users / everyone.seconds, "/s", name, "batch_users_per_s")
    yield Row(what, everyone.peak_mib, few.peak_mib, "MiB", f"{len(test_users(name)):,} users")


def growth(small: str, large: str) -> Iterator[Row]:
    for command, step in ("import", "importing"), ("train", "training"):
        before, after = (getattr(trained(name), step) for name in (small, large))
        what = f"`{command}` of ten times the events, {large}"
        yield Row(what, after.seconds, before.seconds, "s", "a tenth")
        yield Row(what, after.peak_mib, before.peak_mib, "MiB", "a tenth")


def evaluating(name: str) -> Iterator[Row]:
    usage = shortlist(trained(name).settings, "evaluate", *task_options(name), "--report", SCRATCH / "report.html")
    yield Row(f"`evaluate --report`, {name}", usage.seconds, trained(name).training.seconds, "s", "`train`")


def at_scale(name: str) -> Iterator[Row]:
    _, importing, training = trained(name)
    mnap = json.loads(training.output)["quality"]["mnap"]
    best = max((ordering for ordering in mnap if ordering != "ranker"), key=mnap.get)
    yield beside_peer(f"`import`, {name}", importing.seconds, "s", name, "fit_s", model="lightfm")
    yield beside_peer(f"`train`, {name}", training.seconds, "s", name, "fit_s", model="lightfm")
    yield beside_peer(f"`train`, {name}", training.peak_mib, "MiB", name, "peak_mib", model="lightfm")
    yield Row(f"held-out MNAP@20, {name}", mnap["ranker"], mnap[best], "", f"the best baseline ({best})")
