"""Work loads, trained homes and peers' figures, each made once for a run."""

import json
import os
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

from shortlist.datasets.simulation import simulate_cinema
from shortlist.settings import Settings, load_settings
from tests.support.servers import environment_of

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("SHORTLIST_TEST_DATA") or ROOT.parent / "shared" / "data").absolute()
PEERS = DATA.parent / "bench"
KEPT = ROOT / "build" / "bench"
"""Simulated logs and the peers' environment stay here between runs."""

REAL_SPLITS = ("films", "retail", "retail-new", "games")
SIMULATED = {
    "tenth": (200_000, 10_000, 10_000),
    "medium": (2_000_000, 100_000, 10_000),
    "cinema": (9_600_000, 500_000, 10_200),
    "market": (10_000_000, 500_000, 1_000_000),
}
"""Events, users and items."""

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


def require_data() -> None:
    if not DATA.is_dir():
        sys.exit(f"Skipped: there are no data sets in {DATA}. Set SHORTLIST_TEST_DATA.")


def measure(command: Sequence[object], environment: dict[str, str] | None = None) -> Usage:
    """The wall time and peak memory of a command.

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
    """A folder in the layout of the real splits."""
    if name in REAL_SPLITS:
        return DATA / name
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
    """Known users who came back, as those who ask for lists do."""
    return (
        pd.read_parquet(split(name) / "future.parquet")["user_id"]
        .drop_duplicates()
        .sample(frac=1, random_state=0)
        .tolist()
    )


def score(name: str, lists: Path) -> float:
    """MNAP@20, by the scorer that has none of the product's code."""
    return json.loads(measure([sys.executable, PEERS / "score.py", split(name), lists]).output)["mnap"]


def exported_score(settings: Settings, name: str) -> float:
    shortlist(settings, "export", "--users", split(name) / "future.parquet", "--out", settings.home / "lists.parquet")
    return score(name, settings.home / "lists.parquet")


@cache
def peer_python() -> Path:
    """RecTools needs an older numpy, and so an environment of its own."""
    folder = KEPT / "peer-env"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "-r", PEERS / "peer-requirements.txt"], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


@cache
def peer(name: str, model: str = "two-stage") -> dict[str, Any]:
    usage = measure([peer_python(), PEERS / "rectools_peer.py", split(name), model])
    return json.loads(usage.output.splitlines()[-1]) | {"peak_mib": usage.peak_mib}
