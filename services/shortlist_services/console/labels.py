"""Stored values, as a person reads them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from shortlist.data.records import Attributes, Kind, title_of
from shortlist.data.times import to_datetime
from shortlist.store import Store

_MAX_CATEGORIES = 4


@dataclass(frozen=True, slots=True)
class Label:
    """How an item appears in a list."""

    id: str
    title: str
    categories: str
    """A few of its categories and tags."""


def labels_of(store: Store, item_ids: Iterable[str]) -> dict[str, Label]:
    ids, kinds = list(dict.fromkeys(item_ids)), store.schema().item_kinds
    attributes = store.item_attributes(ids)
    return {item_id: _label(item_id, attributes.get(item_id, {}), kinds) for item_id in ids}


def format_attributes(attributes: Attributes, kinds: Mapping[str, Kind]) -> dict[str, str]:
    return {name: _format_value(value, kinds.get(name)) for name, value in attributes.items()}


def day(moment: int) -> str:
    return to_datetime(moment).date().isoformat()


def minute(moment: int) -> str:
    return f"{day(moment)} {to_datetime(moment):%H:%M}"


def _label(item_id: str, attributes: Attributes, kinds: Mapping[str, Kind]) -> Label:
    title, categories = title_of(attributes), list[str]()
    for name, value in attributes.items():
        if kinds.get(name) in (Kind.CATEGORY, Kind.TAGS) and value != title:
            categories += value if isinstance(value, list) else [str(value)]
    return Label(item_id, title or item_id, ", ".join(categories[:_MAX_CATEGORIES]))


def _format_value(value: Any, kind: Kind | None) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    if isinstance(value, str):
        return value
    return minute(value).removesuffix(" 00:00") if kind is Kind.DATE else f"{value:.15g}"
