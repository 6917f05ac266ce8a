"""What a candidate source is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from shortlist.data.queries import ReasonKind
from shortlist.model.spec import ModelSpec
from shortlist.model.state import ModelState
from shortlist.model.user_batch import UserBatch
from shortlist.numeric.arrays import Bits, Floats, Keys, Offsets
from shortlist.retrieval.shortlist import Shortlist
from shortlist.settings.section import Section


class SourceResult(NamedTuple):
    """What a source makes of a batch of users."""

    proposals: Keys
    """A row for each user, best first, padded with -1."""
    score: Callable[[Offsets, Keys, Floats], None]
    """Given the merged shortlist, fills a row with the source's score, and then a row for each of its details."""


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    """The name of the source, and of its quota, its score, its table of settings and its fitter's module."""
    reason: ReasonKind
    retrieve: Callable[[ModelState, UserBatch, Bits, int], SourceResult]
    """Takes a row of eligible items for each user, and how many to propose."""
    quota: int
    """How many items it proposes for a shortlist of 400, unless the settings say otherwise."""
    settings: type[Section] = Section
    """The class of the table `[sources.NAME]`."""
    is_fitted: bool = False
    """Whether `shortlist_trainer.retrieval.sources.NAME.fit` makes arrays for it, which the bundle then holds."""
    is_personal: bool = True
    """Whether its score depends on the user. The ranker's prior starts from those that do."""
    details: Callable[[ModelSpec], Sequence[str]] = lambda _: ()
    """The names of further figures for the ranker. They must keep their meaning from one fit to the next."""
    comparable: bool = True
    """Whether the score keeps its meaning too. If not, the ranker sees only its z-score and rank."""
    causes: Callable[[ModelState, UserBatch, Shortlist], Keys] | None = None
    """Returns, for each candidate, the item in the history that speaks most for it, or -1."""

    def settings_in(self, spec: ModelSpec) -> dict[str, Any]:
        """Return the values of the source's settings that a model was trained with."""
        return next(source.settings for source in spec.sources if source.name == self.name)
