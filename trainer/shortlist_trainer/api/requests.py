"""From Python's values to the library's queries, by way of the API's messages, so that the same rules hold."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

import numpy as np
import pandas as pd
from google.protobuf import json_format
from google.protobuf.message import Message

from shortlist.data.queries import ListQuery, RelatedQuery, Relation, Repeats
from shortlist.errors import InvalidInputError, option
from shortlist.io.readers.cells import text_of
from shortlist.rpc import messages
from shortlist.v1 import recommender_pb2 as api
from shortlist_trainer.api.ids import Id, Ids, id_list, id_text, id_texts

_Rule = TypeVar("_Rule", api.Filter, api.Boost, api.Variety)

Rules: TypeAlias = _Rule | Mapping[str, Any] | Iterable[_Rule | Mapping[str, Any]]
"""One rule or several, each as the client's message or as a dict of its fields."""

RepeatsChoice = Literal["default", "allow", "exclude", "only"] | bool


class RequestFields(TypedDict, total=False):
    """The fields of a Recommend request that decide what a list holds, besides the user and the count."""

    filters: Rules[api.Filter] | None
    boosts: Rules[api.Boost] | None
    variety: Rules[api.Variety] | None
    repeats: RepeatsChoice | None
    exclude_item_ids: Ids | None
    session_item_ids: Ids | None


def list_query(
    count: int,
    *,
    filters: Rules[api.Filter] | None = None,
    boosts: Rules[api.Boost] | None = None,
    variety: Rules[api.Variety] | None = None,
    repeats: RepeatsChoice | None = None,
    exclude_item_ids: Ids | None = None,
    session_item_ids: Ids | None = None,
) -> ListQuery:
    if isinstance(repeats, bool):
        repeats = "allow" if repeats else "exclude"
    request = api.RecommendRequest(
        filters=_messages("filters", filters, api.Filter),
        boosts=_messages("boosts", boosts, api.Boost),
        variety=_messages("variety", variety, api.Variety),
        repeats=_enum_name("repeats", repeats or "default", Repeats),
        exclude_item_ids=_optional_ids("exclude_item_ids", exclude_item_ids),
        session_item_ids=_optional_ids("session_item_ids", session_item_ids),
    )
    # In a message, a count of 0 would mean 20.
    return replace(messages.list_query(request), count=operator.index(count))


def related_query(
    items: Ids,
    count: int,
    relation: str,
    user_id: Id | None,
    exclude_item_ids: Ids | None,
    filters: Rules[api.Filter] | None,
) -> RelatedQuery:
    request = api.RelatedItemsRequest(
        item_ids=id_texts("items", items),
        relation=_enum_name("relation", relation, Relation),
        user_id="" if user_id is None else id_text("user_id", user_id),
        exclude_item_ids=_optional_ids("exclude_item_ids", exclude_item_ids),
        filters=_messages("filters", filters, api.Filter),
    )
    return replace(messages.related_query(request), count=operator.index(count))


def _optional_ids(name: str, ids: Ids | None) -> list[str]:
    return [] if ids is None else id_texts(name, ids)


def _enum_name(name: str, given: str, choices: Iterable[str]) -> str:
    """Return the name that the API's enum has for a choice. That name is accepted too."""
    choice = str(given).lower().removeprefix(f"{name}_")
    if choice not in list(choices):
        raise InvalidInputError(f"{option(name)} is {given!r}", f"choose from {', '.join(choices)}.")
    return f"{name}_{choice}".upper()


def _messages(name: str, rules: Any, message_type: type[_Rule]) -> list[_Rule]:
    parsed = []
    for index, rule in enumerate(_listed(rules)):
        if isinstance(rule, message_type):
            parsed.append(rule)
            continue
        field_names = ", ".join(field.name for field in message_type.DESCRIPTOR.fields)
        hint = f"give a `shortlist.client.{message_type.__name__}`, or a dict of its fields: {field_names}."
        if not isinstance(rule, Mapping):
            raise InvalidInputError(f"{name}[{index}] is of type {type(rule).__name__}", hint)
        try:
            parsed.append(json_format.ParseDict(_as_json(rule), message_type()))
        except (json_format.ParseError, ValueError, TypeError) as error:
            raise InvalidInputError(
                f"{name}[{index}] is wrong ({str(error).splitlines()[0].strip(' .')})", hint
            ) from None
    return parsed


def _listed(rules: Any) -> list[Any]:
    if rules is None:
        return []
    return list(rules) if isinstance(rules, Iterable) and not isinstance(rules, Mapping | str) else [rules]


def _as_json(rule: Any) -> Any:
    """Return a rule as protobuf's JSON, in which categories are text and times are in RFC 3339."""
    if isinstance(rule, Message):
        return json_format.MessageToDict(rule)
    if not isinstance(rule, Mapping):
        return rule
    return {field: _json_value(field, value) for field, value in rule.items() if value is not None}


def _json_value(field: str, value: Any) -> Any:
    if field == "filters":
        return [_as_json(rule) for rule in _listed(value)]
    if field in ("any_of", "none_of"):
        return [text_of(_plain(category)) for category in id_list(value)]
    if field in ("after", "before") and isinstance(value, str | date | np.datetime64):
        return pd.to_datetime(value, utc=True, format="ISO8601").isoformat()
    return _plain(value)


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value
