"""What a model predicts, and all that was settled before it was fitted."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from shortlist.data.queries import ReasonKind
from shortlist.data.times import NO_TIME, format_duration
from shortlist.model.content.vocabulary import Vocabulary
from shortlist.settings.method import LightFMSettings, RetrievalSettings
from shortlist.settings.signals import SignalSettings

Goal = tuple[str, ...] | Literal["all"]
"""The event types to predict."""


class Task(BaseModel):
    model_config = ConfigDict(frozen=True)

    goal: Goal
    horizon: int
    repeats: bool

    @property
    def goal_text(self) -> str:
        return "all events" if self.goal == "all" else ", ".join(name or "events without a type" for name in self.goal)

    def __str__(self) -> str:
        repeats = "with" if self.repeats else "without"
        return f"{self.goal_text} in the next {format_duration(self.horizon)}, {repeats} repeats"


class SourceSpec(BaseModel):
    """One candidate source, as a model was trained with it."""

    model_config = ConfigDict(frozen=True)

    name: str
    reason: ReasonKind
    quota: int
    """How many items it proposes for a shortlist of 400."""
    settings: dict[str, Any] = {}


class ModelSpec(BaseModel):
    """Every window of one training, and the model that it yields, share one spec."""

    model_config = ConfigDict(frozen=True)

    def __hash__(self) -> int:
        """Hash by identity, so that what follows from a spec can be cached, and is not worked out on each request."""
        return id(self)

    def __eq__(self, other: object) -> bool:
        return self is other

    task: Task
    time_unit: int
    """What every age and half-life is measured in. It is apart from the horizon, which only bounds the labels."""
    sources: list[SourceSpec] = Field([], exclude=True)
    """Their order is that of a shortlist's scores and origins. A bundle keeps the list in its manifest."""
    signals: SignalSettings = SignalSettings()
    lightfm: LightFMSettings = LightFMSettings()
    retrieval: RetrievalSettings = RetrievalSettings()
    rating_range: tuple[float, float] = (0, 10)
    stocked_at: int = NO_TIME
    """When the catalogue was first filled, with items of any age. Those listed later are new arrivals."""
    contexts: list[tuple[str, str]] = []
    """The event attributes, as name and value, whose share of a user's events is a feature."""
    items: Vocabulary = Vocabulary()
    users: Vocabulary = Vocabulary()
