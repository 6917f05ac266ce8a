"""What a bundle says of itself. The registry holds a copy, so a gateway needs no access to the bundle."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict

from shortlist.bundle import format_1
from shortlist.data.records import Kind
from shortlist.errors import NotReadyError
from shortlist.features.group import Feature
from shortlist.model.spec import SourceSpec, Task

FORMAT_VERSION = 2
RANKER = "ranker"
"""Among measured orderings, that by LightGBM. Any other is the name of a first-stage score."""

HORIZON = "horizon"
"""The name of the ranker that predicts what a user takes within the horizon."""

_LABELS = {RANKER: "two stages", "lightfm": "LightFM alone", "neighbours": "item neighbours", "blend": "sources' blend"}


def label_of(ordering: str) -> str:
    """Return the name by which people are shown an ordering."""
    return _LABELS.get(ordering, ordering.replace("_", " "))


class Quality(BaseModel):
    """How the orderings did on the newest window, which the measured ranker had not seen."""

    users: int
    mnap: dict[str, float]
    """MNAP@20 by ordering."""
    errors: dict[str, float]
    """The standard error of each."""
    lift: float | None
    """The MNAP@20 of the ordering that is served, over that of trending."""
    lift_error: float | None


class RankerRecord(BaseModel):
    """One of a bundle's rankers."""

    model_config = ConfigDict(frozen=True)

    features: list[Feature]
    importance: dict[str, float]
    """Each feature's share of what moves the scores."""
    baseline: str | None
    """The first-stage score that orders its lists instead, if it had too little data or fell behind that."""
    quality: Quality | None

    @property
    def ordering(self) -> str:
        """Return the entry of `quality` that describes what is served."""
        return self.baseline or RANKER


class IndexReport(BaseModel):
    kind: str
    items: int
    recall: float
    """Against exact search, for a sample of users."""


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    store_uuid: str
    revision: int
    """The store's revision when the trainer read it."""
    events: int
    deleted_events: int
    """The store's count of events removed on request, at that revision."""
    event_types: list[str]
    task: Task
    task_settled_at: int | None
    """How many events the log had when the task was chosen, if that was enough to remember the choice."""
    settings: dict[str, Any]
    item_kinds: dict[str, Kind]
    user_kinds: dict[str, Kind]
    sources: list[SourceSpec]
    """Their order is that of the bits of a shortlist's origins, and of its scores."""
    score_names: list[str]
    rankers: dict[str, RankerRecord]
    index: IndexReport
    notes: list[str]
    """What training chose or had to leave out, for a person."""
    held_back: str | None = None
    """Why the promotion gate did not activate this version, if it did not."""
    checksums: dict[str, str] = {}
    """SHA-256, by file name."""

    @property
    def ranker(self) -> RankerRecord:
        """Return the ranker that answers unless another is asked for."""
        return self.rankers[HORIZON]

    def sources_in(self, origins: int) -> list[SourceSpec]:
        """Return the sources that a candidate's origins name."""
        return [source for bit, source in enumerate(self.sources) if origins >> bit & 1]

    @classmethod
    def parse(cls, text: str) -> "Manifest":
        fields = json.loads(text)
        if fields["format_version"] > FORMAT_VERSION:
            raise NotReadyError(
                f"A model has bundle format {fields['format_version']}, and this Shortlist reads up to "
                f"{FORMAT_VERSION}",
                "upgrade Shortlist.",
            )
        return cls.model_validate(format_1.manifest(fields) if fields["format_version"] == 1 else fields)
