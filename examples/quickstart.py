"""Shortlist from Python, on a simulated shop. No row describes a real person or product.

Run it with `python examples/quickstart.py`, or paste it into a notebook, where the evaluation also shows its plots.
"""

import shortlist
from shortlist.datasets.simulation import simulate_shop

print("This example runs on simulated data, so its figures say nothing about a real shop.")
shop = simulate_shop(events=8_000, users=300, items=150, days=90)
events, items = shop.events.to_pandas(), shop.items.to_pandas()
print(events.head())

# With home="shop" the model is kept, for `shortlist.open("shop")` and `shortlist serve --home shop`.
# Two windows and small embeddings keep this example quick. The defaults are better for a real log.
small = {"training": {"windows": 2}, "lightfm": {"factors": 16}}
model = shortlist.fit(events, items=items, goal="all", horizon="14d", settings=small)
print(model)

users = events["user_id"].value_counts().index[:2]
lists = model.recommend(users, count=3, attributes=["title"], explain=True)
print(lists.to_string())

print("Nothing that costs more than 15:")
print(model.recommend(users, count=3, filters={"attribute": "price", "max": 15}, attributes=["price"]))

user, item = lists.loc[0, ["user_id", "item_id"]]
print(f"Items like {item}:")
print(model.related(item, count=3, attributes=["title"]))
print(model.explain(user, item))

quality = model.evaluate()
print(quality[quality["metric"] == "mnap"][["system", "value", "low", "high"]])
