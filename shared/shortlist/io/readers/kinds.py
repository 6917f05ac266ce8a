"""The kind of an attribute, from its name and a sample of its cells."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from shortlist.data.records import Kind
from shortlist.io.readers.cells import as_text, matches, without_missing
from shortlist.io.readers.numbers import share_of_numbers
from shortlist.io.readers.tags import as_list, find_separator, split_tags
from shortlist.io.readers.times import share_of_dates


def _words(words: str) -> re.Pattern[str]:
    """Matches a name whose last word, or last word before a unit or a number, is one of these."""
    return re.compile(rf"(?:^|[\W_])(?:{'|'.join(words.split())})(?:_?\d+|_name|_?\(.*\))?$")


_CODE = _words(
    "id uid code zip zipcode postcode postalcode plz brand category subcategory type group class department section "
    "sku ean upc gtin isbn barcode no nr number key region store shop seller vendor supplier manufacturer phone "
    "(?:brand|category|group|parent|store|shop|seller|vendor|product|item|user)(?:id|no|nr|code) postleitzahl "
    r"postal postnummer code_postal cep pincode \w+nummer "
    "occupation gender country city author artist director publisher color colour platform system language"
)
_QUANTITY = _words("price cost year duration runtime length weight height width age count rating score pages stock")
_PROSE = _words("title name description summary overview plot synopsis text body abstract headline bio tagline")
_LIST = _words("tags genres keywords categories labels topics cast actors authors artists interests themes colors")
_DATE = re.compile(r"(?:^|_)(?:date|timestamp|released|created|updated|joined|birthday|dob)$|_at$|^date_")

_NEARLY_ALL = 0.95
"""A column stays a number or a date despite this few other cells, which are then reported as wrong."""

_PROSE_WORDS = 3.5
"""Names of people and brands average fewer words, and titles more."""


def infer_kind(name: str, sample: pa.Array) -> Kind | None:
    """`name` is in snake case, and the sample has no nulls. None if it holds nothing to go by."""
    if pa.types.is_timestamp(sample.type) or pa.types.is_date(sample.type):
        return Kind.DATE
    cells = pc.drop_null(as_text(sample))
    filled = pc.drop_null(without_missing(cells))
    if not len(filled):
        return Kind.CATEGORY if len(cells) and _CODE.search(name) else None
    texts = filled.to_pylist()
    if sum(as_list(text) is not None for text in texts) > len(texts) / 2:
        return Kind.TAGS
    if _LIST.search(name) and not (_is_count(name) and share_of_numbers(filled) >= _NEARLY_ALL):
        return Kind.TAGS
    if _PROSE.search(name) and not _CODE.search(name):
        return Kind.TEXT
    return _measure(name, filled) or _wording(name, texts)


def _is_count(name: str) -> bool:
    return bool(re.match(r"(n|num|number|count|total)_", name))


def _measure(name: str, cells: pa.Array) -> Kind | None:
    """A name that promises a number or a date needs less support from the cells."""
    numbers = share_of_numbers(cells)
    if share_of_dates(cells) >= (0.5 if _DATE.search(name) else _NEARLY_ALL):
        return Kind.DATE
    if _DATE.search(name) and numbers >= _NEARLY_ALL and matches(cells, r"^-?\d{4}|e\+").mean() > 0.5:
        return Kind.DATE
    if _CODE.search(name) or (matches(cells, r"^0\d+$").any() and not _QUANTITY.search(name)):
        return None
    return Kind.NUMBER if numbers >= (0.5 if _QUANTITY.search(name) else _NEARLY_ALL) else None


def _wording(name: str, texts: Sequence[str]) -> Kind:
    distinct = set(texts)
    if _are_tags(distinct):
        return Kind.TAGS
    if _CODE.search(name) or len(distinct) <= len(texts) / 2:
        return Kind.CATEGORY
    words = sum(len(text.split()) + len(re.findall(r"[\u3040-\u9fff]", text)) / 2 for text in distinct)
    return Kind.TEXT if words / len(distinct) >= _PROSE_WORDS else Kind.CATEGORY


def _are_tags(cells: set[str]) -> bool:
    """Tags are short and come again in other company, unlike the parts of a sentence or of `Smith, John`."""
    separator = find_separator(list(cells))
    if separator is None:
        return False
    lists = [split_tags(cell, separator) for cell in cells]
    tags = [tag for entries in lists for tag in entries]
    if not tags or sum(len(tag.split()) for tag in tags) / len(tags) >= _PROSE_WORDS:
        return False
    several = sum(len(entries) > 1 for entries in lists) / len(lists)
    if separator == "|":
        return several >= 0.1
    return several >= 0.25 and len({len(entries) for entries in lists}) > 1 and len(set(tags)) <= 0.6 * len(tags)
