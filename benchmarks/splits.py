"""Build the real splits from their public logs, which are downloaded unless a local copy is named."""

import argparse
import json
import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.public_logs import MOVIETWEETINGS, ONLINE_RETAIL, LogTables, PublicLog, checked_files, download

ROOT = Path(__file__).parents[1]
BUILT_SPLITS = ROOT / "build" / "splits"
DOWNLOADS = ROOT / "build" / "downloads"
SHARED_DATA = Path(os.environ.get("SHORTLIST_TEST_DATA") or ROOT.parent / "shared" / "data").absolute()
"""A folder of ready splits outside the repository, which may not exist."""


class SplitSpec(NamedTuple):
    log: PublicLog
    cutoff: str
    horizon_days: int
    repeats: bool


SPLITS = {
    "films": SplitSpec(MOVIETWEETINGS, "2013-08-19", horizon_days=14, repeats=False),
    "retail": SplitSpec(ONLINE_RETAIL, "2011-11-10", horizon_days=30, repeats=True),
    "retail-new": SplitSpec(ONLINE_RETAIL, "2011-11-10", horizon_days=30, repeats=False),
}


def find_split(name: str) -> Path | None:
    """Return the folder of a split, if it is among the ready ones or has been built."""
    folders = SHARED_DATA / name, BUILT_SPLITS / name
    return next((folder for folder in folders if (folder / "split.json").is_file()), None)


def write_split(spec: SplitSpec, tables: LogTables, folder: Path) -> dict[str, object]:
    """Write the events before the cutoff, the items and the ground truth, and return what `split.json` holds.

    The ground truth is the distinct items that known users took within the horizon. Without `repeats`, those that a
    user had before the cutoff are left out.
    """
    events = tables.events.sort_values("timestamp", kind="stable")
    cutoff, pair = pd.Timestamp(spec.cutoff, tz="UTC"), ["user_id", "item_id"]
    past = events[events["timestamp"] < cutoff]
    in_horizon = events["timestamp"].between(cutoff, cutoff + pd.Timedelta(days=spec.horizon_days), inclusive="left")
    ground_truth = events.loc[in_horizon & events["user_id"].isin(past["user_id"]), pair].drop_duplicates()
    if not spec.repeats:
        is_repeat = pd.MultiIndex.from_frame(ground_truth).isin(pd.MultiIndex.from_frame(past[pair]))
        ground_truth = ground_truth[~is_repeat]

    folder.mkdir(parents=True, exist_ok=True)
    for name, table in {"events": past, "items": tables.items, "future": ground_truth}.items():
        table.to_parquet(folder / f"{name}.parquet", index=False)
    facts = {
        "cutoff": spec.cutoff,
        "horizon_days": spec.horizon_days,
        "repeats": spec.repeats,
        "events": len(past),
        "users": past["user_id"].nunique(),
        "items": past["item_id"].nunique(),
        "test_users": ground_truth["user_id"].nunique(),
    }
    # This file comes last, because `find_split` takes it for the sign of a whole split.
    (folder / "split.json").write_text(json.dumps(facts, indent=2) + "\n")
    return facts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SPLIT", help=f"default: {', '.join(SPLITS)}")
    for log in MOVIETWEETINGS, ONLINE_RETAIL:
        about = f"a clone of its repository, or the folder {log.folder} of one"
        parser.add_argument(f"--{log.name}", dest=log.name, type=Path, metavar="DIR", help=about)
    parser.add_argument("--out", type=Path, default=BUILT_SPLITS, metavar="DIR", help="default: build/splits")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in SPLITS]:
        parser.error(f"`{unknown[0]}` cannot be built: choose from {', '.join(SPLITS)}.")

    tables: dict[PublicLog, LogTables] = {}
    for name in options.names or SPLITS:
        log = SPLITS[name].log
        if log not in tables:
            folder = getattr(options, log.name) or download(log, DOWNLOADS)
            tables[log] = log.read(checked_files(log, folder))
        facts = write_split(SPLITS[name], tables[log], options.out / name)
        print(f"{options.out / name}: {facts['events']:,} events, {facts['test_users']:,} test users", flush=True)


if __name__ == "__main__":
    main()
