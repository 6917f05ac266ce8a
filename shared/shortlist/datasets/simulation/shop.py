"""A simulated shop: many views, some carts and few purchases. What draws the eye is not what sells."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from shortlist.data.records import RELEASED_AT
from shortlist.data.times import DAY, MINUTE
from shortlist.datasets.simulation import texts as wording
from shortlist.datasets.simulation.audience import Picks, browse, gather_audience
from shortlist.datasets.simulation.events import START, TIMESTAMP, SimulatedEvents, check_sizes, event_table
from shortlist.datasets.simulation.inventory import APPEAL_SPREAD, Inventory, stock_shelf
from shortlist.datasets.simulation.tables import Simulation, shuffled_ids, user_table
from shortlist.numeric.arrays import Doubles, Times

DEPARTMENTS = {
    "pantry": "coffee tea honey pasta granola cocoa",
    "kitchen": "kettle skillet grater teapot ladle blender",
    "home": "lamp candle cushion rug vase blanket",
    "garden": "planter trowel seeds compost hose lantern",
    "outdoors": "tent flask backpack compass hammock stove",
    "clothing": "jacket socks scarf boots sweater gloves",
    "care": "soap shampoo lotion razor balm towel",
    "electronics": "charger speaker headphones camera keyboard batteries",
}
ADJECTIVES = "classic compact everyday deluxe natural nordic rustic travel urban coastal alpine studio family mini"
OPENINGS = ("A simulated product that goes with", "A simulated product for lovers of", "A simulated match for")

PICKS_PER_VISIT = 4.0
USUAL_PRICE = 20
CART_CHANCE = 0.07
"""That a view of an item of the usual price, to the taste of a usual shopper, leads to the cart."""
PASSING_INTEREST = 0.4
"""How much of that chance is left for an item that merely stood on the front page."""
CARTS_BOUGHT = 0.5
BOUGHT_AT_ONCE = 0.5
"""Of the purchases, those made in the same visit. The others follow a second look, some days later."""
THINKING_TIME = 7 * DAY
SECOND_LOOK_SHARE = 0.1
CONSUMABLE_SHARE = 0.5
"""Of the items below the usual price, those that run out and are bought again."""
REORDER_CHANCE = 0.6
SUPPLY_DAYS = (10, 40)


@dataclass(frozen=True)
class _Goods:
    prices: Doubles
    cart_chances: Doubles
    supply_days: Doubles
    """How long one purchase lasts; 0 for an item that does not run out."""


def simulate_shop(
    events: int = 100_000, users: int = 3_000, items: int = 1_000, days: int = 180, seed: int = 0
) -> Simulation:
    """Simulate exactly `events` events: `view`, `add_to_cart`, and `purchase`, whose value is the quantity."""
    check_sizes(events=events, users=users, items=items, days=days)
    rng = np.random.default_rng(seed)
    shelf, audience = stock_shelf(items, days, rng), gather_audience(users, days, rng)
    goods = _price(shelf, rng)
    eagerness = rng.lognormal(0, 0.6, users)
    user_ids, item_ids = shuffled_ids("user", users, rng), shuffled_ids("product", items, rng)

    def draw(count: int) -> list[SimulatedEvents]:
        return _shop(browse(audience, shelf, count, PICKS_PER_VISIT, 2 * MINUTE, rng), goods, eagerness, rng)

    return Simulation(
        events=event_table(draw, events, days, user_ids, item_ids),
        items=_item_table(shelf, goods, item_ids, rng),
        users=user_table(audience, user_ids),
    )


def _price(shelf: Inventory, rng: np.random.Generator) -> _Goods:
    """Price the items. Dear items are looked at more, and bought less."""
    dearness = 0.4 * (np.log(shelf.appeal) / APPEAL_SPREAD - 1) + rng.normal(0, 0.9, len(shelf))
    consumable = (dearness < 0) & (rng.random(len(shelf)) < CONSUMABLE_SHARE)
    return _Goods(
        prices=np.ceil(USUAL_PRICE * np.exp(dearness)) - 0.01,
        cart_chances=CART_CHANCE * np.exp(-dearness + rng.normal(0, 0.5, len(shelf))).clip(max=4),
        supply_days=rng.uniform(*SUPPLY_DAYS, len(shelf)) * consumable,
    )


def _shop(views: Picks, goods: _Goods, eagerness: Doubles, rng: np.random.Generator) -> list[SimulatedEvents]:
    chances = goods.cart_chances[views.items] * eagerness[views.users] * np.where(views.by_taste, 1, PASSING_INTEREST)
    carted = rng.random(len(views)) < chances
    bought = carted & (rng.random(len(views)) < CARTS_BOUGHT)
    looks_again = rng.random(len(views)) < np.where(bought, 1 - BOUGHT_AT_ONCE, SECOND_LOOK_SHARE)
    last_looks = views.times + rng.exponential(THINKING_TIME, len(views)).astype(np.int64) * looks_again
    return [
        SimulatedEvents("view", views, views.times),
        SimulatedEvents("view", views.where(looks_again), last_looks[looks_again]),
        SimulatedEvents("add_to_cart", views.where(carted), views.times[carted] + MINUTE // 2),
        *_purchases(views.where(bought), last_looks[bought] + 5 * MINUTE, goods, rng),
    ]


def _purchases(picks: Picks, times: Times, goods: _Goods, rng: np.random.Generator) -> list[SimulatedEvents]:
    """Return the first purchases, then round after round of reorders, which need no view."""
    rounds = []
    while len(picks):
        supply = goods.supply_days[picks.items]
        rounds.append(SimulatedEvents("purchase", picks, times, 1.0 + rng.poisson(np.where(supply > 0, 0.8, 0.05))))
        again = (supply > 0) & (rng.random(len(picks)) < REORDER_CHANCE)
        times = (times + supply * DAY * rng.lognormal(0, 0.25, len(picks))).astype(np.int64)[again]
        picks = picks.where(again)
    return rounds


def _item_table(shelf: Inventory, goods: _Goods, ids: pa.Array, rng: np.random.Generator) -> pa.Table:
    columns = {
        "item_id": ids,
        "title": wording.titles(shelf, DEPARTMENTS, ADJECTIVES, rng),
        "department": pa.array(list(DEPARTMENTS)).take(shelf.sections(len(DEPARTMENTS), rng)),
        "price": goods.prices.round(2),
        RELEASED_AT: pa.array(START + shelf.release_days * DAY, TIMESTAMP),
        "description": wording.descriptions(shelf, DEPARTMENTS, OPENINGS, rng),
    }
    return pa.table(columns).sort_by("item_id")
