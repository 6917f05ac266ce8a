"""A simulated online cinema: watches, with some ratings and bookmarks."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from shortlist.data.records import RELEASED_AT
from shortlist.data.times import DAY, HOUR, MINUTE, SECOND
from shortlist.datasets.simulation import texts as wording
from shortlist.datasets.simulation.audience import Picks, browse, gather_audience
from shortlist.datasets.simulation.events import START, TIMESTAMP, SimulatedEvents, check_sizes, event_table
from shortlist.datasets.simulation.inventory import APPEAL_SPREAD, Inventory, stock_shelf
from shortlist.datasets.simulation.tables import Simulation, shuffled_ids, user_table
from shortlist.numeric.arrays import Array, Doubles

GENRES = {
    "documentary": "glacier reef migration volcano archive factory expedition rainforest",
    "history": "empire crown siege dynasty treaty rebellion throne regiment",
    "drama": "inheritance harvest verdict orchard promise homecoming farewell confession",
    "romance": "letter waltz summer embrace courtship serenade rendezvous honeymoon",
    "comedy": "wedding holiday roommate mix-up reunion prank office picnic",
    "animation": "penguin balloon puppy teapot circus acorn toybox otter",
    "fantasy": "dragon wizard kingdom amulet prophecy labyrinth griffin spell",
    "sci-fi": "orbit android nebula colony signal starship portal comet",
    "action": "pursuit convoy mission strike fortress showdown getaway mercenary",
    "crime": "heist alibi detective ransom witness syndicate smuggler precinct",
    "thriller": "conspiracy hostage cipher stranger deadline informant blackout decoy",
    "horror": "cellar haunting curse crypt ritual phantom scarecrow nightmare",
}
ADJECTIVES = (
    "silent last broken golden hidden distant crimson endless frozen little midnight northern paper restless "
    "second secret stolen wild winter burning crooked electric forgotten hollow iron lucky pale borrowed velvet glass"
)
OPENINGS = ("A simulated story of", "A simulated film about", "A simulated tale of", "A simulated look at")

PICKS_PER_VISIT = 1.8
REWATCH_SHARE = 0.1
"""Of the picks of a film that the user has picked before, those that go ahead."""
BOOKMARK_SHARE = 0.08
BOOKMARKS_WATCHED = 0.4
BOOKMARK_WAIT = 6 * DAY
RATED_SHARE = 0.12
TASTE_BONUS = 0.7
"""In standard deviations of enjoyment: what a film gains from being to the user's taste."""
GIVES_UP_BELOW = -0.3
"""An enjoyment under which the film is left unfinished, as about three in ten are."""


@dataclass(frozen=True)
class _Films:
    minutes: Array
    merit: Doubles


def simulate_cinema(
    events: int = 60_000, users: int = 3_000, items: int = 1_200, days: int = 180, seed: int = 0
) -> Simulation:
    """Simulate exactly `events` events. The value of a `watch` is in seconds, and that of a `rating` from 1 to 10."""
    check_sizes(events=events, users=users, items=items, days=days)
    rng = np.random.default_rng(seed)
    shelf, audience = stock_shelf(items, days, rng), gather_audience(users, days, rng)
    films = _Films(
        minutes=np.clip(rng.normal(105, 18, items), 45, 210).astype(np.int64),
        # Hits are better than flops, but only somewhat.
        merit=0.2 * (np.log(shelf.appeal) / APPEAL_SPREAD - 1) + rng.normal(0, 0.5, items),
    )
    generosity = rng.normal(0, 0.8, users)
    user_ids, item_ids = shuffled_ids("user", users, rng), shuffled_ids("film", items, rng)

    def draw(count: int) -> list[SimulatedEvents]:
        picks = _mostly_once(browse(audience, shelf, count, PICKS_PER_VISIT, HOUR, rng), items, rng)
        return _watch(picks, films, generosity, rng)

    return Simulation(
        events=event_table(draw, events, days, user_ids, item_ids),
        items=_item_table(shelf, films, item_ids, rng),
        users=user_table(audience, user_ids),
    )


def _mostly_once(picks: Picks, items: int, rng: np.random.Generator) -> Picks:
    by_time = np.argsort(picks.times, kind="stable")
    _, firsts = np.unique((picks.users.astype(np.int64) * items + picks.items)[by_time], return_index=True)
    kept = rng.random(len(picks)) < REWATCH_SHARE
    kept[by_time[firsts]] = True
    return picks.where(kept)


def _watch(picks: Picks, films: _Films, generosity: Doubles, rng: np.random.Generator) -> list[SimulatedEvents]:
    bookmarked = rng.random(len(picks)) < BOOKMARK_SHARE
    watched = ~bookmarked | (rng.random(len(picks)) < BOOKMARKS_WATCHED)
    watches = picks.where(watched)
    starts = watches.times + rng.exponential(BOOKMARK_WAIT, len(watches)).astype(np.int64) * bookmarked[watched]
    enjoyment = films.merit[watches.items] + TASTE_BONUS * watches.by_taste + rng.normal(0, 1, len(watches))
    finished, given_up = rng.uniform(0.9, 1.05, len(watches)), rng.beta(1, 4, len(watches))
    share = np.where(enjoyment > GIVES_UP_BELOW, finished, given_up)
    seconds = np.ceil(share * films.minutes[watches.items] * (MINUTE / SECOND))

    rated = rng.random(len(watches)) < RATED_SHARE
    ratings = np.clip(np.round(6.5 + 1.5 * enjoyment[rated] + generosity[watches.users[rated]]), 1, 10)
    return [
        SimulatedEvents("bookmark", picks.where(bookmarked), picks.times[bookmarked]),
        SimulatedEvents("watch", watches, starts, seconds),
        SimulatedEvents(
            "rating", watches.where(rated), starts[rated] + seconds[rated].astype(np.int64) * SECOND, ratings
        ),
    ]


def _item_table(shelf: Inventory, films: _Films, ids: pa.Array, rng: np.random.Generator) -> pa.Table:
    columns = {
        "item_id": ids,
        "title": wording.titles(shelf, GENRES, ADJECTIVES, rng),
        "genres": wording.tags(shelf, GENRES, rng),
        RELEASED_AT: pa.array(START + shelf.release_days * DAY, TIMESTAMP),
        "duration": films.minutes,
        "description": wording.descriptions(shelf, GENRES, OPENINGS, rng),
    }
    return pa.table(columns).sort_by("item_id")
