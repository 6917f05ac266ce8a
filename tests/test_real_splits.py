"""Quality on the real splits, by the commands that a user runs. `benchmarks/quality.py` has the exact figures."""

import json
import subprocess
import sys

import pytest

from tests.support.commands import run


@pytest.mark.slow
@pytest.mark.parametrize(("name", "floor"), [("films", 0.100), ("retail", 0.220), ("retail-new", 0.062)])
def test_the_default_settings_beat_the_floor(settings, test_data, tmp_path, name, floor):
    split, home, lists = test_data / name, ("--home", settings.home), tmp_path / "lists.parquet"
    facts = json.loads((split / "split.json").read_text())
    run("import", "--events", split / "events.parquet", "--items", split / "items.parquet", *home)
    repeats = "--repeats" if facts["repeats"] else "--no-repeats"
    run("train", "--goal", "all", "--horizon", f"{facts['horizon_days']}d", repeats, "--threads", 1, *home)
    run("export", "--users", split / "future.parquet", "--out", lists, *home)

    scored = subprocess.run(
        [sys.executable, test_data.parent / "bench/score.py", split, lists], capture_output=True, check=True
    )

    assert json.loads(scored.stdout)["mnap"] >= floor
