"""The kind of an attribute, from its name and a sample of its cells."""

import pyarrow as pa
import pyarrow.compute as pc

from shortlist.data.kinds import CODE_NAME, DATE_NAME, MIN_TEXT_WORDS, QUANTITY_NAME, kind_by_name, kind_of_words
from shortlist.data.records import Kind
from shortlist.io.readers.cells import as_text, matches, without_missing
from shortlist.io.readers.numbers import share_of_numbers
from shortlist.io.readers.tags import as_list, find_separator, split_tags
from shortlist.io.readers.times import share_of_dates

_NEARLY_ALL = 0.95
"""A column stays a number or a date despite this few other cells, which are then reported as wrong."""


def infer_kind(name: str, sample: pa.Array) -> Kind | None:
    """Return a column's kind, or None with nothing to go by. `name` is in snake case; the sample has no nulls."""
    if pa.types.is_timestamp(sample.type) or pa.types.is_date(sample.type):
        return Kind.DATE
    cells = pc.drop_null(as_text(sample))
    filled = pc.drop_null(without_missing(cells))
    if not len(filled):
        return Kind.CATEGORY if len(cells) and CODE_NAME.search(name) else None
    texts = filled.to_pylist()
    if sum(as_list(text) is not None for text in texts) > len(texts) / 2:
        return Kind.TAGS
    numbers = share_of_numbers(filled)
    kind = kind_by_name(name, numeric=numbers >= _NEARLY_ALL) or _number_or_date(name, filled, numbers)
    return kind or (Kind.TAGS if _are_tags(set(texts)) else kind_of_words(name, texts))


def _number_or_date(name: str, cells: pa.Array, numbers: float) -> Kind | None:
    """Return number or date if enough cells are one. A name that promises it needs fewer. `numbers` is their share."""
    if share_of_dates(cells) >= (0.5 if DATE_NAME.search(name) else _NEARLY_ALL):
        return Kind.DATE
    if DATE_NAME.search(name) and numbers >= _NEARLY_ALL and matches(cells, r"^-?\d{4}|e\+").mean() > 0.5:
        return Kind.DATE
    if CODE_NAME.search(name) or (matches(cells, r"^0\d+$").any() and not QUANTITY_NAME.search(name)):
        return None
    return Kind.NUMBER if numbers >= (0.5 if QUANTITY_NAME.search(name) else _NEARLY_ALL) else None


def _are_tags(cells: set[str]) -> bool:
    """Return whether the cells are lists of tags.

    Tags are short and come again in other company, unlike the parts of a sentence or of `Smith, John`.
    """
    separator = find_separator(list(cells))
    if separator is None:
        return False
    lists = [split_tags(cell, separator) for cell in cells]
    tags = [tag for entries in lists for tag in entries]
    if not tags or sum(len(tag.split()) for tag in tags) / len(tags) >= MIN_TEXT_WORDS:
        return False
    several = sum(len(entries) > 1 for entries in lists) / len(lists)
    if separator == "|":
        return several >= 0.1
    return several >= 0.25 and len({len(entries) for entries in lists}) > 1 and len(set(tags)) <= 0.6 * len(tags)
