"""One attribute of every item, in the form that filters need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from shortlist import limits
from shortlist.data.attributes import kind_change_hint
from shortlist.data.flags import truth_of
from shortlist.data.queries import Filter
from shortlist.data.records import Attributes, Kind
from shortlist.data.terms import numbers_of, terms_of
from shortlist.errors import InvalidInputError
from shortlist.numeric.arrays import Doubles, Flags, Keys


@dataclass(frozen=True)
class Column:
    """An entry for each value of each item that has one, in key order. A text is held as its code."""

    name: str
    kind: Kind
    keys: Keys = field(default_factory=lambda: np.empty(0, np.int32))
    values: Doubles = field(default_factory=lambda: np.empty(0, np.float64))
    codes: dict[str, int] = field(default_factory=dict)
    """The code of each text. It only ever grows, so every version of the column can share it."""

    @property
    def is_textual(self) -> bool:
        return self.kind in (Kind.CATEGORY, Kind.TAGS)

    def read(self, keys: Keys, rows: Sequence[Attributes]) -> tuple[Keys, Doubles]:
        """Return the entries of these items."""
        if not self.is_textual:
            values = numbers_of(rows, self.name)
            return keys[~np.isnan(values)], values[~np.isnan(values)]
        terms = [terms_of(self.kind, row.get(self.name)) for row in rows]
        codes = [self.codes.setdefault(term, len(self.codes)) for row in terms for term in row]
        return np.repeat(keys, [len(row) for row in terms]), np.array(codes, np.float64)

    def replaced(self, changed: Flags, entries: Sequence[tuple[Keys, Doubles]]) -> "Column":
        """Return the column with the entries of the changed items in place of their old ones."""
        kept = ~changed[self.keys]
        keys = np.concatenate([self.keys[kept], *(keys for keys, _ in entries)])
        values = np.concatenate([self.values[kept], *(values for _, values in entries)])
        order = np.argsort(keys, kind="stable")
        return Column(self.name, self.kind, keys[order], values[order], self.codes)

    def values_of(self, keys: Keys) -> list[list[float]]:
        starts, ends = np.searchsorted(self.keys, keys), np.searchsorted(self.keys, keys, side="right")
        return [self.values[start:end].tolist() for start, end in zip(starts, ends, strict=True)]

    def texts(self, values: set[float]) -> tuple[str, ...]:
        """Return the values as a filter spells them."""
        if self.is_textual:
            return tuple(text for text, code in list(self.codes.items()) if code in values)
        return tuple(map(repr, sorted(values)))

    def passing(self, rule: Filter, size: int) -> Flags:
        """Return which of the first `size` items pass a filter that `check` has accepted."""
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
            needs = f"{where} needs one or more of {', '.join(suitable)}, and no other, as {kind}."
            fitting = [other for other in (Kind.NUMBER, Kind.DATE) if given and given <= set(_CONDITIONS[other])]
            raise InvalidInputError(f"{needs} {kind_change_hint('item', self.name, fitting[0])}" if fitting else needs)
        try:
            numbers = [*self._values(rule.any_of + rule.none_of), rule.min or 0, rule.max or 0]
        except ValueError:
            numbers = [np.nan]
        if not np.isfinite(numbers).all():
            raise InvalidInputError(f"{where} holds a value that is not a finite number, which {self.name!r} needs.")

    def absent(self, rule: Filter) -> list[str]:
        """Return the values that a checked filter names, and that no item has."""
        return [text for text in rule.any_of + rule.none_of if not any(map(self._is_held, self._matching(text)))]

    def _values(self, texts: Sequence[str]) -> list[float]:
        return [value for text in texts for value in self._matching(text)]

    def _matching(self, text: str) -> Sequence[float]:
        """Return the values that a filter's text stands for. A flag matches however it is spelled."""
        if not self.is_textual:
            truth = truth_of(text)
            return [float(text if truth is None else truth)]
        truth = truth_of(text, abbreviated=True)
        if truth is not None and (self._holds_only_flags or truth_of(text) is not None):
            return self._flag_codes[truth]
        return [self.codes[text]] if text in self.codes else []

    def _is_held(self, value: float) -> bool:
        index = self._distinct.searchsorted(value)
        return bool(index < len(self._distinct) and self._distinct[index] == value)

    @cached_property
    def _distinct(self) -> Doubles:
        """The values that some item has, in order."""
        if self.is_textual:
            return np.flatnonzero(np.bincount(self.values.astype(np.int64))).astype(np.float64)
        return np.unique(self.values)

    @cached_property
    def _holds_only_flags(self) -> bool:
        """Whether `N` or `0` can only mean false here, and not a grade or a size."""
        flags = [code for text, code in list(self.codes.items()) if truth_of(text, abbreviated=True) is not None]
        return bool(np.isin(self._distinct, flags).all())

    @cached_property
    def _flag_codes(self) -> Mapping[bool, list[int]]:
        truths = [(truth_of(text, self._holds_only_flags), code) for text, code in list(self.codes.items())]
        return {wanted: [code for truth, code in truths if truth is wanted] for wanted in (False, True)}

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
