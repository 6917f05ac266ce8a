"""Learns from a catalogue, or from the users, which attributes and terms a model reads."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from shortlist.data.records import RELEASED_AT, Attributes, Kind
from shortlist.data.terms import numbers_of, terms_of
from shortlist.model.content.vocabulary import NumberField, TermField, Vocabulary

_MAX_FIELDS = 12
"""How many term fields a model reads, and how many number fields. Each adds to the cost of a request."""

_MAX_TERMS = 50_000
_WIDTHS = {Kind.CATEGORY: 1, Kind.TAGS: 12, Kind.TEXT: 20}
_MAX_TEXTS_READ = 100_000
_STOP_WORD_SHARE = 0.3
_MIN_STOP_WORD_TEXTS = 30
"""A stop word is in more than `_STOP_WORD_SHARE` of the texts, and in more than this many."""

_QUANTILES = 128
_USER_BINS = 8
_MIN_USERS_PER_TERM = 5
"""A rarer term is no basis for an embedding, and would leave a trace of its users in the bundle."""


def learn_vocabulary(rows: Sequence[Attributes], kinds: Mapping[str, Kind], min_count: int = 1) -> Vocabulary:
    """Return the fields that most rows have, with the terms that are in at least `min_count` rows."""
    coverage = Counter(name for row in rows for name in row)
    names = sorted((name for name in coverage if name in kinds), key=lambda name: (-coverage[name], name))
    terms = (_term_field(rows, name, kinds[name], min_count) for name in names if kinds[name] in _WIDTHS)
    numbers = (_number_field(rows, name) for name in names if kinds[name] not in _WIDTHS and name != RELEASED_AT)
    return Vocabulary(
        term_fields=list(islice(filter(None, terms), _MAX_FIELDS)),
        number_fields=list(islice(filter(None, numbers), _MAX_FIELDS)),
    )


def learn_user_vocabulary(rows: Sequence[Attributes], kinds: Mapping[str, Kind]) -> Vocabulary:
    """Return the users' vocabulary. It only feeds embeddings, so a number such as an age is cut into quantile bins."""
    vocabulary = learn_vocabulary(rows, kinds, _MIN_USERS_PER_TERM)
    binned = (_binned_field(rows, field.name, kinds[field.name]) for field in vocabulary.number_fields)
    return Vocabulary(term_fields=[*vocabulary.term_fields, *binned])


def _binned_field(rows: Sequence[Attributes], name: str, kind: Kind) -> TermField:
    numbers = numbers_of(rows, name)
    edges = np.unique(np.nanquantile(numbers, np.arange(1, _USER_BINS) / _USER_BINS, method="midpoint")).tolist()
    bins = [str(index) for index in range(len(edges) + 1)]
    return TermField(name=name, kind=kind, width=1, terms=bins, rarities=[1] * len(bins), edges=edges)


def _term_field(rows: Sequence[Attributes], name: str, kind: Kind, min_count: int) -> TermField | None:
    values = [row[name] for row in rows if name in row]
    if kind is Kind.TEXT:
        values, min_count = values[:: math.ceil(len(values) / _MAX_TEXTS_READ)], max(min_count, 2)
    terms = [terms_of(kind, value) for value in values]
    counts = Counter(term for row_terms in terms for term in row_terms)
    max_count = max(_STOP_WORD_SHARE * len(values), _MIN_STOP_WORD_TEXTS) if kind is Kind.TEXT else len(values)
    kept = sorted(
        (term for term, n in counts.items() if min_count <= n <= max_count), key=lambda term: (-counts[term], term)
    )
    kept = kept[:_MAX_TERMS]
    if not kept or counts[kept[0]] < 2:
        return None
    width = min(_WIDTHS[kind], int(np.quantile([len(row_terms) for row_terms in terms], 0.99, method="higher")))
    rarities = [round(math.log(1 + len(values) / counts[term]), 3) for term in kept]
    return TermField(name=name, kind=kind, width=max(width, 1), terms=kept, rarities=rarities)


def _number_field(rows: Sequence[Attributes], name: str) -> NumberField | None:
    numbers = numbers_of(rows, name)
    numbers = np.sort(numbers[~np.isnan(numbers)])
    if not len(numbers) or numbers[0] == numbers[-1]:
        return None
    values = np.unique(np.quantile(numbers, np.linspace(0, 1, _QUANTILES + 1), method="nearest"))
    quantiles = (numbers.searchsorted(values) + numbers.searchsorted(values, side="right")) / (2 * len(numbers))
    return NumberField(name=name, values=values.tolist(), places=quantiles.tolist())
