"""What passes between the services arrives as it left, or is refused before a kernel sees it."""

from dataclasses import fields, replace

import grpc
import numpy as np
import pytest

from shortlist.bundle.manifest import HORIZON
from shortlist.data.queries import Filter, Repeats
from shortlist.errors import UnavailableError
from shortlist.internal.v1 import batches_pb2, features_pb2
from shortlist.live import Replica
from shortlist.model import columns
from shortlist.model.user_batch import UserBatch
from shortlist.recommend.stages import UserRequest
from shortlist.retrieval.shortlist import RetrievalOptions, Shortlist
from shortlist.statuses import LayoutMismatchError
from shortlist.store import Store
from shortlist_services.candidates import service as candidates_service
from shortlist_services.features import service as features_service
from shortlist_services.plan import health_name
from shortlist_services.runtime import layout
from shortlist_services.runtime.batches import pack_batch, pack_options, unpack_batch, unpack_options
from shortlist_services.runtime.upstream import is_serving
from shortlist_services.telemetry.calls import Call, current_call
from tests.services.shop import buying, ids
from tests.support.servers import PATIENCE_SECONDS, Deployment, eventually

FAN = "books-fan-1"
VERSION = 2


@pytest.fixture(scope="module")
def services(copy_shop):
    with Deployment(copy_shop("sqlite"), split=True) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def batches(services):
    """Of two users, by kind."""
    with Store.open(services.settings) as store, Replica(store, services.settings) as replica:
        features, candidates = replica.features(), replica.candidates()
        replica.sync()
        user_batch = features.user_batch(VERSION, [UserRequest(FAN, excluded=[1]), UserRequest("toys-fan-1")])
        return {
            UserBatch: user_batch,
            Shortlist: candidates.shortlist(VERSION, user_batch, RetrievalOptions(5, explain=True)),
        }


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (RetrievalOptions, batches_pb2.RetrievalOptions),
        (Filter, batches_pb2.Filter),
        (UserRequest, features_pb2.UserRequest),
    ],
)
def test_every_field_of_a_stages_argument_is_in_the_protos(kind, message):
    assert {field.name for field in fields(kind)} == set(message.DESCRIPTOR.fields_by_name)


def test_a_options_keeps_bounds_of_zero_apart_from_missing_ones():
    rules = (Filter("price", min=0.0), Filter("day", before=0), Filter("tags", ("a",), ("b", "c")))
    options = RetrievalOptions(7, rules, Repeats.ONLY, [3, 1], True, (rules[:1], (), rules))
    assert unpack_options(pack_options(options)) == options


@pytest.mark.parametrize("kind", [UserBatch, Shortlist])
def test_arrays_keep_their_type_and_shape_also_when_empty_or_strided(batches, kind):
    sent = kind(*(np.asfortranarray(getattr(batches[kind], field.name)) for field in fields(kind)))
    received = unpack_batch(kind, pack_batch(sent))
    for field in fields(kind):
        np.testing.assert_array_equal(getattr(received, field.name), getattr(sent, field.name), strict=True)


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, field.name) for kind in (UserBatch, Shortlist) for field in fields(kind)], ids=str
)
def test_every_array_of_a_batch_has_its_type_and_length_checked(batches, kind, name):
    """A new field fails here until `check_batch` knows its shape."""
    array = getattr(batches[kind], name)
    axis = 1 if name == "scores" else 0
    longer = np.insert(array, 0, 0, axis)
    for wrong in (longer, array.astype(np.float16), array[None]):
        with pytest.raises(LayoutMismatchError, match="one release"):
            unpack_batch(kind, pack_batch(replace(batches[kind], **{name: wrong})), users=2)


def test_offsets_keys_and_columns_that_would_lead_a_kernel_astray_are_refused(batches):
    user_batch = batches[UserBatch]
    rows = len(user_batch.items)
    for change in (
        {"offsets": np.array([0, rows + 1, rows])},
        {"offsets": np.array([-1, 0, rows])},
        {"offsets": user_batch.offsets[:0]},
        {"blocked": -user_batch.blocked},
        {"pairs": user_batch.pairs[:, 1:]},
    ):
        with pytest.raises(LayoutMismatchError):
            unpack_batch(UserBatch, pack_batch(replace(user_batch, **change)))
    for kind, users in ((Shortlist, None), (UserBatch, 3)):
        with pytest.raises(LayoutMismatchError):
            unpack_batch(kind, pack_batch(user_batch), users)


def test_a_stage_refuses_batches_that_do_not_fit_its_model(services, batches):
    stages, user_batch, shortlist = services.gateway._stages, batches[UserBatch], batches[Shortlist]
    token = current_call.set(Call.arriving({}))
    for change in ({"users": np.tile(user_batch.users, 2)}, {"attribute_tokens": np.full((2, 1), 10**6, np.int32)}):
        with pytest.raises(UnavailableError, match="one release"):
            stages.candidates.shortlist(VERSION, replace(user_batch, **change), RetrievalOptions(5))
        with pytest.raises(UnavailableError, match="one release"):
            stages.features.matrix(VERSION, HORIZON, replace(user_batch, **change), shortlist)
    with pytest.raises(UnavailableError, match="one release"):
        stages.features.matrix(VERSION, HORIZON, user_batch, replace(shortlist, scores=shortlist.scores[1:]))
    assert stages.features.matrix(VERSION, HORIZON, user_batch, shortlist).shape[1] == len(shortlist.items)
    current_call.reset(token)


@pytest.mark.parametrize("table", ["PairColumn", "UserColumn"])
def test_columns_in_another_order_are_another_layout(monkeypatch, table):
    monkeypatch.setattr(columns, table, columns.ColumnIndex(table, list(getattr(columns, table).__members__)[::-1]))
    assert layout.layout_checksum() != layout.LAYOUT


def as_another_release(monkeypatch, service, answers):
    """Make the service's next answers come in another layout, as they would from a replica that does not check."""
    remaining = iter(range(answers))

    def pack(batch):
        message = pack_batch(batch)
        if next(remaining, None) is not None:
            message.layout ^= 1
        return message

    monkeypatch.setattr(service, "pack_batch", pack)


def test_an_answer_in_another_layout_is_asked_for_again(services, monkeypatch):
    right = ids(services.client.recommend(FAN))
    as_another_release(monkeypatch, features_service, answers=2)
    as_another_release(monkeypatch, candidates_service, answers=2)
    answer = services.client.recommend(FAN)
    assert (ids(answer), answer.degraded) == (right, False)


def test_with_no_replica_of_its_release_a_list_is_degraded_or_refused_and_writes_go_on(services, monkeypatch):
    as_another_release(monkeypatch, candidates_service, answers=100)
    assert services.client.recommend(FAN).degraded
    with grpc.insecure_channel(services.address) as channel:
        eventually(lambda: not is_serving(channel, health_name("candidates"), PATIENCE_SECONDS))
    monkeypatch.setattr(layout, "LAYOUT", layout.LAYOUT ^ 1)
    with pytest.raises(UnavailableError, match="one release"):
        services.client.recommend(FAN)
    assert services.client.record_events(buying("during-an-update", ["toys-0"])).recorded == 1
