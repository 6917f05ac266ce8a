"""Limits and bad input, in every way of running."""

import math
import random
import re
import time

import grpc
import pytest
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message_factory import GetMessageClass

from shortlist import limits
from shortlist.v1 import recommender_pb2 as api
from tests.support.http import HttpChannel, NoJsonError
from tests.support.servers import PATIENCE_SECONDS

SERVICE = api.DESCRIPTOR.services_by_name["Recommender"]
GOOD = {"user_id": "u", "item_id": "books-0", "event_id": "e"}
CHEAP = {"attribute": "price", "max": 99}
NO_JSON = "no JSON for it"


@pytest.fixture
def send(deployment):
    """Sends a message's fields or raw bytes, and gives the status and its details."""

    def call(method, body):
        if isinstance(body, dict):
            body = GetMessageClass(SERVICE.methods_by_name[method].input_type)(**body).SerializeToString()
        try:
            channel.unary_unary(f"/{SERVICE.full_name}/{method}")(body, timeout=PATIENCE_SECONDS)
        except grpc.RpcError as failure:
            return failure.code().name, failure.details()
        except NoJsonError:
            return NO_JSON, ""
        return "OK", ""

    with HttpChannel(deployment.url) if deployment.url else grpc.insecure_channel(deployment.address) as channel:
        yield call


def second_event(**fields):
    return {"events": [GOOD, GOOD | fields]}


def second_item(**fields):
    return {"items": [{"item_id": "fine"}, {"item_id": "faulty"} | fields]}


REFUSED = [
    ("Recommend", {"count": -1}, "count"),
    ("Recommend", {"user_id": "a\0b"}, "user_id"),
    ("Recommend", {"repeats": 9}, "repeats"),
    ("Recommend", {"filters": [CHEAP, {"attribute": "price", "min": math.nan}]}, "filters[1]"),
    ("Recommend", {"filters": [{"attribute": "aisle", "min": 1}]}, "filters[0]"),
    ("Recommend", {"filters": [{"attribute": "released_at", "after": {"seconds": 2**62}}]}, "filters[0].after"),
    ("Recommend", {"filters": [{"attribute": "é" * 100_000, "min": 1}]}, "filters[0]"),
    ("Recommend", {"variety": [{"attribute": "brand"}]}, "variety[0]"),
    ("Recommend", {"boosts": [{"filters": [CHEAP], "factor": math.inf}]}, "boosts[0]"),
    ("RelatedItems", {}, "item_ids"),
    ("RelatedItems", {"item_ids": ["books-0"], "relation": 9}, "relation"),
    ("RecordEvents", second_event(user_id=""), "events[1].user_id"),
    ("RecordEvents", second_event(item_id="a\0"), "events[1].item_id"),
    ("RecordEvents", second_event(event_id=""), "events[1].timestamp"),
    ("RecordEvents", second_event(value=math.nan), "events[1].value"),
    ("RecordEvents", second_event(value=math.inf), "events[1].value"),
    ("RecordEvents", second_event(timestamp={"seconds": int(time.time()) + 3 * 86_400}), "events[1].timestamp"),
    ("RecordEvents", second_event(timestamp={"nanos": -1}), "events[1].timestamp"),
    ("RecordEvents", second_event(attributes={"speed": math.nan}), "events[1].attributes.speed"),
    ("UpsertItems", second_item(attributes={"price": "dear"}), "items[1].attributes.price"),
    ("UpsertItems", second_item(attributes={"title": "x" * limits.ATTRIBUTES_BYTES}), "items[1].attributes"),
    ("UpsertItems", second_item(available_from={}, clear_available_from=True), "items[1].available_from"),
    ("UpsertUsers", {"users": [{"user_id": "u", "attributes": {"club": {"a": 1}}}]}, "users[0].attributes.club"),
    ("MergeUsers", {"from_user_id": "u"}, "into_user_id"),
    ("DeleteUser", {}, "user_id"),
    ("Recommend", b"\xff\xff", "RecommendRequest"),
    ("DeleteUser", b"\x0a\x01\xff", "UTF-8"),
]

LIMITED = [
    ("Recommend", limits.COUNT, lambda n: {"count": n}),
    ("Recommend", limits.ID_BYTES, lambda n: {"user_id": "x" * n}),
    ("Recommend", limits.SESSION_ITEMS, lambda n: {"session_item_ids": ["books-0"] * n}),
    ("Recommend", limits.EXCLUDED_ITEMS, lambda n: {"exclude_item_ids": ["books-0"] * n}),
    ("Recommend", limits.FILTERS, lambda n: {"filters": [CHEAP] * n}),
    ("Recommend", limits.FILTERS, lambda n: {"variety": [{"attribute": "brand", "at_most": 5}] * n}),
    ("Recommend", limits.FILTERS, lambda n: {"boosts": [{"filters": [CHEAP], "factor": 1.1}] * n}),
    ("RelatedItems", limits.SESSION_ITEMS, lambda n: {"item_ids": ["books-0"] * n}),
    ("Rerank", limits.RERANK_ITEMS, lambda n: {"item_ids": [f"books-{number}" for number in range(n)]}),
    ("RecordEvents", limits.BATCH_ROWS, lambda n: {"events": [GOOD] * n}),
    ("UpsertItems", limits.BATCH_ROWS, lambda n: {"items": [{"item_id": "books-0"}] * n}),
    ("UpsertUsers", limits.BATCH_ROWS, lambda n: {"users": [{"user_id": "u"}] * n}),
]


@pytest.mark.parametrize(("method", "body", "field"), REFUSED, ids=[f"{row[0]} {row[2]}" for row in REFUSED])
def test_bad_input_is_refused_by_field_and_position(send, method, body, field):
    code, details = send(method, body)
    if code == NO_JSON:
        pytest.skip("JSON cannot say this.")
    assert code == "INVALID_ARGUMENT"
    assert field in details


@pytest.mark.parametrize(("method", "limit", "body"), LIMITED, ids=[next(iter(row[2](1))) for row in LIMITED])
def test_a_limit_may_be_reached_and_one_more_is_refused_by_name(send, method, limit, body):
    assert send(method, body(limit)) == ("OK", "")
    code, details = send(method, body(limit + 1))
    assert code == "INVALID_ARGUMENT"
    assert re.search(f"{limit:,}|{limit}", details)


def test_a_message_may_be_far_over_grpcs_default_but_not_over_the_limit(send):
    def users(megabytes):
        return {"users": [{"user_id": "u", "attributes": {"summary": "x" * 50_000}}] * (21 * megabytes)}

    assert send("UpsertUsers", users(15))[0] == "OK"
    assert send("UpsertUsers", users(17))[0] == "RESOURCE_EXHAUSTED"


_USUAL_TEXTS = ["books-0", "toys-1", "books-fan-0", "aisle", "tags", "price", "released_at", "title", "purchase"]
_ODD_TEXTS = ["", " ", "\0", "7", "2020-01-01", "0001-01-01T00:00+23:00", "é\U0001f600", "x" * 300, "%s'\"\\\n"]
_WHOLE_NUMBERS = [0, 1, 1, 2, 3, -1, 1_000, 2**31 - 1, -(2**31)]
_VALUES = {
    FieldDescriptor.TYPE_STRING: _USUAL_TEXTS * 4 + _ODD_TEXTS,
    FieldDescriptor.TYPE_DOUBLE: [0.0, 1.0, 2.5, -1.0, 5e-324, 3e38, 1e308, math.nan, math.inf, -math.inf],
    FieldDescriptor.TYPE_BOOL: [False, True],
    FieldDescriptor.TYPE_ENUM: [0, 1, 1, 2, 3, -1],
    FieldDescriptor.TYPE_INT32: _WHOLE_NUMBERS,
    FieldDescriptor.TYPE_INT64: [*_WHOLE_NUMBERS, -62_135_596_800, 253_402_300_799, 2**63 - 1, -(2**63)],
}


def fill(message, generator, depth=0):
    """Set fields at random, from the descriptor, so that new fields are covered too."""
    for field in message.DESCRIPTOR.fields:
        if depth > 5 or generator.random() < (0.05 if field.name.endswith("_id") else 0.55):
            continue
        target = getattr(message, field.name)
        for _ in range(generator.randint(1, 2) if field.is_repeated else 1):
            if field.message_type and field.message_type.GetOptions().map_entry:
                fill(target[generator.choice(_VALUES[FieldDescriptor.TYPE_STRING])], generator, depth + 1)
            elif field.message_type:
                fill(target.add() if field.is_repeated else target, generator, depth + 1)
            elif field.is_repeated:
                target.append(generator.choice(_VALUES[field.type]))
            else:
                setattr(message, field.name, generator.choice(_VALUES[field.type]))
    return message


def generated_request(generator):
    method = generator.choice(SERVICE.methods)
    message = fill(GetMessageClass(method.input_type)(), generator)
    body = bytearray(message.SerializeToString())
    if body and generator.random() < 0.1:
        body[generator.randrange(len(body))] = generator.randrange(256)
    return method.name, bytes(body)


@pytest.mark.parametrize("count", [600, pytest.param(2_000, marks=pytest.mark.slow)])
def test_generated_requests_are_answered_or_refused_and_nothing_else(send, deployment, count):
    if count > 600 and (deployment.url or len(deployment.workers) > 1):
        pytest.skip("The long run is for one process over gRPC. Over HTTP, schemathesis generates the rest.")
    generator, codes = random.Random(count), set()
    for _ in range(count):
        method, body = generated_request(generator)
        code, details = send(method, body)
        if code != NO_JSON:
            assert code in ("OK", "INVALID_ARGUMENT"), (method, body, details)
            codes.add((method, code))
    assert len(codes) == 2 * len(SERVICE.methods)
