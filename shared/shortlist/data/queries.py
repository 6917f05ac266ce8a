"""What a caller asks for, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from shortlist.limits import DEFAULT_COUNT


class Repeats(StrEnum):
    """Whether a list may hold items that the user has had."""

    DEFAULT = "default"
    ALLOW = "allow"
    EXCLUDE = "exclude"
    ONLY = "only"


class Relation(StrEnum):
    SIMILAR = "similar"
    TAKEN_TOGETHER = "taken_together"


@dataclass(frozen=True, slots=True)
class Filter:
    """A condition on one item attribute. A missing value passes only `none_of`."""

    attribute: str
    any_of: tuple[str, ...] = ()
    none_of: tuple[str, ...] = ()
    min: float | None = None
    max: float | None = None
    after: int | None = None
    before: int | None = None


@dataclass(frozen=True, slots=True)
class Variety:
    """At most this many items for each value of an attribute."""

    attribute: str
    at_most: int


@dataclass(frozen=True, slots=True)
class Boost:
    """Multiplies the score of the items that pass every filter. A factor below 1 buries them."""

    filters: tuple[Filter, ...]
    factor: float


@dataclass(frozen=True, slots=True)
class ListQuery:
    user_id: str = ""
    count: int = DEFAULT_COUNT
    session_item_ids: Sequence[str] = ()
    exclude_item_ids: Sequence[str] = ()
    filters: tuple[Filter, ...] = ()
    repeats: Repeats = Repeats.DEFAULT
    variety: tuple[Variety, ...] = ()
    boosts: tuple[Boost, ...] = ()
    explain: bool = False


@dataclass(frozen=True, slots=True)
class RelatedQuery:
    item_ids: Sequence[str]
    relation: Relation = Relation.SIMILAR
    user_id: str = ""
    count: int = DEFAULT_COUNT
    exclude_item_ids: Sequence[str] = ()
    filters: tuple[Filter, ...] = ()


@dataclass(frozen=True, slots=True)
class RerankQuery:
    user_id: str
    item_ids: Sequence[str]


class ReasonKind(StrEnum):
    BECAUSE_OF = "because_of"  # an item in the history, which `Reason.item_id` names
    HAD_BEFORE = "had_before"
    TRENDING = "trending"
    POPULAR = "popular"
    NEW = "new"
    MATCHES_TASTE = "matches_taste"
    SIMILAR_USERS = "similar_users"
    BOOSTED = "boosted"


@dataclass(frozen=True, slots=True)
class Reason:
    kind: ReasonKind
    text: str
    item_id: str = ""


@dataclass(frozen=True, slots=True)
class Recommendations:
    """A list, best first. `reasons` is empty unless they were asked for, and then has an entry for each item."""

    item_ids: Sequence[str]
    scores: Sequence[float]
    model_version: int
    personalized: bool
    degraded: bool = False
    reasons: Sequence[Sequence[Reason]] = ()
    fallback: Sequence[bool] = ()
    """For each item, whether it only fills up the list. Empty if none does."""
    warnings: Sequence[str] = ()
