"""A linear item-to-item model after EASE, from a history to what its user takes next."""

from pydantic import Field

from shortlist.model.columns import PairColumn
from shortlist.retrieval.graph_source import graph_source
from shortlist.settings.section import Section


class LinearSettings(Section):
    """The `[sources.linear]` table."""

    max_items: int = Field(2_500, ge=2, le=20_000)
    """The model covers this many of the most taken items. Fitting costs the cube of it."""
    ridge: float = Field(4.0, gt=0)
    """The L2 penalty, as a multiple of an average item's own weight."""


LINEAR = graph_source("linear", quota=100, weight=PairColumn.AFFINITY, settings=LinearSettings)
