"""What each event type means."""

from typing import Any, Literal

from pydantic import Field, field_validator

from shortlist.data.records import event_type_name
from shortlist.settings.section import Section

Role = Literal["consumption", "intent", "interest", "rejection"]
"""The roles of event types, from the strongest sign of liking to the weakest, and then the opposite."""

ValueMeaning = Literal["nothing", "quantity", "rating", "watch_time"]

MINUTES = 60.0
"""The unit of durations where nothing says otherwise, in seconds."""


class Meaning(Section):
    """One row of `[signals.types]`."""

    role: Role = "consumption"
    weight: float = Field(1.0, ge=0, le=1)
    value: ValueMeaning = "nothing"
    undoes: tuple[str, ...] = ()
    """The types whose earlier events on the item it cancels. With the role of a rejection, that makes it a return."""

    @field_validator("undoes")
    @classmethod
    def _name_types(cls, spellings: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(event_type_name, spellings))

    @property
    def is_negative(self) -> bool:
        """Whether such an event speaks against its item, so that it can never be a positive."""
        return self.role == "rejection" or bool(self.undoes)

    def __str__(self) -> str:
        if self.role == "rejection" and self.undoes:
            return "a return: it takes back its quantity, or else the latest purchase"
        if self.role == "rejection":
            return "a rejection: the item is not recommended to that user again"
        if self.undoes:
            return f"cancels the item's earlier events of the types {', '.join(self.undoes)}"
        detail = {
            "nothing": "",
            "quantity": "; the value is a quantity, and a negative one is a return",
            "rating": "; a rating is a positive unless it is low, or below the user's mean",
            "watch_time": "; the value is the seconds watched",
        }
        return f"{self.role}, weight {self.weight:g}{detail[self.value]}"


_PURCHASES = ("purchase", "buy", "order", "transaction", "rent")
_CARTS = ("add_to_cart", "addtocart", "cart", "begin_checkout")
_BOOKMARKS = ("bookmark", "wishlist", "add_to_wishlist", "favorite", "favourite", "save")
_USUAL_TYPES = {
    ("",): Meaning(),
    _PURCHASES: Meaning(value="quantity"),
    ("watch",): Meaning(value="watch_time"),
    ("rating", "rate", "review"): Meaning(value="rating"),
    ("play", "listen", "read", "download", "like"): Meaning(),
    _CARTS: Meaning(role="intent", weight=0.5),
    ("remove_from_cart",): Meaning(role="intent", weight=0, undoes=_CARTS),
    _BOOKMARKS: Meaning(role="intent", weight=0.5),
    ("remove_from_wishlist",): Meaning(role="intent", weight=0, undoes=_BOOKMARKS),
    ("view", "view_item", "page_view", "pageview", "click", "select_item"): Meaning(role="interest", weight=0.2),
    ("dislike",): Meaning(role="rejection", weight=0),
    ("return",): Meaning(role="rejection", weight=0, undoes=("", *_PURCHASES)),
}
DEFAULT_TYPES = {name: meaning for names, meaning in _USUAL_TYPES.items() for name in names}


class WatchSettings(Section):
    """How time watched becomes a grade."""

    duration_attribute: str = "duration"
    """The item attribute that holds its length; of one episode, for a series."""
    seconds_per_duration_unit: float | None = Field(None, gt=0)
    """A watch's value is in seconds. By default, training works out the unit of a duration from the watches."""
    mode_attribute: str = "mode"
    """The event attribute that says how the item was paid for."""
    exponents: dict[str, float] = Field({"subscription": 1.5, "rental": 1.0, "purchase": 0.7})
    """The exponent of the grade, by mode."""
    default_exponent: float = Field(1.5, gt=0)
    """The exponent for an event with no mode, or with one that `exponents` lacks."""
    paid_modes: tuple[str, ...] = ("rental", "purchase")
    """A watch in one of these modes meets the goal however short it was."""
    goal_share: float = Field(0.5, ge=0)
    """Any other watch meets the goal when it is longer than this share of the duration."""
    series_goal_share: float = Field(1 / 3, ge=0)
    """The same for a series."""
    series_attribute: str = "type"
    """The item attribute that tells a series."""
    series_value: str = "series"
    """Its value for a series."""


class RatingSettings(Section):
    """Which ratings are positives."""

    own_mean_from: int = Field(5, ge=1)
    """With fewer ratings than this, a user's mean is taken as `assumed_mean`."""
    assumed_mean: float = Field(0.65, ge=0, le=1)
    """The mean that is assumed for a user with few ratings, as a share of the log's range."""


class SignalSettings(Section):
    """The `[signals]` table."""

    types: dict[str, Meaning] = Field(DEFAULT_TYPES)
    """Adds to the usual types, or changes the named fields of one."""
    watch: WatchSettings = WatchSettings()
    rating: RatingSettings = RatingSettings()

    @field_validator("types", mode="before")
    @classmethod
    def _add_to_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        types: dict[str, Any] = dict(DEFAULT_TYPES)
        for spelling, row in given.items():
            name = event_type_name(spelling)
            types[name] = DEFAULT_TYPES.get(name, Meaning()).model_dump() | row if isinstance(row, dict) else row
        return types

    def describe(self, event_type: str) -> str:
        """Return what the type is taken to mean, for a person."""
        unknown = f"unknown: stored, but with no weight unless it is a goal or is set in [signals.types.{event_type}]"
        return str(self.types.get(event_type, unknown))
