"""One pipeline, however it is run."""

import csv
import json

import pytest
from google.protobuf.json_format import ParseDict

from shortlist.v1 import recommender_pb2 as api
from tests.services.shop import AISLES, ids
from tests.support.servers import Deployment, run_command

USERS = [f"{aisle}-fan-{number}" for aisle in AISLES for number in range(0, 100, 20)]
RULES = {
    "filters": [{"attribute": "price", "min": 5}],
    "variety": [{"attribute": "brand", "at_most": 3}],
    "boosts": [{"filters": [{"attribute": "tags", "any_of": ["sale"]}], "factor": 1.5}],
}


def exported(settings, folder):
    (folder / "request.json").write_text(json.dumps(RULES))
    result = run_command(settings, "export", "--out", folder / "lists.csv", "--request", folder / "request.json")
    assert result.returncode == 0, result.stderr
    lists = {}
    with (folder / "lists.csv").open() as file:
        for row in sorted(csv.DictReader(file), key=lambda row: int(row["rank"])):
            lists.setdefault(row["user_id"], []).append(row["item_id"])
    return lists


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_one_process_four_services_and_export_give_the_same_lists(copy_shop, database, tmp_path):
    settings, request = copy_shop(database), ParseDict(RULES, api.RecommendRequest())
    rules = {name: getattr(request, name) for name in RULES}
    lists = exported(settings, tmp_path)
    reads = [
        lambda client, user_id: client.recommend(user_id, explain=True, session_item_ids=["toys-3"]),
        lambda client, user_id: client.related_items(["toys-2", "books-4"], user_id=user_id),
        lambda client, user_id: client.rerank(user_id, [f"{aisle}-{n}" for aisle in AISLES for n in range(9)]),
    ]
    with Deployment(settings) as one, Deployment(settings, split=True) as four:
        for user_id in USERS:
            assert len(lists[user_id]) == 20
            assert ids(one.client.recommend(user_id, **rules)) == lists[user_id]
            assert ids(four.client.recommend(user_id, **rules)) == lists[user_id]
            for read in reads:
                assert list(read(one.client, user_id).items) == list(read(four.client, user_id).items)
