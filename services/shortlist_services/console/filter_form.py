"""Filters as the fields of a form, which are named like `any_of.genres` and `max.price`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from shortlist.data.catalogue import Catalogue
from shortlist.data.queries import Filter, Repeats
from shortlist.data.records import Kind
from shortlist.data.times import from_datetime
from shortlist.errors import InvalidInputError

_MAX_CHOICES = 200
"""Past this a menu is no help, and the value is typed."""

_PARSERS: dict[str, Callable[[str], Any]] = {
    "any_of": lambda text: (text,),
    "none_of": lambda text: (text,),
    "min": float,
    "max": float,
    "after": lambda text: from_datetime(datetime.fromisoformat(text)),
    "before": lambda text: from_datetime(datetime.fromisoformat(text)),
}
_OFFERED = {
    Kind.CATEGORY: {"any_of": "is", "none_of": "is not"},
    Kind.TAGS: {"any_of": "has", "none_of": "lacks"},
    Kind.NUMBER: {"min": "from", "max": "up to"},
    Kind.DATE: {"after": "from", "before": "before"},
}


@dataclass(frozen=True, slots=True)
class FormField:
    name: str
    label: str
    kind: Kind
    choices: list[str]


def fields_for(catalogue: Catalogue) -> list[FormField]:
    return [
        FormField(
            f"{condition}.{name}",
            f"{name} {verb}",
            column.kind,
            sorted(column.codes) if len(column.codes) <= _MAX_CHOICES else [],
        )
        for name, column in sorted(catalogue.columns.items())
        for condition, verb in _OFFERED[column.kind].items()
    ]


def filled_in(form: Mapping[str, str]) -> dict[str, str]:
    """Return the form's filter fields that are not empty."""
    return {name: text for name, text in form.items() if text and name.partition(".")[0] in (*_PARSERS, "repeats")}


def filters_in(form: Mapping[str, str]) -> tuple[Filter, ...]:
    conditions: dict[str, dict[str, Any]] = {}
    for name, text in filled_in(form).items():
        condition, _, attribute = name.partition(".")
        try:
            if condition in _PARSERS:
                conditions.setdefault(attribute, {})[condition] = _PARSERS[condition](text)
        except (ValueError, OverflowError):
            wanted = "a number" if _PARSERS[condition] is float else "a date such as 2024-06-01"
            raise InvalidInputError(f"The filter on {attribute} cannot take {text!r}", f"give {wanted}.") from None
    return tuple(Filter(attribute, **own) for attribute, own in conditions.items())


def repeats_in(form: Mapping[str, str]) -> Repeats:
    try:
        return Repeats(form.get("repeats") or Repeats.DEFAULT)
    except ValueError:
        raise InvalidInputError("repeats is unknown", f"choose from {', '.join(Repeats)}.") from None
