"""What passes between the services arrives as it left."""

from dataclasses import fields

import numpy as np
import pytest

from shortlist.errors import UnavailableError
from shortlist.internal.v1 import batches_pb2, features_pb2
from shortlist.queries import Filter, Repeats
from shortlist.stages import Selection, Shortlist, Tastes, Visitor
from shortlist_services.runtime.batches import pack_batch, pack_selection, unpack_batch, unpack_selection

ARRAYS = [np.arange(6, dtype=np.float32).reshape(2, 3).T, np.empty((0, 4), np.int32), np.array([2**40, -1])]


def batch_of(kind):
    return kind(*(ARRAYS[place % len(ARRAYS)] for place in range(len(fields(kind)))))


@pytest.mark.parametrize(
    ("kind", "message"),
    [(Selection, batches_pb2.Selection), (Filter, batches_pb2.Filter), (Visitor, features_pb2.Visitor)],
)
def test_every_field_of_a_stages_argument_is_in_the_protos(kind, message):
    assert {field.name for field in fields(kind)} == set(message.DESCRIPTOR.fields_by_name)


def test_a_selection_keeps_bounds_of_zero_apart_from_missing_ones():
    rules = (Filter("price", min=0.0), Filter("day", before=0), Filter("tags", ("a",), ("b", "c")))
    selection = Selection(7, rules, Repeats.ONLY, [3, 1], True, (rules[:1], (), rules))
    assert unpack_selection(pack_selection(selection)) == selection


@pytest.mark.parametrize("kind", [Tastes, Shortlist])
def test_arrays_keep_their_type_and_shape_also_when_empty_or_strided(kind):
    sent = batch_of(kind)
    received = unpack_batch(kind, pack_batch(sent))
    for field in fields(kind):
        np.testing.assert_array_equal(getattr(received, field.name), getattr(sent, field.name), strict=True)


def test_a_batch_of_another_layout_is_refused():
    with pytest.raises(UnavailableError, match="one release"):
        unpack_batch(Tastes, pack_batch(batch_of(Shortlist)))
