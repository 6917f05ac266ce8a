"""Which attributes a model reads, and how their values become tokens and numbers."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from pydantic import BaseModel, ConfigDict

from shortlist.data.flags import normalised_flag
from shortlist.data.records import Attributes, Kind
from shortlist.data.terms import numbers_of, terms_of
from shortlist.numeric.arrays import Floats, Keys, offsets_of

PADDING = 0
"""The token that stands for none. Its weight is 0."""


class TermField(BaseModel):
    """A category, tags or text attribute, or a number in bands."""

    name: str
    kind: Kind
    width: int
    """A value keeps this many of its terms, the rarest first."""
    terms: list[str]
    """The commonest first."""
    rarities: list[float]
    """Each term's inverse document frequency."""
    edges: list[float] = []
    """Between the bands of a number. Its term is the number of its band."""

    def terms_in(self, row: Attributes) -> Sequence[str]:
        value = row.get(self.name)
        if self.edges and isinstance(value, int | float):
            return (str(bisect_left(self.edges, value)),)
        return terms_of(self.kind, value)


class NumberField(BaseModel):
    """A number or date attribute. A value becomes its place in the catalogue, from 0 to 1."""

    name: str
    values: list[float]
    places: list[float]


class Vocabulary(BaseModel):
    """Tokens number the terms of one field after another, from 1."""

    model_config = ConfigDict(frozen=True)

    term_fields: list[TermField] = []
    number_fields: list[NumberField] = []

    @cached_property
    def first_tokens(self) -> Keys:
        """The first token of each field, and then the number of tokens."""
        return (1 + offsets_of(len(field.terms) for field in self.term_fields)).astype(np.int32)

    @cached_property
    def first_columns(self) -> Keys:
        """The first column of each field in a row of tokens, and then the width of the row."""
        return offsets_of(field.width for field in self.term_fields).astype(np.int32)

    @property
    def size(self) -> int:
        return int(self.first_tokens[-1])

    def tokens(self, rows: Sequence[Attributes]) -> Keys:
        """Return a row of tokens for each row of attributes. Each field has columns of its own."""
        tokens = array("i")
        for row in rows:
            for field, known in self._fields:
                found = sorted([known[term] for term in field.terms_in(row) if term in known])[-field.width :]
                tokens.extend(found + [PADDING] * (field.width - len(found)))
        return np.frombuffer(tokens, np.int32).reshape(len(rows), self.first_columns[-1])

    def weights(self, tokens: Keys) -> Floats:
        """Return TF-IDF weights of unit length for rows of tokens. A long text weighs no more than one category."""
        weights = self._rarities[tokens]
        for start, end in zip(self.first_columns, self.first_columns[1:], strict=False):
            weights[:, start:end] /= np.sqrt(np.maximum(np.count_nonzero(tokens[:, start:end], axis=1), 1))[:, None]
        weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-9)
        return weights

    def numbers(self, rows: Sequence[Attributes]) -> Floats:
        """Return each row's numbers as quantiles.

        A missing one counts as the median, so that the ranker learns nothing from its being missing.
        """
        places = np.empty((len(rows), len(self.number_fields)), np.float32)
        for column, field in enumerate(self.number_fields):
            places[:, column] = np.interp(numbers_of(rows, field.name), field.values, field.places)
        return np.nan_to_num(places, nan=0.5)

    @cached_property
    def _fields(self) -> list[tuple[TermField, dict[str, int]]]:
        """Each field, with the token of each of its terms."""
        fields = []
        for field, first in zip(self.term_fields, self.first_tokens.tolist(), strict=False):
            tokens = {term: token for token, term in enumerate(field.terms, first)}
            # A bundle of format 1 has its flags as the file spelled them.
            fields.append((field, {normalised_flag(term): token for term, token in tokens.items()} | tokens))
        return fields

    @cached_property
    def _rarities(self) -> Floats:
        return np.array([0, *(rarity for field in self.term_fields for rarity in field.rarities)], np.float32)
