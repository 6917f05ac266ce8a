import pytest

from shortlist.data.catalogue import Catalogue
from shortlist.data.records import ItemChange
from shortlist.store.item_writer import ItemState

ITEMS = {
    "always": {},
    "hidden": {"hidden": True},
    "from_1970": {"available_from": 0},
    "until_1970": {"available_until": 0},
    "briefly": {"available_from": 1, "available_until": 2},
}


@pytest.mark.parametrize(
    ("moment", "expected"),
    [
        (-1, {"always", "until_1970"}),
        (0, {"always", "from_1970"}),
        (1, {"always", "from_1970", "briefly"}),
        (2, {"always", "from_1970"}),
    ],
)
def test_the_writer_and_the_catalogue_agree_on_what_is_available(store, moment, expected):
    store.upsert_items([ItemChange(item_id, {}, **fields) for item_id, fields in ITEMS.items()])
    catalogue = Catalogue().updated(store.items(), {}, curated=True)
    shown, _ = catalogue.standing_of(catalogue.ids.keys(list(ITEMS)), moment)
    assert {item_id for item_id, is_shown in zip(ITEMS, shown, strict=True) if is_shown} == expected
    assert {item_id for item_id, fields in ITEMS.items() if ItemState(**fields).is_available(moment)} == expected
