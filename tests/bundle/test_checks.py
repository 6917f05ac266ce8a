"""Which version counts as held back."""

import json

import pytest

from shortlist.bundle.checks import held_back
from shortlist.data.records import ModelRecord, Registry


@pytest.mark.parametrize(
    ("objections", "active", "previous", "named"),
    [
        ([None, "worse"], 1, None, 2),
        ([None, "worse", None], 1, None, 2),
        ([None, "worse", None], 3, 1, None),
        ([None, "worse", None], 1, 3, None),
        ([None, "worse"], 2, 1, None),
    ],
)
def test_an_objection_stands_until_that_version_or_a_later_one_has_been_active(objections, active, previous, named):
    models = [ModelRecord(version, 0, json.dumps({"held_back": text})) for version, text in enumerate(objections, 1)]
    found = held_back(Registry(models, active, previous, pinned=False))
    assert (found and found.version) == named
