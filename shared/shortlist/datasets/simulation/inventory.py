"""The simulated items: where they stand, when they came out, and how much attention they draw on each day."""

from dataclasses import dataclass

import numpy as np

from shortlist.numeric.arrays import Array, Doubles, Floats

NEW_SHARE = 0.25
"""The share of the items that come out while the log runs."""
BACK_CATALOGUE_DAYS = 15 * 365
APPEAL_SPREAD = 1.4
"""Sigma of a log-normal, which gives a tenth of the items about half of the attention before any trend."""
LAUNCH_LIFT = 5.0
"""How many times its lasting attention a typical item gains on the day that it comes out."""
LAUNCH_DAYS = (5, 30)
REVIVED_SHARE = 0.1
"""The share of the items that have a second wave of attention at some time."""
REVIVAL_LIFT = 4.0
REVIVAL_DAYS = (3, 15)


@dataclass(frozen=True)
class Wave:
    """For each item, a rise in attention around one day."""

    day: Floats
    lift: Floats
    days: Floats

    def on(self, day: int) -> Floats:
        # The cap keeps exp() out of the subnormal numbers, where it is many times slower.
        distance = np.minimum(np.abs(day - self.day) / self.days, 30)
        lift: Floats = self.lift * np.exp(-distance)
        return lift


@dataclass(frozen=True)
class Inventory:
    """An entry for each item, in the order of `spots`. Days count from the start of the log."""

    spots: Doubles
    appeal: Floats
    launch: Wave
    revival: Wave

    def __len__(self) -> int:
        return len(self.spots)

    @property
    def release_days(self) -> Array:
        return self.launch.day.astype(np.int64)

    def sections(self, count: int, rng: np.random.Generator, blur: float = 0.0) -> Array:
        """Return which of `count` equal stretches each item is filed under, off by about `blur` stretches."""
        places = self.spots * count + rng.normal(0, blur, len(self))
        sections: Array = np.clip(places, 0, count - 1).astype(np.int64)
        return sections

    def pick(self, days: Array, spots: Doubles, reaches: Doubles, rng: np.random.Generator) -> Array:
        """Return an item in reach of each look along the shelf, drawn by its attention that day; -1 for none."""
        picked = np.full(len(days), -1, dtype=np.int32)
        by_day = np.argsort(days, kind="stable")
        for looks in np.split(by_day, np.flatnonzero(np.diff(days[by_day])) + 1):
            # In shelf order, the searches of a large catalogue stay in the processor's cache.
            looks = looks[np.argsort(spots[looks], kind="stable")]
            picked[looks] = self._pick_on(int(days[looks[0]]), spots[looks], reaches[looks], rng)
        return picked

    def _pick_on(self, day: int, spots: Doubles, reaches: Doubles, rng: np.random.Generator) -> Array:
        attention = self.appeal * (1 + self.launch.on(day) + self.revival.on(day)) * (self.launch.day <= day)
        running = np.concatenate([[0], np.cumsum(attention, dtype=np.float64)])
        low, high = (running[np.searchsorted(self.spots, edge)] for edge in (spots - reaches, spots + reaches))
        targets = low + rng.random(len(spots)) * (high - low)
        return np.where(targets < high, np.searchsorted(running, targets, side="right") - 1, -1)


def stock_shelf(items: int, days: int, rng: np.random.Generator) -> Inventory:
    release_days = -np.ceil(BACK_CATALOGUE_DAYS * rng.random(items) ** 2)
    new = rng.choice(items, int(items * NEW_SHARE), replace=False)
    release_days[new] = rng.integers(0, days, len(new))
    revived = rng.random(items) < REVIVED_SHARE
    return Inventory(
        spots=np.sort(rng.random(items)),
        appeal=rng.lognormal(0, APPEAL_SPREAD, items).astype(np.float32),
        launch=_wave(release_days, np.full(items, LAUNCH_LIFT), LAUNCH_DAYS, rng),
        revival=_wave(rng.uniform(0, days, items), REVIVAL_LIFT * revived, REVIVAL_DAYS, rng),
    )


def _wave(day: Array, usual_lift: Array, days: tuple[int, int], rng: np.random.Generator) -> Wave:
    lift = usual_lift * rng.lognormal(0, 0.6, len(day))
    return Wave(day.astype(np.float32), lift.astype(np.float32), rng.uniform(*days, len(day)).astype(np.float32))
