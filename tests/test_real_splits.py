"""Quality on the real splits, by the commands that a user runs. `benchmarks/quality.py` has the exact figures."""

import json

import pandas as pd
import pytest

from benchmarks.scorer import score_lists
from tests.support.commands import run


@pytest.mark.slow
@pytest.mark.parametrize(("name", "floor"), [("films", 0.100), ("retail", 0.220)])
def test_the_default_settings_beat_the_floor(settings, real_split, tmp_path, name, floor):
    split, home, lists = real_split(name), ("--home", settings.home), tmp_path / "lists.parquet"
    facts = json.loads((split / "split.json").read_text())
    run("import", "--events", split / "events.parquet", "--items", split / "items.parquet", *home)
    repeats = "--repeats" if facts["repeats"] else "--no-repeats"
    run("train", "--goal", "all", "--horizon", f"{facts['horizon_days']}d", repeats, "--threads", 1, *home)
    run("export", "--users", split / "future.parquet", "--out", lists, *home)

    assert score_lists(pd.read_parquet(split / "future.parquet"), pd.read_parquet(lists)).mnap >= floor
