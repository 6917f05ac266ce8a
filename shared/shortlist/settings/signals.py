"""What each event type means."""

from typing import Any, Literal

from pydantic import Field, field_validator

from shortlist.records import event_type_name
from shortlist.settings.section import Section

Role = Literal["consumption", "intent", "interest", "rejection"]
"""From the strongest sign of liking to the weakest, then the opposite."""

ValueMeaning = Literal["nothing", "quantity", "rating", "watch_time"]


class Meaning(Section):
    """One row of `[signals.types]`."""

    role: Role = "consumption"
    weight: float = Field(1.0, ge=0, le=1)
    value: ValueMeaning = "nothing"

    def __str__(self) -> str:
        if self.role == "rejection":
            return "a rejection: the item is not recommended to that user again"
        detail = {
            "nothing": "",
            "quantity": "; the value is a quantity, and a negative one is a return",
            "rating": "; a rating at or above the user's mean is a positive",
            "watch_time": "; the value is the seconds watched",
        }
        return f"{self.role}, weight {self.weight:g}{detail[self.value]}"


_USUAL_TYPES = {
    ("",): Meaning(),
    ("purchase", "buy", "order", "transaction", "rent"): Meaning(value="quantity"),
    ("watch",): Meaning(value="watch_time"),
    ("rating", "rate", "review"): Meaning(value="rating"),
    ("play", "listen", "read", "download", "like"): Meaning(),
    ("add_to_cart", "addtocart", "cart", "begin_checkout"): Meaning(role="intent", weight=0.5),
    ("bookmark", "wishlist", "add_to_wishlist", "favorite", "favourite", "save"): Meaning(role="intent", weight=0.5),
    ("view", "view_item", "page_view", "pageview", "click", "select_item"): Meaning(role="interest", weight=0.2),
    ("dislike", "return"): Meaning(role="rejection", weight=0),
}
DEFAULT_TYPES = {name: meaning for names, meaning in _USUAL_TYPES.items() for name in names}


class WatchSettings(Section):
    """How time watched becomes a grade."""

    duration_attribute: str = "duration"
    """The item attribute that holds its length; of one episode, for a series."""
    seconds_per_duration_unit: float = Field(60, gt=0)
    """A watch's value is in seconds, and a duration by default in minutes."""
    mode_attribute: str = "mode"
    """The event attribute that says how the item was paid for."""
    exponents: dict[str, float] = Field({"subscription": 1.5, "rental": 1.0, "purchase": 0.7})
    """The exponent of the grade, by mode."""
    default_exponent: float = Field(1.5, gt=0)
    """For an event with no mode, or with one that `exponents` lacks."""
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
    """As a share of the log's own range of ratings."""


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
        """What the type is taken to mean, for a person."""
        unknown = f"unknown: stored, but with no weight unless it is a goal or is set in [signals.types.{event_type}]"
        return str(self.types.get(event_type, unknown))
