"""Columns of words: categories, texts, tags, and yes or no."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shortlist.records import Kind
from shortlist_cli.files.cells import as_text, flags, may_hold, null_where, present, without_missing
from shortlist_cli.files.ids import went_through_a_float
from shortlist_cli.files.table import Column, Parsed
from shortlist_cli.files.tags import SEPARATORS, as_list, find_separator, split_tags

_HOLDS_NUL = "holds a NUL character: remove it"
_YES = pa.array(["true", "t", "yes", "y", "1", "1.0", "x", "wahr", "ja"])
_NO = pa.array(["false", "f", "no", "n", "0", "0.0", "falsch", "nein"])
_SPELLED_BOOLEANS = pa.array(["True", "TRUE", "False", "FALSE"])


@dataclass
class WordingReader:
    """Reads categories or texts. A category is spelled as the API spells it: `7` and `true`, not `7.0` and `TRUE`."""

    column: Column
    kind: Kind
    remark: str = ""

    def read(self, cells: pa.Array) -> Parsed:
        texts = _composed(as_text(cells))
        if self.kind is Kind.CATEGORY:
            texts = pc.if_else(pc.is_in(texts, _SPELLED_BOOLEANS), pc.ascii_lower(texts), texts)
            if may_hold(texts, b".") and self._went_through_a_float:
                texts = pc.utf8_slice_codeunits(texts, 0, -2)
        if not may_hold(texts, b"\0"):
            return Parsed(texts)
        wrong = flags(pc.match_substring(texts, "\0"))
        return Parsed(null_where(texts, wrong), wrong, _HOLDS_NUL)

    @cached_property
    def _went_through_a_float(self) -> bool:
        return went_through_a_float(self.column)


@dataclass
class TagsReader:
    column: Column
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
    column: Column
    remark: str = ""

    def read(self, cells: pa.Array) -> Parsed:
        words = pc.utf8_lower(without_missing(as_text(cells)))
        yes, no = flags(pc.is_in(words, _YES)), flags(pc.is_in(words, _NO))
        return Parsed(pa.array(yes, mask=~(yes | no)), present(words) & ~(yes | no), "is not true or false: correct it")


def _composed(texts: pa.Array) -> pa.Array:
    """macOS writes an accent as a character of its own, and the word would not equal itself."""
    return texts if pc.all(pc.string_is_ascii(texts), min_count=0).as_py() else pc.utf8_normalize(texts, "NFC")


def _is_storable(tag: str) -> bool:
    """An escape in a JSON list can stand for a NUL, or for half of a character."""
    return tag.isprintable() or not any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in tag)
