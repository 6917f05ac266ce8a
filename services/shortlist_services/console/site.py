"""What the pages read, and what they give back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from shortlist.errors import InvalidInputError
from shortlist.live import Replica
from shortlist.recommend.pipeline import Pipeline
from shortlist.recommend.recommender import Recommender
from shortlist.store import Store
from shortlist_services.console.reports import Reports
from shortlist_services.console.traffic import Traffic


@dataclass(frozen=True, slots=True)
class Site:
    store: Store
    replica: Replica
    stages: Pipeline
    """The stages that answer the API, but untimed: looking at a list is not traffic."""
    traffic: Traffic
    reports: Reports

    def recommender(self) -> Recommender:
        return self.replica.recommender(self.stages.features, self.stages.candidates, self.stages.ranking)


@dataclass(frozen=True, slots=True)
class Page:
    template: str
    context: Mapping[str, Any]
    problem: Exception | None = None
    """Why a part of the page is missing. The rest is still shown, so that a form can be put right."""


def version_in(fields: Mapping[str, str], name: str, default: int | None = None) -> int:
    try:
        return default if default and name not in fields else int(fields.get(name, ""))
    except ValueError:
        raise InvalidInputError(f"{name} is not the number of a version", "choose one on the Models page.") from None
