"""A finished simulation, and the files that it is written to."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shortlist.data.times import DAY, to_datetime
from shortlist.datasets.simulation.audience import AGE_GROUPS, REGIONS, Audience
from shortlist.datasets.simulation.events import TIMESTAMP
from shortlist.errors import InvalidInputError

_PAIR = ["user_id", "item_id"]
_LABEL = {"origin": "Simulated by Shortlist. No row describes a real person or product."}


@dataclass(frozen=True)
class Simulation:
    """Three tables that `shortlist import` reads as they are. The events are in time order."""

    events: pa.Table
    items: pa.Table
    users: pa.Table

    def write(self, folder: Path) -> None:
        """Write `events.parquet`, `items.parquet` and `users.parquet`."""
        _write(folder, events=self.events, items=self.items, users=self.users)

    def write_split(self, folder: Path, horizon_days: int, repeats: bool) -> None:
        """Write all but the last days, and as `future.parquet` the items that known users touched in those days."""
        times = self.events["timestamp"]
        cutoff = (times[-1].value // DAY + 1 - horizon_days) * DAY
        earlier = pc.sum(pc.less(times, pa.scalar(cutoff, TIMESTAMP))).as_py()
        if not 0 < earlier < len(times):
            raise InvalidInputError(
                f"A horizon of {horizon_days} days does not split this log", "choose one within it."
            )
        past = self.events.slice(0, earlier)
        future = _answers(past, self.events.slice(earlier), repeats)
        _write(folder, events=past, items=self.items, users=self.users, future=future)
        split = {
            "simulated": True,
            "cutoff": to_datetime(cutoff).date().isoformat(),
            "horizon_days": horizon_days,
            "repeats": repeats,
            "events": len(past),
            "users": pc.count_distinct(past["user_id"]).as_py(),
            "items": pc.count_distinct(past["item_id"]).as_py(),
            "test_users": pc.count_distinct(future["user_id"]).as_py(),
        }
        (folder / "split.json").write_text(json.dumps(split, indent=2) + "\n")


def shuffled_ids(prefix: str, count: int, rng: np.random.Generator) -> pa.Array:
    """Return ids whose numbers say nothing about what they name."""
    numbers = pa.array(rng.permutation(count) + 1).cast(pa.string())
    return pc.binary_join_element_wise(prefix, numbers, "-")


def user_table(audience: Audience, ids: pa.Array) -> pa.Table:
    regions, age_groups = pa.array(REGIONS).take(audience.regions), pa.array(AGE_GROUPS).take(audience.age_groups)
    return pa.table({"user_id": ids, "region": regions, "age_group": age_groups}).sort_by("user_id")


def _answers(past: pa.Table, later: pa.Table, repeats: bool) -> pa.Table:
    pairs = later.select(_PAIR).filter(pc.is_in(later["user_id"], pc.unique(past["user_id"])))
    pairs = pairs.group_by(_PAIR).aggregate([])
    if not repeats:
        # The table on the right is the one held in a hash table, and the pairs are far fewer than the past.
        pairs = past.select(_PAIR).join(pairs, _PAIR, join_type="right anti")
    return pairs.sort_by([(name, "ascending") for name in _PAIR])


def _write(folder: Path, **tables: pa.Table) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        pq.write_table(table.replace_schema_metadata(_LABEL), folder / f"{name}.parquet")
