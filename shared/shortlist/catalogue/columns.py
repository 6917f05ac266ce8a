"""One attribute of every item, in the form that filters need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from shortlist import limits
from shortlist.arrays import Doubles, Flags, Keys
from shortlist.content.vocabulary import numbers_of, terms_of
from shortlist.errors import InvalidInputError
from shortlist.queries import Filter
from shortlist.records import Attributes, Kind


@dataclass(frozen=True, slots=True)
class Column:
    """An entry for each value of each item that has one, in key order. A text is held as its code."""

    name: str
    kind: Kind
    keys: Keys = field(default_factory=lambda: np.empty(0, np.int32))
    values: Doubles = field(default_factory=lambda: np.empty(0, np.float64))
    codes: dict[str, int] = field(default_factory=dict)
    """Only ever grows, so every version of the column can share it."""

    @property
    def is_textual(self) -> bool:
        return self.kind in (Kind.CATEGORY, Kind.TAGS)

    def read(self, keys: Keys, rows: Sequence[Attributes]) -> tuple[Keys, Doubles]:
        """The entries of these items."""
        if not self.is_textual:
            values = numbers_of(rows, self.name)
            return keys[~np.isnan(values)], values[~np.isnan(values)]
        terms = [terms_of(self.kind, row.get(self.name)) for row in rows]
        codes = [self.codes.setdefault(term, len(self.codes)) for row in terms for term in row]
        return np.repeat(keys, [len(row) for row in terms]), np.array(codes, np.float64)

    def replaced(self, changed: Flags, entries: Sequence[tuple[Keys, Doubles]]) -> "Column":
        """With the entries of the changed items in place of their old ones."""
        kept = ~changed[self.keys]
        keys = np.concatenate([self.keys[kept], *(keys for keys, _ in entries)])
        values = np.concatenate([self.values[kept], *(values for _, values in entries)])
        order = np.argsort(keys, kind="stable")
        return Column(self.name, self.kind, keys[order], values[order], self.codes)

    def values_of(self, keys: Keys) -> list[list[float]]:
        starts, ends = np.searchsorted(self.keys, keys), np.searchsorted(self.keys, keys, side="right")
        return [self.values[start:end].tolist() for start, end in zip(starts, ends, strict=True)]

    def texts(self, values: set[float]) -> tuple[str, ...]:
        """The values as a filter spells them."""
        if self.is_textual:
            return tuple(text for text, code in list(self.codes.items()) if code in values)
        return tuple(map(repr, sorted(values)))

    def passing(self, rule: Filter, size: int) -> Flags:
        """Which of the first `size` items pass a filter that `check` has accepted."""
        passing = np.ones(size, np.bool_)
        if rule.any_of:
            passing &= self._items(np.isin(self.values, self._values(rule.any_of)), size)
        if rule.none_of:
            passing &= ~self._items(np.isin(self.values, self._values(rule.none_of)), size)
        low, high = (rule.after, rule.before) if self.kind is Kind.DATE else (rule.min, rule.max)
        if low is not None:
            passing &= self._items(self.values >= low, size)
        if high is not None:
            passing &= self._items(self.values < high if self.kind is Kind.DATE else self.values <= high, size)
        return passing

    def check(self, rule: Filter, where: str) -> None:
        """Refuse a filter that does not suit the attribute's kind."""
        limits.check_size(f"{where}.any_of and none_of", len(rule.any_of) + len(rule.none_of), limits.BATCH_ROWS)
        suitable = _CONDITIONS[self.kind]
        given = {name for name in _ALL_CONDITIONS if getattr(rule, name) not in (None, ())}
        if not given or given - set(suitable):
            kind = f"{self.name!r} is a {self.kind} attribute"
            raise InvalidInputError(f"{where} needs one or more of {', '.join(suitable)}, and no other, as {kind}.")
        try:
            numbers = [*self._values(rule.any_of + rule.none_of), rule.min or 0, rule.max or 0]
        except ValueError:
            numbers = [np.nan]
        if not np.isfinite(numbers).all():
            raise InvalidInputError(f"{where} holds a value that is not a finite number, which {self.name!r} needs.")

    def _values(self, texts: Sequence[str]) -> list[float]:
        return [self.codes.get(text, -1) if self.is_textual else float(text) for text in texts]

    def _items(self, entries: Flags, size: int) -> Flags:
        items = np.zeros(size, np.bool_)
        items[self.keys[entries]] = True
        return items


_ALL_CONDITIONS = ("any_of", "none_of", "min", "max", "after", "before")
_CONDITIONS: Mapping[Kind, tuple[str, ...]] = {
    Kind.CATEGORY: ("any_of", "none_of"),
    Kind.TAGS: ("any_of", "none_of"),
    Kind.NUMBER: ("min", "max", "any_of", "none_of"),
    Kind.DATE: ("after", "before"),
}
