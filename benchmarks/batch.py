"""Import, training and export, as whole commands."""

import json
import sys
from collections.abc import Iterator

import pandas as pd

from benchmarks.rows import Row
from benchmarks.workbench import (
    SCRATCH,
    exported_score,
    measure,
    new_home,
    peer,
    shortlist,
    split,
    task_options,
    test_users,
    trained,
)
from tests.support.postgres import PostgresCluster

_PANDAS = "import sys, pandas, sqlalchemy; "
_PANDAS += "pandas.read_csv(sys.argv[1]).to_sql('events', sqlalchemy.create_engine(sys.argv[2]), index=False)"
_MAX_MIB = 6 * 1024


def importing(name: str) -> Iterator[Row]:
    path = SCRATCH / f"{name}.csv"
    pd.read_parquet(split(name) / "events.parquet").to_csv(path, index=False)
    ours = shortlist(new_home(), "import", "--events", path)
    theirs = measure([sys.executable, "-c", _PANDAS, path, f"sqlite:///{SCRATCH}/{name}.db"])
    yield Row(f"`import` of a CSV file into SQLite, {name}", ours.seconds, theirs.seconds, "s", "pandas", at_most=2)
    with PostgresCluster(durable=True) as cluster:
        ours = shortlist(new_home(cluster.create_database()), "import", "--events", path)
        url = "postgresql+psycopg://" + cluster.create_database().partition("://")[2]
        theirs = measure([sys.executable, "-c", _PANDAS, path, url])
    yield Row(
        f"`import` of a CSV file into PostgreSQL, {name}", ours.seconds, theirs.seconds, "s", "pandas", at_most=0.5
    )


def against_rectools(name: str) -> Iterator[Row]:
    (settings, *steps), theirs = trained(name), peer(name)
    what, judged = f"`import` and `train`, {name}", name == "medium"
    yield Row(
        what,
        sum(step.seconds for step in steps),
        theirs["fit_s"],
        "s",
        "RecTools' fit",
        at_most=0.5 if judged else None,
    )
    yield Row(
        what, max(step.peak_mib for step in steps), theirs["peak_mib"], "MiB", "RecTools", at_most=1 if judged else None
    )
    yield Row(f"MNAP@20, {name}", exported_score(settings, name), theirs["mnap"], "", "RecTools", at_least=1)


def exporting(name: str) -> Iterator[Row]:
    settings, out = trained(name).settings, SCRATCH / "lists.parquet"
    few = shortlist(settings, "export", "--out", out, "--users", split(name) / "future.parquet")
    everyone = shortlist(settings, "export", "--out", out, "--json")
    users = json.loads(everyone.output)["users"]
    what, theirs = f"`export` of {users:,} users, {name}", peer(name)["batch_users_per_s"]
    yield Row(f"{what}, start-up included", users / everyone.seconds, theirs, "/s", "RecTools", at_least=4)
    yield Row(what, everyone.peak_mib, few.peak_mib, "MiB", f"{len(test_users(name)):,} users", at_most=1.2)


def growth(small: str, large: str) -> Iterator[Row]:
    for command, step in ("import", "importing"), ("train", "training"):
        before, after = (getattr(trained(name), step) for name in (small, large))
        what = f"`{command}` of ten times the events, {large}"
        yield Row(what, after.seconds, before.seconds, "s", "a tenth", at_most=12)
        yield Row(what, after.peak_mib, before.peak_mib, "MiB", "a tenth", at_most=12)


def evaluating(name: str) -> Iterator[Row]:
    usage = shortlist(trained(name).settings, "evaluate", *task_options(name), "--report", SCRATCH / "report.html")
    yield Row(f"`evaluate --report`, {name}", usage.seconds, trained(name).training.seconds, "s", "`train`")


def at_scale(name: str) -> Iterator[Row]:
    _, importing, training = trained(name)
    result, plain = json.loads(training.output), peer(name, "lightfm")["fit_s"]
    mnap = result["quality"]["mnap"]
    best = max((ordering for ordering in mnap if ordering != "ranker"), key=mnap.get)
    yield Row(f"`import`, {name}", importing.seconds, plain, "s", "plain LightFM")
    yield Row(f"`train`, {name}", training.seconds, plain, "s", "plain LightFM", at_most=4 if name == "market" else 2)
    yield Row(f"`train`, {name}", training.peak_mib, _MAX_MIB, "MiB", "the limit", at_most=1)
    yield Row(f"held-out MNAP@20, {name}", mnap["ranker"], mnap[best], "", f"the best baseline ({best})", at_least=1)
