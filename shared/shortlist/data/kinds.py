"""Guessing a new attribute's kind. Live values and the columns of a file share these names and thresholds."""

import re
import unicodedata
from collections.abc import Collection
from datetime import date, datetime

from shortlist.data.records import RELEASED_AT, Kind, event_type_name


def _pattern(words: str) -> re.Pattern[str]:
    """Return a pattern for a name whose last word, or last word before a unit or a number, is one of these."""
    return re.compile(rf"(?:^|[\W_])(?:{'|'.join(words.split())})(?:_?\d+|_name|_?\(.*\))?$")


CODE_NAME = _pattern(
    "id uid code zip zipcode postcode postalcode plz brand category subcategory type group class department section "
    "sku ean upc gtin isbn barcode no nr number key region store shop seller vendor supplier manufacturer phone "
    "(?:brand|category|group|parent|store|shop|seller|vendor|product|item|user)(?:id|no|nr|code) postleitzahl "
    r"postal postnummer code_postal cep pincode \w+nummer "
    "occupation gender country city author artist director publisher color colour platform system language"
)
QUANTITY_NAME = _pattern(
    "price cost year duration runtime length weight height width age count rating score pages stock"
)
_TEXT_NAME = _pattern("title name description summary overview plot synopsis text body abstract headline bio tagline")
_LIST_NAME = _pattern(
    "tags genres keywords categories labels topics cast actors authors artists interests themes colors"
)
DATE_NAME = re.compile(r"(?:^|_)(?:date|timestamp|released|created|updated|joined|birthday|dob)$|_at$|^date_")
_COUNT_NAME = re.compile(r"(n|num|number|count|total)_")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CJK_CHARACTER = re.compile(r"[\u3040-\u9fff]")

_ALWAYS_TEXT = {"title", "name", "description", "summary"}
_MAX_LIVE_CATEGORY_WORDS = 4

MIN_TEXT_WORDS = 3.5
"""Names of people and brands average fewer words, and titles more."""


def normal_name(name: str) -> str:
    """Return a name in snake case, in which the patterns here are written."""
    return event_type_name(unicodedata.normalize("NFKC", name))


def kind_by_name(name: str, *, numeric: bool) -> Kind | None:
    """Return tags or text if a name in snake case says so. `numeric` is whether the values are numbers."""
    if _LIST_NAME.search(name) and not (numeric and _COUNT_NAME.match(name)):
        return Kind.TAGS
    return Kind.TEXT if _TEXT_NAME.search(name) and not CODE_NAME.search(name) else None


def kind_of_words(name: str, texts: Collection[str]) -> Kind:
    """Return text for values that are long and seldom repeat, unless the name is a code's. The rest are categories."""
    distinct = set(texts)
    if CODE_NAME.search(name) or len(distinct) <= len(texts) / 2:
        return Kind.CATEGORY
    words = sum(len(text.split()) + len(_CJK_CHARACTER.findall(text)) / 2 for text in distinct)
    return Kind.TEXT if words / len(distinct) >= MIN_TEXT_WORDS else Kind.CATEGORY


def kind_of_value(name: str, value: object) -> Kind:
    """Return the kind of an attribute that is first seen live with this value.

    It goes by the same names as a column does. But one value is little to go by, so a number stays a number, and a
    short text stays a category: a wrong guess must not take away the filters that the sender expects.
    """
    if name == RELEASED_AT or isinstance(value, date):
        return Kind.DATE
    if isinstance(value, list | tuple):
        return Kind.TAGS
    if name.lower() in _ALWAYS_TEXT:
        return Kind.TEXT
    if not isinstance(value, str):
        return Kind.CATEGORY if isinstance(value, bool) else Kind.NUMBER
    if _is_iso_date(value):
        return Kind.DATE
    kind = kind_by_name(normal_name(name), numeric=False) or kind_of_words(normal_name(name), [value])
    return Kind.CATEGORY if kind is Kind.TEXT and len(value.split()) <= _MAX_LIVE_CATEGORY_WORDS else kind


def _is_iso_date(text: str) -> bool:
    try:
        return bool(_ISO_DATE.match(text) and datetime.fromisoformat(text))
    except ValueError:
        return False
