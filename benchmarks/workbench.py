"""Splits and trained homes, each made once for a run."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pydantic import SecretStr

from benchmarks.scorer import ListScores, score_lists
from benchmarks.splits import BUILT_SPLITS, ROOT, SHARED_DATA, find_split
from shortlist.datasets.simulation import simulate_cinema
from shortlist.settings import Settings, load_settings
from tests.support.servers import environment_of

KEPT = ROOT / "build" / "bench"
"""Simulated logs and the peers' environment stay here between runs."""

REAL_SPLITS = ("films", "retail", "retail-new", "games", "baskets")
SIMULATED = {
    "tenth": (200_000, 10_000, 10_000),
    "medium": (2_000_000, 100_000, 10_000),
    "cinema": (9_600_000, 500_000, 10_200),
    "market": (10_000_000, 500_000, 1_000_000),
}
"""The numbers of events, users and items of each simulated split."""

_TEST_USERS = 5_000
_SCRATCH = tempfile.TemporaryDirectory(prefix="shortlist-bench-")
SCRATCH = Path(_SCRATCH.name)


class Usage(NamedTuple):
    seconds: float
    peak_mib: float
    output: str


class Trained(NamedTuple):
    settings: Settings
    importing: Usage
    training: Usage


def chosen_splits(description: str | None) -> list[str]:
    """Return the splits that the command line names, or else every real one that is present."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar="SPLIT", help=f"default: those present of {', '.join(REAL_SPLITS)}")
    if names := parser.parse_args().names:
        for name in names:
            split(name)  # A wrong name should not wait for the trainings before it.
        return names
    present = [name for name in REAL_SPLITS if find_split(name)]
    if not present:
        sys.exit("There are no splits: build them with `python -m benchmarks.splits`.")
    if absent := [name for name in REAL_SPLITS if name not in present]:
        print(f"Skipped, because they are not present (see benchmarks/README.md): {', '.join(absent)}", file=sys.stderr)
    return present


def measure(command: Sequence[object], environment: dict[str, str] | None = None) -> Usage:
    """Run a command, and return its wall time and peak memory.

    A child's peak starts at its parent's, so a small process in between starts it and reports.
    """
    report = "import resource, subprocess, sys; code = subprocess.call(sys.argv[1:]); "
    report += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(code)"
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-S", "-c", report, *map(str, command)], env=environment, capture_output=True, text=True
    )
    seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    output, _, peak = done.stdout.rstrip().rpartition("\n")
    return Usage(seconds, int(peak) / 1024, output)


def shortlist(settings: Settings, *arguments: object, **variables: str) -> Usage:
    return measure([sys.executable, "-m", "shortlist_cli", *arguments], environment_of(settings, **variables))


def new_home(url: str | None = None) -> Settings:
    settings = load_settings(Path(tempfile.mkdtemp(dir=SCRATCH)))
    return settings.model_copy(update={"database_url": url and SecretStr(url)})


def copy_of(settings: Settings) -> Settings:
    copy = new_home()
    shutil.copytree(settings.home, copy.home, dirs_exist_ok=True)
    return copy


@cache
def split(name: str) -> Path:
    """Return the folder of a split. A simulated one is written on its first use."""
    if name not in SIMULATED:
        return find_split(name) or sys.exit(
            f"There is no split `{name}` in {SHARED_DATA} or {BUILT_SPLITS}: see benchmarks/README.md."
        )
    folder = KEPT / name
    if not (folder / "ready").exists():
        simulate_cinema(*SIMULATED[name]).write_split(folder, horizon_days=14, repeats=False)
        future = pd.read_parquet(folder / "future.parquet")
        users = future["user_id"].drop_duplicates().sample(frac=1, random_state=0)[:_TEST_USERS]
        future[future["user_id"].isin(users)].to_parquet(folder / "future.parquet")
        (folder / "ready").touch()
    return folder


def facts(name: str) -> dict[str, Any]:
    return json.loads((split(name) / "split.json").read_text())


def task_options(name: str) -> list[str]:
    repeats = "--repeats" if facts(name)["repeats"] else "--no-repeats"
    return ["--goal", "all", "--horizon", f"{facts(name)['horizon_days']}d", repeats]


def import_split(settings: Settings, name: str) -> Usage:
    tables = [table for table in ("events", "items", "users") if (split(name) / f"{table}.parquet").exists()]
    return shortlist(settings, "import", *(f"--{table}={split(name)}/{table}.parquet" for table in tables))


@cache
def trained(name: str, url: str | None = None) -> Trained:
    settings = new_home(url)
    return Trained(settings, import_split(settings, name), shortlist(settings, "train", *task_options(name), "--json"))


def test_users(name: str) -> list[str]:
    """Return the users of the ground truth, shuffled. Like those who ask for lists, they are returning users."""
    return (
        pd.read_parquet(split(name) / "future.parquet")["user_id"]
        .drop_duplicates()
        .sample(frac=1, random_state=0)
        .tolist()
    )


def score(name: str, lists: Path) -> ListScores:
    """Return the scores of a Parquet file of lists on a split."""
    return score_lists(pd.read_parquet(split(name) / "future.parquet"), pd.read_parquet(lists))


def exported_scores(settings: Settings, name: str) -> ListScores:
    """Export the active model's lists for a split's test users, and return their scores."""
    shortlist(settings, "export", "--users", split(name) / "future.parquet", "--out", settings.home / "lists.parquet")
    return score(name, settings.home / "lists.parquet")
