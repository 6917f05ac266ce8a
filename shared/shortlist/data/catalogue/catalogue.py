"""The catalogue at one revision."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from shortlist.data.availability import is_within_dates
from shortlist.data.catalogue.columns import Column
from shortlist.data.catalogue.ids import ItemIds
from shortlist.data.queries import Filter
from shortlist.data.records import ItemRows, Kind
from shortlist.data.times import NO_TIME
from shortlist.errors import InvalidInputError
from shortlist.numeric.arrays import Bits, Doubles, Flags, Keys, Records, Times, bits_of

_STANDING = np.dtype(
    [("listed_at", "i8"), ("available_from", "i8"), ("available_until", "i8"), ("withdrawn", "?"), ("exists", "?")]
)
_FILTERS_REMEMBERED = 256
_CHARACTERS_REMEMBERED = 4_096
"""Longer filters are worked out each time, or callers could fill the memory with them."""


@dataclass(frozen=True)
class Catalogue:
    """Immutable, so a request sees one state of it. `updated` gives the next."""

    ids: ItemIds = field(default_factory=ItemIds)
    standing: Records = field(default_factory=lambda: np.empty(0, _STANDING))
    columns: Mapping[str, Column] = field(default_factory=dict)
    curated: bool = False
    """Whether only listed items are recommended."""

    @property
    def size(self) -> int:
        """Return the bound that every item's key is below."""
        return len(self.standing)

    def updated(self, blocks: Iterable[ItemRows], kinds: Mapping[str, Kind], curated: bool) -> "Catalogue":
        """Return the catalogue with new and changed items. After a change of kind, the blocks must hold every item."""
        columns = [self._column_for(name, kind) for name, kind in kinds.items() if kind is not Kind.TEXT]
        entries: list[list[tuple[Keys, Doubles]]] = [[] for _ in columns]
        keys, standings, newcomers = [np.empty(0, np.int32)], [self.standing[:0]], []
        for rows in blocks:
            keys.append(rows.keys)
            standings.append(_standing(rows))
            newcomers.append(self.ids.newcomers(rows.keys, rows.ids))
            for column, found in zip(columns, entries, strict=True):
                found.append(column.read(rows.keys, rows.attributes))
        all_ids = self.ids.extended(newcomers)
        standing = np.concatenate([self.standing, np.zeros(len(all_ids) - self.size, _STANDING)])
        standing[np.concatenate(keys)] = np.concatenate(standings)
        changed = np.zeros(len(standing), np.bool_)
        changed[np.concatenate(keys)] = True
        replaced = {
            column.name: column.replaced(changed, found) for column, found in zip(columns, entries, strict=True)
        }
        return Catalogue(all_ids, standing, replaced, curated)

    def withdrawing(self, keys: Keys) -> "Catalogue":
        """Return the catalogue with those of these items that it knows withdrawn."""
        keys = keys[keys < self.size]
        if self.standing["withdrawn"][keys].all():
            return self
        standing = self.standing.copy()
        standing["withdrawn"][keys] = True
        return replace(self, standing=standing)

    def column(self, attribute: str, where: str) -> Column:
        if attribute not in self.columns:
            known = ", ".join(sorted(self.columns)) or "none yet"
            raise InvalidInputError(
                f"{where}.attribute: items have no category, tags, number or date named {attribute[:100]!r}; "
                f"the known ones are {known}."
            )
        return self.columns[attribute]

    def check(self, filters: Iterable[Filter], where: str) -> None:
        """Refuse a filter on an unknown attribute, or one that does not suit its kind."""
        for index, rule in enumerate(filters):
            self.column(rule.attribute, f"{where}[{index}]").check(rule, f"{where}[{index}]")

    def allowed(self, moment: int, filters: tuple[Filter, ...] = ()) -> Bits:
        """Return the items that may be recommended at a time by the wall clock, and that pass the filters."""
        # Availability changes only at the items' dates, so all moments between two of them share an answer.
        passed = int(self._dates.searchsorted(moment, side="right"))
        size = sum(len(value) + 1 for rule in filters for value in rule.any_of + rule.none_of)
        work_out = self._remembering if size <= _CHARACTERS_REMEMBERED else self._working_out
        return work_out(int(self._dates[passed - 1]), filters)

    def standing_of(self, keys: Keys, moment: int) -> tuple[Flags, Flags]:
        """Return which of the keys may be shown, and which are withheld. The rest are not in the catalogue."""
        known = keys >= 0
        standing = self.standing[keys[known]]
        shown, withheld = np.zeros_like(known), np.zeros_like(known)
        withheld[known] = _is_withheld(standing, moment)
        shown[known] = ~withheld[known] & _is_in_catalogue(standing, self.curated)
        return shown, withheld

    def in_season(self, moment: int) -> Flags:
        """Return the items whose dates include this time."""
        return _in_season(self.standing, moment)

    @cached_property
    def _dates(self) -> Times:
        dates = np.concatenate([self.standing["available_from"], self.standing["available_until"]])
        return np.concatenate([[NO_TIME], np.unique(dates[dates != NO_TIME])])

    @property
    def _working_out(self) -> Callable[[int, tuple[Filter, ...]], Bits]:
        # It holds no reference to the catalogue, so an old one is freed as soon as it is replaced.
        return partial(_allowed, self.standing, self.columns, self.curated)

    @cached_property
    def _remembering(self) -> Callable[[int, tuple[Filter, ...]], Bits]:
        return lru_cache(_FILTERS_REMEMBERED)(self._working_out)

    def _column_for(self, name: str, kind: Kind) -> Column:
        column = self.columns.get(name)
        return column if column and column.kind is kind else Column(name, kind)


def _standing(rows: ItemRows) -> Records:
    standing = np.ones(len(rows.keys), _STANDING)
    for name in ("listed_at", "available_from", "available_until", "withdrawn"):
        standing[name] = getattr(rows, name)
    return standing


def _in_season(standing: Records, moment: int) -> Flags:
    return is_within_dates(standing["available_from"], standing["available_until"], moment)


def _is_withheld(standing: Records, moment: int) -> Flags:
    withheld: Flags = standing["withdrawn"] | ~_in_season(standing, moment)
    return withheld


def _is_in_catalogue(standing: Records, curated: bool) -> Flags:
    """Return which items the store has, or in a curated catalogue which are listed."""
    included: Flags = standing["exists"]
    return included & (standing["listed_at"] != NO_TIME) if curated else included


def _allowed(
    standing: Records, columns: Mapping[str, Column], curated: bool, moment: int, filters: tuple[Filter, ...]
) -> Bits:
    allowed = _is_in_catalogue(standing, curated) & ~_is_withheld(standing, moment)
    for rule in filters:
        allowed &= columns[rule.attribute].passing(rule, len(standing))
    return bits_of(allowed)
