"""Columns of words: categories, texts, tags, and yes or no."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.data.records import Kind
from shortlist.io.readers.cells import (
    as_text,
    flags,
    may_hold,
    normalized,
    null_where,
    present,
    without_empty,
    without_missing,
)
from shortlist.io.readers.ids import went_through_a_float
from shortlist.io.readers.table import Parsed, TableColumn
from shortlist.io.readers.tags import SEPARATORS, as_list, find_separator, split_tags

_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
_HOLDS_NUL = "holds a NUL character: remove it"
_YES = pa.array(["true", "t", "yes", "y", "1", "1.0", "x", "wahr", "ja"])
_NO = pa.array(["false", "f", "no", "n", "0", "0.0", "falsch", "nein"])
_SPELLED_BOOLEANS = pa.array(["True", "TRUE", "False", "FALSE"])


@dataclass
class WordingReader:
    """Reads categories or texts. A category is spelled as the API spells it: `7` and `true`, not `7.0` and `TRUE`."""

    column: TableColumn
    kind: Kind
    remark: str = ""

    def read(self, cells: pa.Array) -> Parsed:
        texts = as_text(cells)
        if self.column.declared_kind is None:  # what a dump wrote is already as it should be
            texts = self._respelled(texts)
        if not may_hold(texts, b"\0"):
            return Parsed(texts)
        wrong = flags(pc.match_substring(texts, "\0"))
        return Parsed(null_where(texts, wrong), wrong, _HOLDS_NUL)

    def _respelled(self, texts: pa.Array) -> pa.Array:
        texts = without_empty(pc.utf8_trim_whitespace(normalized(texts, "NFC")))
        if may_hold(texts, _NO_BREAK_SPACE.encode()):
            texts = pc.replace_substring(texts, _NO_BREAK_SPACE, " ")
        if self.kind is not Kind.CATEGORY:
            return texts
        if may_hold(texts, b".") and self._went_through_a_float:
            return pc.utf8_slice_codeunits(texts, 0, -2)
        return pc.if_else(pc.is_in(texts, _SPELLED_BOOLEANS), pc.ascii_lower(texts), texts)

    @cached_property
    def _went_through_a_float(self) -> bool:
        return went_through_a_float(self.column)


@dataclass
class TagsReader:
    column: TableColumn
    remark: str = ""

    def read(self, cells: pa.Array) -> Parsed:
        texts = as_text(cells)
        distinct = null_where(texts, ~present(without_missing(texts))).dictionary_encode()
        lists = [split_tags(text, self._separator) for text in distinct.dictionary.to_pylist()]
        unfit = np.array([not all(map(_is_storable, tags)) for tags in lists], dtype=np.bool_)
        values = [None if wrong else tags or None for tags, wrong in zip(lists, unfit, strict=True)]
        tags = pa.array(values, pa.list_(pa.string())).take(distinct.indices)
        return Parsed(tags, flags(pa.array(unfit).take(distinct.indices)), _HOLDS_NUL)

    @cached_property
    def _separator(self) -> str | None:
        if self.column.name.endswith(":token_seq"):
            return " "
        found = set()
        for cells in self.column.chunks():
            texts = pc.drop_null(pc.unique(as_text(cells))).to_pylist()
            found.add(find_separator([text for text in texts if as_list(text) is None]))
            if SEPARATORS[0] in found:
                break
        separator = next((mark for mark in SEPARATORS if mark in found), None)
        self.remark = f"split at {separator}" if separator else ""
        return separator


@dataclass(frozen=True)
class FlagReader:
    column: TableColumn
    remark: str = ""

    def read(self, cells: pa.Array) -> Parsed:
        words = pc.utf8_lower(without_missing(as_text(cells)))
        yes, no = flags(pc.is_in(words, _YES)), flags(pc.is_in(words, _NO))
        return Parsed(pa.array(yes, mask=~(yes | no)), present(words) & ~(yes | no), "is not true or false: correct it")


def near_duplicates(sample: pa.Array) -> str:
    """Return a remark on two categories that look like one. Both are kept as typed, since filters must match them."""
    spellings: dict[str, str] = {}
    for cell in pc.drop_null(pc.unique(normalized(as_text(sample), "NFC"))).to_pylist():
        text = cell.strip()
        first = spellings.setdefault(unicodedata.normalize("NFKC", text).casefold().rstrip("."), text)
        if first != text and text.lower() not in ("true", "false"):
            return f"{first!r} and {text!r} stay two categories"
    return ""


def _is_storable(tag: str) -> bool:
    """Return whether a database can hold the tag.

    An escape in a JSON list can stand for a NUL, or for half of a character.
    """
    return tag.isprintable() or not any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in tag)
