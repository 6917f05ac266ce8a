"""The simulated users: who they are, when they visit, and what they pick."""

from dataclasses import dataclass

import numpy as np

from shortlist.data.times import DAY, HOUR, SECOND
from shortlist.datasets.simulation.inventory import Inventory
from shortlist.numeric.arrays import Array, Doubles, Flags, Times

REGIONS = ("north", "east", "south", "west", "centre")
AGE_GROUPS = ("18-24", "25-34", "35-49", "50-64", "65+")
DEVICES = ("phone", "tablet", "laptop", "tv")

FOUNDING_SHARE = 0.4
"""Of the users, those who are there when the log starts. The rest join at an even rate."""
LEAVING_SHARE = 0.35
ACTIVITY_SPREAD = 1.1
"""Sigma of a log-normal: most users have a handful of events, and a few have hundreds."""
FAVOURITE_SHARES = (0.55, 0.3, 0.15)
"""How visits divide between a user's favourite spots: the first leans on age, the second on region."""
LEANING_SHARE = 0.5
LEANING_SPREAD = 0.08
DRIFT = 0.03
"""How far along the shelf a typical taste moves in the course of the log."""
FRONT_PAGE_SHARE = 0.3
"""Of the picks, those made from the whole catalogue, whatever the user's taste."""
WIDEST_REACH = 0.1
NARROWEST_REACH_ITEMS = 20
OWN_DEVICE_SHARE = 0.8
BUSIEST_HOUR = 19
WEEKEND_PULL = 0.1
"""The share of the visits that are put off until the end of their week."""


@dataclass(frozen=True)
class Audience:
    """An entry for each user. Days count from the start of the log."""

    regions: Array
    age_groups: Array
    devices: Array
    first_days: Doubles
    last_days: Doubles
    activity: Doubles
    favourites: Doubles
    drifts: Doubles

    def __len__(self) -> int:
        return len(self.regions)


@dataclass(frozen=True)
class Picks:
    """An entry for each time that a user picked an item. Times count from the start of the log."""

    visits: Array
    users: Array
    items: Array
    times: Times
    devices: Array
    by_taste: Flags

    def __len__(self) -> int:
        return len(self.visits)

    def where(self, rows: Array) -> "Picks":
        return Picks(**{name: column[rows] for name, column in vars(self).items()})


def gather_audience(users: int, days: int, rng: np.random.Generator) -> Audience:
    regions, age_groups = rng.integers(len(REGIONS), size=users), rng.integers(len(AGE_GROUPS), size=users)
    first_days = np.where(rng.random(users) < FOUNDING_SHARE, 0, rng.uniform(0, days, users))
    last_days = np.where(rng.random(users) < LEAVING_SHARE, rng.uniform(first_days, days), days)
    favourites = [_leaning(age_groups, len(AGE_GROUPS), rng), _leaning(regions, len(REGIONS), rng), rng.random(users)]
    return Audience(
        regions=regions,
        age_groups=age_groups,
        devices=rng.integers(len(DEVICES), size=users, dtype=np.int8),
        first_days=first_days,
        last_days=last_days,
        activity=rng.lognormal(0, ACTIVITY_SPREAD, users),
        favourites=np.column_stack(favourites),
        drifts=rng.normal(0, DRIFT / days, users),
    )


def browse(
    audience: Audience, shelf: Inventory, picks: int, picks_a_visit: float, pause: int, rng: np.random.Generator
) -> Picks:
    """Return about `picks` picks, in visits that each keep to one favourite spot, about `pause` apart."""
    visitors, starts = _visits(audience, max(round(picks / picks_a_visit), 1), rng)
    favourite = rng.choice(len(FAVOURITE_SHARES), len(visitors), p=FAVOURITE_SHARES)
    spots = (audience.favourites[visitors, favourite] + audience.drifts[visitors] * (starts / DAY)) % 1
    at_home = rng.random(len(visitors)) < OWN_DEVICE_SHARE
    devices = np.where(at_home, audience.devices[visitors], rng.integers(len(DEVICES), size=len(visitors)))

    lengths = rng.geometric(1 / picks_a_visit, len(visitors))
    visits = np.repeat(np.arange(len(visitors), dtype=np.int32), lengths)
    elapsed = np.cumsum(rng.integers(pause // 2, pause * 3 // 2, len(visits)))
    times = (starts - elapsed[np.cumsum(lengths) - lengths])[visits] + elapsed
    by_taste = rng.random(len(visits)) >= FRONT_PAGE_SHARE
    items = shelf.pick(times // DAY, spots[visits], np.where(by_taste, _reaches(shelf, len(visits), rng), 1), rng)
    return Picks(visits, visitors[visits], items, times, devices.astype(np.int8)[visits], by_taste).where(items >= 0)


def _leaning(groups: Array, count: int, rng: np.random.Generator) -> Doubles:
    """Return a spot for each user: for some near that of their group, for the others anywhere."""
    near = rng.normal(((rng.permutation(count) + 0.5) / count)[groups], LEANING_SPREAD) % 1
    return np.where(rng.random(len(groups)) < LEANING_SHARE, near, rng.random(len(groups)))


def _visits(audience: Audience, count: int, rng: np.random.Generator) -> tuple[Array, Times]:
    """Return who visits, and when.

    Everyone has a visit before anyone has a second; a newcomer's is on the day they join.
    """
    stays = audience.last_days - audience.first_days
    rates = audience.activity * stays
    returns = np.repeat(np.arange(len(audience)), rng.multinomial(max(count - len(audience), 0), rates / rates.sum()))
    visitors = np.concatenate([np.arange(len(audience)), rng.permutation(returns)])[:count].astype(np.int32)
    joining = (np.arange(count) < len(audience)) & (audience.first_days[visitors] > 0)
    days = (audience.first_days[visitors] + stays[visitors] * rng.random(count) * ~joining).astype(np.int64)
    days = np.where(rng.random(count) < WEEKEND_PULL, days // 7 * 7 + rng.integers(5, 7, count), days)
    time_of_day = rng.normal(BUSIEST_HOUR * HOUR, 4 * HOUR, count).astype(np.int64) % DAY
    return visitors, days * DAY + time_of_day // SECOND * SECOND


def _reaches(shelf: Inventory, count: int, rng: np.random.Generator) -> Doubles:
    """Return how far from the favourite spot each pick may stray: tastes range from a niche to a genre."""
    narrowest = min(NARROWEST_REACH_ITEMS / len(shelf), WIDEST_REACH)
    return np.exp(rng.uniform(np.log(narrowest), np.log(WIDEST_REACH), count))
