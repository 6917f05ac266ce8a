"""Item transitions: what others took soon after the items of the user's latest visits."""

from pydantic import Field

from shortlist.model.columns import PairColumn
from shortlist.retrieval.graph_source import graph_source
from shortlist.settings.section import Section


class SequelSettings(Section):
    """The `[sources.sequels]` table."""

    reach: int = Field(5, ge=1, le=50)
    """An item counts as a sequel of this many items before it in a history."""


SEQUELS = graph_source("sequels", quota=50, weight=PairColumn.DECAY_BY_VISIT, settings=SequelSettings)
