"""Attribute values in their stored form, so that one sent live equals the same one read from a file."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from typing import Any

from shortlist import limits
from shortlist.data.kinds import kind_of_value
from shortlist.data.records import RELEASED_AT, Attributes, Kind
from shortlist.data.times import from_datetime
from shortlist.errors import InvalidInputError

ATTRIBUTE_NAMES = 500
"""Of items, and of users. Each is a column in memory, so ids sent as names by mistake must stop somewhere."""
NAME_BYTES = 128
MAX_NUMBER = 3.4e38
"""Features are float32."""
EARLIEST_TIME, LATEST_TIME = from_datetime(datetime.min), from_datetime(datetime.max)

_FIELDS = {"item": {"item_id", "hidden", "available_from", "available_until"}, "user": {"user_id"}}
_EXPECTED = {
    Kind.CATEGORY: "a category: send one text or number",
    Kind.TAGS: "tags: send a list of texts or numbers",
    Kind.NUMBER: "a number: send a finite one",
    Kind.DATE: "a date: send ISO text such as 2026-03-01 or 2026-03-01T12:00:00Z",
    Kind.TEXT: "a text: send one",
}

to_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode
"""The one spelling of a JSON value, so that equal values have equal texts."""


def category_of(value: object) -> str:
    """Return a scalar as text. A `Struct` turns 7 into 7.0, and both are the category "7"."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float) and math.isfinite(value):
        return str(int(value)) if value == int(value) else str(value)
    raise ValueError


def _text(value: object) -> str | None:
    text = category_of(value)
    if b"\0" in text.encode():
        raise ValueError
    return text or None


def _tags(value: object) -> list[str] | None:
    tags = map(_text, value if isinstance(value, list | tuple) else [value])
    return [tag for tag in dict.fromkeys(tags) if tag] or None


def _number(value: object) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= MAX_NUMBER:
        return float(value)
    raise ValueError


def _date(value: object) -> int:
    if isinstance(value, date):
        value = value.isoformat()
    if isinstance(value, str):
        value = from_datetime(datetime.fromisoformat(value))
    if type(value) is int and EARLIEST_TIME <= value <= LATEST_TIME:
        return value
    raise ValueError


_FORMS: Mapping[Kind, Callable[[object], Any]] = {
    Kind.CATEGORY: _text,
    Kind.TAGS: _tags,
    Kind.NUMBER: _number,
    Kind.DATE: _date,
    Kind.TEXT: _text,
}


def stored_form(kind: Kind, value: object) -> Any:
    """Return a value as it is stored, or None if it is empty.

    Raises `ValueError` for a wrong type. A date may be given in whole microseconds.
    """
    try:
        return _FORMS[kind](value)
    except OverflowError:
        raise ValueError from None


def converted(value: Any, old: Kind, new: Kind) -> Any:
    """Return a stored value in the stored form of another kind. `ValueError` where that would lose its meaning."""
    if old is Kind.TAGS:
        (value,) = value
    if old is Kind.DATE:
        raise ValueError
    return stored_form(new, float(value) if new is Kind.NUMBER else value)


def kind_change_hint(owner: str, name: str, wanted: Kind) -> str:
    """Return a sentence for an error, on how to change an attribute's kind."""
    return (
        f"If its kind was set by mistake, run `shortlist import --{owner}s` on a file with the columns {owner}_id and "
        f"{name}:{wanted}, which converts the stored values too."
    )


def check_name(field: str, name: str) -> None:
    if not name or "\0" in name or len(name.encode()) > NAME_BYTES:
        raise InvalidInputError(
            f"{field} has a name that is empty, holds a NUL or is over {NAME_BYTES} bytes", "fix it."
        )


def attributes_text(field: str, attributes: Attributes) -> str | None:
    """Return one row's attributes as the store holds them."""
    if not attributes:
        return None
    text = to_json(attributes)
    if len(text.encode()) > limits.ATTRIBUTES_BYTES:
        raise InvalidInputError(f"{field} is past the limit of {limits.ATTRIBUTES_BYTES:,} bytes a row", "send less.")
    return text


class Kinds:
    """The kinds of items' or of users' attributes. It learns a new attribute's kind from its first value."""

    def __init__(self, owner: str, known: Mapping[str, Kind], find_unused: Callable[[Iterable[str]], set[str]]) -> None:
        """Start from the known kinds. `find_unused` gives those of some names that no stored row has."""
        self.owner = owner
        self.by_name = dict(known)
        self._find_unused = find_unused
        self._named: set[str] = set()
        """The names that the present write uses, whose rows may not be stored yet."""

    def declare(self, field: str, name: str, kind: Kind) -> Kind:
        check_name(field, name)
        if name in _FIELDS[self.owner]:
            raise InvalidInputError(f"{field}.{name} is a field of its own", "set that field, or use another name.")
        if name not in self.by_name and len(self.by_name) >= ATTRIBUTE_NAMES:
            self._make_room(f"{field}.{name}")
        self._named.add(name)
        self.by_name[name] = Kind.DATE if name == RELEASED_AT else kind
        return self.by_name[name]

    def stored(self, field: str, attributes: Attributes) -> dict[str, Any]:
        """Return the stored form of each value. None, which removes an attribute, stays None."""
        return {name: self._stored(field, name, value) for name, value in attributes.items()}

    def _make_room(self, field: str) -> None:
        """Forget the attributes that no row has. Not before the limit, since a filter on a forgotten one is refused."""
        unused = self._find_unused(self.by_name.keys() - self._named)
        if not unused:
            raise InvalidInputError(
                f"{field} is past the limit of {ATTRIBUTE_NAMES} {self.owner} attributes",
                f"use fewer names, or first free one by setting it to null for every {self.owner} that has it.",
            )
        for name in unused:
            del self.by_name[name]

    def _stored(self, field: str, name: str, value: object) -> Any:
        if value is None or value == "":
            return None
        known = self.by_name.get(name)
        kind = known or self.declare(field, name, kind_of_value(name, value))
        self._named.add(name)
        try:
            return stored_form(kind, value)
        except ValueError:
            if "\\x00" in repr(value):
                raise InvalidInputError(f"{field}.{name} holds a NUL character", "remove it.") from None
            fitting = kind_of_value(name, value)
            may_be_mistaken = known and fitting is not kind and isinstance(value, str | int | float | list | tuple)
            hint = f" {kind_change_hint(self.owner, name, fitting)}" if may_be_mistaken else ""
            raise InvalidInputError(f"{field}.{name} must be {_EXPECTED[kind]}.{hint}") from None
