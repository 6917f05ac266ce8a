"""Which sources a model has, and so how its shortlists' scores and origins are laid out."""

from functools import lru_cache
from typing import NamedTuple

from pydantic import ValidationError

from shortlist.errors import InvalidInputError, NotReadyError
from shortlist.model.spec import ModelSpec, SourceSpec
from shortlist.retrieval import sources
from shortlist.retrieval.source import Source
from shortlist.settings import Settings, describe_problem

BLEND = "blend"
"""The score of the first-stage order, which is row 0 of every shortlist."""

_MAX_SPECS_CACHED = 16
"""More than a service keeps loaded, also during an experiment."""


class SourceSlot(NamedTuple):
    """A source's place in one model."""

    source: Source
    quota: int
    rows: int
    """How many rows of `Shortlist.scores` it fills: its score, and then its details."""


def source_specs(settings: Settings) -> list[SourceSpec]:
    """Return today's sources with their quotas and checked settings, for a new training."""
    quotas, names = settings.retrieval.quotas, [source.name for source in sources.SOURCES]
    for table, given in ("retrieval.quotas", quotas), ("sources", settings.sources):
        if unknown := sorted(given.keys() - names):
            raise InvalidInputError(f"[{table}] has no source {unknown[0]!r}", f"choose from {', '.join(names)}.")
    if quotas.get("trending") == 0:
        raise InvalidInputError("retrieval.quotas.trending is 0, but strangers get what is trending", "give 1 or more.")
    specs = []
    for source in sources.SOURCES:
        try:
            own = source.settings.model_validate(settings.sources.get(source.name, {})).model_dump(mode="json")
        except ValidationError as error:
            raise InvalidInputError(f"Wrong setting in [sources.{source.name}], at {describe_problem(error)}") from None
        quota = quotas.get(source.name, source.quota)
        specs.append(SourceSpec(name=source.name, reason=source.reason, quota=quota, settings=own))
    return specs


@lru_cache(_MAX_SPECS_CACHED)
def layout_of(spec: ModelSpec) -> tuple[SourceSlot, ...]:
    """Return the sources that a model was trained with, in its own order."""
    known = {source.name: source for source in sources.SOURCES}
    if unknown := [listed.name for listed in spec.sources if listed.name not in known]:
        raise NotReadyError(f"A model has the source {unknown[0]!r}, which this release lacks", "upgrade Shortlist.")
    return tuple(SourceSlot(known[one.name], one.quota, 1 + len(known[one.name].details(spec))) for one in spec.sources)


def score_names(spec: ModelSpec) -> list[str]:
    """Return the names of the rows of `Shortlist.scores`."""
    return [BLEND, *(name for slot in layout_of(spec) for name in (slot.source.name, *slot.source.details(spec)))]
